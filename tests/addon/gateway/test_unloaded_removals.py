"""A template that has left the files, in whatever way, runs on until the next reload."""

import shutil
import time
from contextlib import closing

import pytest

from handrail.transport.connection import Connection
from handrail.transport.instance import load_instance
from handrail_engine.changes.in_effect import Reloads, is_in_effect
from handrail_engine.home import Actor, Home
from handrail_engine.journal.store import Journal
from handrail_engine.tree import Folder
from tests.addon.gateway.parties import Party
from tests.addon.gateway.test_unloaded import CHIME, LAMP, call, decision, edit, listening
from tests.support import until

MAIN = """
homeassistant: {packages: !include_dir_named packages}
recorder: {commit_interval: 0}
history:
input_boolean: {bolt: {initial: true}, lamp: , chime: }
automation: !include automations.yaml
script: !include_dir_merge_named never_made
template:
  - lock:
      - name: Front door
        unique_id: front_door
        state: "{{ is_state('input_boolean.bolt', 'on') }}"
        lock: {action: input_boolean.turn_on, entity_id: input_boolean.bolt}
        unlock: {action: input_boolean.turn_off, entity_id: input_boolean.bolt}
"""
# Without an id, so the registry does not know of it.
BLOCK = """[{
  triggers: {trigger: state, entity_id: input_boolean.chime},
  actions: {action: lock.unlock, entity_id: lock.front_door},
  sensor: {name: Chimed, state: "{{ now().timestamp() }}"}}]
"""
PACKAGE = f"input_button: {{bell: }}\ntemplate: {BLOCK}"
FILES = {
    "configuration.yaml": MAIN,
    "automations.yaml": "[]\n",
    "packages/other.yaml": "template: !include_dir_merge_list ../more\ninput_text: {note: }\n",
    "more/none.yaml": "[]\n",
}
# The file that holds the block, its text, and a way of taking the block out.
REMOVALS = {
    "a package is deleted": ("packages/guest.yaml", PACKAGE, lambda path: path.unlink()),
    "a package loses it": ("packages/guest.yaml", PACKAGE, lambda path: path.write_text("{}")),
    "a listed file is deleted": ("more/guest.yaml", BLOCK, lambda path: path.unlink()),
    "a listed file is emptied": ("more/guest.yaml", BLOCK, lambda path: path.write_text("")),
    "one deep down is deleted": ("more/a/b/guest.yaml", BLOCK, lambda path: path.unlink()),
    "the folder is deleted": ("more/guest.yaml", BLOCK, lambda path: shutil.rmtree(path.parent)),
    "the include is commented out": (
        "more/guest.yaml",
        BLOCK,
        lambda path: (path.parents[1] / "packages/other.yaml").write_text("input_text: {note: }"),
    ),
}


@pytest.fixture(scope="module")
def rig(make_rig):
    rig = listening(make_rig(FILES))
    Party(rig.dir)("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    return rig


@pytest.fixture
def admin(rig):
    """With the files as at first, loaded and looked at."""
    for folder in ("packages", "more"):
        shutil.rmtree(rig.config_dir / folder, ignore_errors=True)
        (rig.config_dir / folder).mkdir()
    for name, text in FILES.items():
        (rig.config_dir / name).write_text(text)
    call(rig, "template.reload")
    call(rig, "lock.lock", entity_id="lock.front_door")
    admin = Party(rig.dir)
    assert decision(admin, CHIME) == "allow"
    return admin


@pytest.mark.parametrize(("name", "text", "remove"), REMOVALS.values(), ids=REMOVALS)
def test_a_block_that_was_loaded_and_then_removed(rig, admin, name, text, remove):
    path = rig.config_dir / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    call(rig, "template.reload")
    remove(path)
    assert decision(admin, CHIME) == "ask"
    call(rig, "input_boolean.toggle", entity_id="input_boolean.chime")
    until(lambda: rig.state("lock.front_door")["state"] == "unlocked", "the old block runs")
    call(rig, "template.reload")
    assert decision(admin, CHIME) == "allow"


def test_a_file_of_another_domain_raises_no_doubt(rig, admin):
    edit(rig, "configuration.yaml", "Front door", "Main door")
    call(rig, "template.reload")
    (rig.config_dir / "automations.yaml").write_text("# None yet\n[]\n")
    (rig.config_dir / "notes.txt").write_text("In the folder above the one that was never made")
    assert decision(admin, LAMP) == "allow"


def test_with_an_agent_a_reload_is_noted_without_a_request(rig, admin, tmp_path):
    admin("gateway agent add claude --out", tmp_path)
    journal = Journal(rig.config_dir / ".handrail")
    before = journal.kept("in_effect")["template"]["digest"]
    edit(rig, "configuration.yaml", "Front door", "Street door")
    call(rig, "template.reload")
    until(lambda: journal.kept("in_effect")["template"]["digest"] != before, "it is noted")
    edit(rig, "packages/other.yaml", "note:", "remark:")
    assert decision(admin, LAMP) == "allow"


def test_a_block_that_came_and_went_while_the_add_on_was_stopped(rig, admin):
    path = rig.config_dir / "packages/guest.yaml"
    package = PACKAGE.replace("name: Chimed", "name: Known, unique_id: known")
    path.write_text(package)
    call(rig, "template.reload")
    path.unlink()
    call(rig, "template.reload")
    assert decision(admin, CHIME) == "allow"
    rig.stop_addon()
    path.write_text(package)
    call(rig, "template.reload")
    path.unlink()
    # That leaves the block's sensor, whose history has no new gap, with the oldest state.
    call(rig, "lock.unlock", entity_id="lock.front_door")
    call(rig, "lock.lock", entity_id="lock.front_door")
    rig.start_addon()
    assert decision(admin, CHIME) == "ask"
    call(rig, "input_boolean.toggle", entity_id="input_boolean.chime")
    until(lambda: rig.state("lock.front_door")["state"] == "unlocked", "the old block runs")


def test_a_block_that_was_loaded_while_handrail_looked_at_the_files(rig, admin, tmp_path):
    connection = Connection(load_instance(rig.dir))
    connection.begin(60)
    reloads = Reloads(latest={"template": time.time()}, listening_since=0)

    def look():
        parts = {"folder": Folder(rig.config_dir), "services": {Reloads: reloads}}
        return Home(link=connection.core, state_dir=tmp_path, actor=Actor(), **parts)

    with closing(connection):
        assert is_in_effect(look(), "template")
        slow = look()
        assert len(slow.tree.entries("template")) == 1
        path = rig.config_dir / "packages/guest.yaml"
        path.write_text(PACKAGE)
        reloads.latest["template"] = time.time()
        call(rig, "template.reload")
        is_in_effect(slow, "template")
        path.unlink()
        assert not is_in_effect(look(), "template")
