"""Where comments stand after a merge, without HA."""

import pytest
import yaml

from handrail_engine.sync.merging import Merge
from handrail_engine.sync.version import Side, Version
from handrail_engine.tree import Folder
from tests.sync.test_merging import MAIN, as_the_editor_saves, automation

NAME = "automations.yaml"
OLD_STYLE = """\
- id: a
  trigger:  # when
    # At dusk
    platform: sun  # not the clock
    event: sunset
  action:
    # First
    - delay: 1
    # Second
    - service: light.turn_on  # softly
      entity_id: light.a
    # Third
    - event: done  # for the log
  # The end
"""


@pytest.fixture
def pull(tmp_path):
    def run(base, home, folder=()):
        base = {"configuration.yaml": MAIN, NAME: "[]\n", **base}
        common = Version(Folder(tmp_path), {*base, *home}, base)
        sides = {Side.FOLDER: common.with_texts(dict(folder)), Side.HOME: common.with_texts(home)}
        work = Merge(common, sides, Side.FOLDER)
        texts = work.run().texts
        assert not work.conflicts
        return texts, work.lose_comments

    return run


def test_comments_follow_steps_that_the_editor_has_moved_and_respelled(pull):
    light = {"action": "light.turn_on", "target": {"entity_id": "light.b"}}
    saved = {
        "id": "a",
        "triggers": [{"trigger": "sun", "event": "sunset"}],
        "actions": [{"event": "done"}, {"stop": "no"}, {"delay": 2}, light],
    }
    texts, _ = pull({NAME: OLD_STYLE}, {NAME: yaml.safe_dump([saved], sort_keys=False)})
    assert yaml.safe_load(texts[NAME]) == [saved]
    lines = "\n".join(line.strip() for line in texts[NAME].splitlines())
    for part in (
        "triggers:  # when",
        "# At dusk\n- trigger: sun  # not the clock",
        "# Third\n- event: done  # for the log",
        "# First\n- delay: 2",
        "# Second\n- action: light.turn_on  # softly",
        "# The end",
    ):
        assert part in lines


def test_a_heading_stays_with_its_step_when_one_is_put_before_it(pull):
    text = automation("a")
    saved = as_the_editor_saves(text.replace("- delay", "- event: go\n    - delay"))
    texts, _ = pull({NAME: text}, {NAME: saved})
    assert "    - event: go\n    # Why a waits\n    - delay: 1\n" in texts[NAME]


def test_comments_follow_an_entry_that_was_moved_on_the_home(pull):
    moved = yaml.safe_dump({"automation": yaml.safe_load(automation("a"))}, sort_keys=False)
    home = {NAME: as_the_editor_saves(automation("b")), "packages/x.yaml": moved}
    texts, _ = pull({NAME: automation("a") + automation("b")}, home)
    assert texts[NAME].strip() == automation("b").strip()
    assert "# About a\n- id: a" in texts["packages/x.yaml"]
    assert "  # Why a waits\n  - delay: 1" in texts["packages/x.yaml"]


def test_a_comment_added_after_the_editor_saved_is_kept_too(pull):
    text = automation("a") + automation("b")
    saved = as_the_editor_saves(text).replace("The b", "The b  # new")
    texts, lost = pull({NAME: text}, {NAME: saved})
    assert (texts[NAME], lost) == (text.replace("The b", "The b  # new"), [])


def test_comments_that_a_person_deleted_stay_deleted(pull):
    text = "# One\nlogger:  # two\n  # Three\n  default: info\n"
    edited = "# One\nlogger:\n  default: debug\n"
    texts, _ = pull({"packages/log.yaml": text}, {"packages/log.yaml": edited})
    assert texts["packages/log.yaml"] == edited


def test_a_new_comment_on_a_deleted_entry_is_named(pull):
    text = automation("a") + automation("b")
    folder = {NAME: text.replace("The b", "The b  # new")}
    _, lost = pull({NAME: text}, {NAME: as_the_editor_saves(automation("a"))}, folder)
    assert lost == ["`# new` in automations.yaml"]
