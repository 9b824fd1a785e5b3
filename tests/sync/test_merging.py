"""Merging two versions of a config, without HA."""

import random

import pytest
import yaml

from handrail_engine.sync.differences import differences
from handrail_engine.sync.merging import Merge
from handrail_engine.sync.version import Side, Version
from handrail_engine.tree import Folder

MAIN = """\
homeassistant:
  packages: !include_dir_named packages
recorder:
  purge_keep_days: 10  # the disk is small
  exclude:
    domains: [sun]
automation: !include automations.yaml
"""


def automation(key, delay=1, *, with_id=True):
    first = f"id: {key}\n  " if with_id else ""
    return (
        f"# About {key}\n- {first}alias: The {key}\n  triggers: []\n"
        f"  actions:\n    # Why {key} waits\n    - delay: {delay}\n\n"
    )


def as_the_editor_saves(text):
    return yaml.safe_dump(yaml.safe_load(text), sort_keys=False)


@pytest.fixture
def merge(tmp_path):
    def run(base, folder, home, target=Side.HOME, winner=None):
        base = {"configuration.yaml": MAIN, "automations.yaml": "[]\n", **base}
        common = Version(Folder(tmp_path), {*base, *folder, *home}, base)
        sides = {Side.FOLDER: common.with_texts(folder), Side.HOME: common.with_texts(home)}
        work = Merge(common, sides, target, winner)
        work.result = work.run()
        work.rows = differences(common, sides[Side.FOLDER], sides[Side.HOME])
        return work

    return run


def delays(version):
    return {entry.key: entry.value["actions"][0]["delay"] for entry in version.entries.values()}


def files_for(entries):
    """Each entry is `key: (file, delay)`."""
    texts = {"automations.yaml": "", "packages/a.yaml": "", "packages/b.yaml": ""}
    for key, (file, delay) in entries.items():
        texts[file] += automation(key, delay)
    for name, text in texts.items():
        if name.startswith("packages/"):
            indented = "".join(
                (line.strip() and f"  {line}") or line for line in text.splitlines(True)
            )
            texts[name] = f"automation:\n{indented}" if text else None
        else:
            texts[name] = text or "[]\n"
    return texts


def edited(entries, draw, side):
    entries = dict(entries)
    files = ["automations.yaml", "packages/a.yaml", "packages/b.yaml"]
    for step in range(draw.randrange(4)):
        key = draw.choice(sorted(entries))
        file, delay = entries[key]
        what = draw.choice(["edit", "edit", "add", "delete", "move" if side == "f" else "edit"])
        if what == "edit":
            entries[key] = (file, draw.randrange(2, 5))
        elif what == "add":
            entries[f"{side}{step}"] = (draw.choice(files), 9)
        elif what == "delete":
            del entries[key]
        else:
            entries[key] = (draw.choice(files), delay)
    return entries


@pytest.mark.parametrize("seed", range(4))
def test_no_edit_is_lost_and_only_the_same_entry_conflicts(merge, seed):
    draw = random.Random(seed)
    merged_count = 0
    for _ in range(40):
        files = ["automations.yaml"] * 4 + ["packages/a.yaml"] * 4
        base = {f"e{number}": (file, 1) for number, file in enumerate(files)}
        ours = edited(base, draw, "f")
        theirs = edited(base, draw, "h")
        home = files_for(theirs)
        if draw.random() < 0.5:
            home["automations.yaml"] = as_the_editor_saves(home["automations.yaml"])
        winner = draw.choice([None, None, Side.FOLDER, Side.HOME])
        expected = {}
        clashes = set()
        for key in base | ours | theirs:
            old, mine, other = (version.get(key, (0, None))[1] for version in (base, ours, theirs))
            if len({old, mine, other}) == 3:
                clashes.add(key)
                expected[key] = other if winner is Side.HOME else mine
            else:
                expected[key] = other if mine == old else mine
        present = {name: text for name, text in files_for(base).items() if text}
        target = draw.choice(list(Side))
        work = merge(present, files_for(ours), home, target, winner)
        assert {conflict.split()[1] for conflict in work.conflicts} == clashes, (ours, theirs)
        assert bool(work.unsettled) == bool(clashes and not winner), (ours, theirs, winner)
        if work.unsettled:
            continue
        merged_count += 1
        assert delays(work.result) == {key: delay for key, delay in expected.items() if delay}
        if target is Side.FOLDER:
            for key in ours.keys() & delays(work.result).keys():
                assert f"# Why {key} waits" in "".join(work.result.texts.values())
    assert merged_count > 25


def test_settings_merge_by_key_and_keep_their_comments(merge):
    folder = MAIN.replace("days: 10", "days: 30")
    home = MAIN.replace("[sun]", "[sun, zone]") + "# Set by the installer\nlogbook:\n"
    work = merge({}, {"configuration.yaml": folder}, {"configuration.yaml": home})
    assert work.result.texts["configuration.yaml"] == home.replace("days: 10", "days: 30")
    clash = merge(
        {}, {"configuration.yaml": folder}, {"configuration.yaml": MAIN.replace(": 10", ": 5")}
    )
    assert clash.unsettled == ["configuration.yaml: recorder.purge_keep_days"]


def test_two_keys_of_one_entry_are_a_conflict(merge):
    text = automation("porch")
    work = merge(
        {"automations.yaml": text},
        {"automations.yaml": text.replace("The porch", "Porch")},
        {"automations.yaml": automation("porch", 5)},
    )
    assert work.unsettled == ["automation porch in automations.yaml"]
    assert [row["what"] for row in work.rows] == ["changed in the folder, changed on the home"]


def test_an_entry_without_an_id_that_both_renamed_is_not_doubled(merge):
    text = automation("porch", with_id=False)
    work = merge(
        {"automations.yaml": text},
        {"automations.yaml": text.replace("The porch", "Porch")},
        {"automations.yaml": text.replace("The porch", "Veranda")},
    )
    assert work.unsettled == ["automations.yaml: The porch"]


def test_an_edit_on_the_home_follows_a_moved_file(merge):
    text = "logger:\n  default: info\n  logs:\n    a: debug\n    b: debug\n"
    work = merge(
        {"packages/log.yaml": text},
        {"packages/log.yaml": None, "packages/system/log.yaml": text},
        {"packages/log.yaml": text.replace("info", "warning")},
    )
    assert "packages/log.yaml" not in work.result.texts
    assert work.result.texts["packages/system/log.yaml"] == text.replace("info", "warning")


def test_one_id_added_to_two_files_is_a_conflict(merge):
    entries = {"new": ("packages/a.yaml", 1)}
    work = merge({}, files_for(entries), {"automations.yaml": automation("new")})
    assert work.unsettled == ["id new, which would be in two files"]


def test_an_anchor_does_not_carry_an_edit_into_another_entry(merge):
    text = "- id: a\n  actions: &steps\n    - delay: 1\n- id: b\n  actions: *steps\n"
    home = "- id: a\n  actions:\n  - delay: 7\n- id: b\n  actions:\n  - delay: 1\n"
    folder = text + "- id: c\n  actions: [delay: 3]\n"
    work = merge(*({"automations.yaml": version} for version in (text, folder, home)))
    assert delays(work.result) == {"a": 7, "b": 1, "c": 3}


def test_jinja_merges_by_line(merge):
    text = "".join(f"{{% set v{number} = 0 %}}\n" for number in range(12))
    name = "custom_templates/values.jinja"
    ours = text.replace("v1 = 0", "v1 = 1")
    work = merge({name: text}, {name: ours}, {name: text.replace("v9 = 0", "v9 = 9")})
    assert work.result.texts[name] == ours.replace("v9 = 0", "v9 = 9")
    assert merge({name: text}, {name: ours}, {name: text.replace("v1 = 0", "v1 = 2")}).unsettled


def test_a_broken_file_on_the_home_is_overwritten_only_if_asked(merge):
    versions = ({"automations.yaml": text} for text in (automation("a"), automation("a", 2), "- ["))
    base, folder, home = versions
    assert merge(base, folder, home).unsettled == ["automations.yaml"]
    assert delays(merge(base, folder, home, winner=Side.FOLDER).result) == {"a": 2}


def test_keep_settles_one_id_in_two_files(merge):
    folder = files_for({"new": ("packages/a.yaml", 1)})
    for winner, delay in ((Side.FOLDER, 1), (Side.HOME, 2)):
        work = merge({}, folder, {"automations.yaml": automation("new", 2)}, winner=winner)
        assert (work.unsettled, work.conflicts) == ([], ["automation new in packages/a.yaml"])
        assert len(work.result.tree.entries("automation")) == 1
        assert delays(work.result) == {"new": delay}


def test_an_entry_added_to_a_deleted_file_is_named(merge):
    name = "packages/a.yaml"
    base = {name: files_for({"a": (name, 1)})[name]}
    work = merge(base, {name: None}, files_for({"a": (name, 1), "b": (name, 1)}))
    assert work.unsettled == [f"{name}: automation.The b"]
