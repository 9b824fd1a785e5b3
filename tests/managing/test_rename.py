"""`ent rename` and `ref replace`."""

import itertools
import json

import pytest

from tests.managing import home
from tests.managing.lines import Lines
from tests.support import instance, until

OLD, NEW = "sensor.temperature_gap", "sensor.2nd_gap"


def test_the_answer_keys_rename(container, cli):
    rig, do = container, Lines(container)
    key = json.loads((rig.config_dir / "answers.json").read_text("utf-8"))["rename"]
    old, new, alike = key["entity"], "input_boolean.visitors", key["must_not_touch"]

    def switch(action, *entity_ids):
        rig.rest("POST", f"/api/services/input_boolean/{action}", {"entity_id": entity_ids})

    def dangling():
        return sorted(map(str, do("ref validate")["items"]))

    before, faults = home.snapshot(rig), dangling()
    done = cli("ent", "rename", old, new, "--confirm", "--json", rig=rig).json
    assert len(done["details"]["moved"]) == len(key["references"]) == 4
    for name, data in before["files"].items():
        wanted = data.replace(alike.encode(), b"\0").replace(old.encode(), new.encode())
        assert (rig.config_dir / name).read_bytes() == wanted.replace(b"\0", alike.encode())
    assert rig.state(old) is None
    assert faults
    assert dangling() == faults

    welcome, night, script, sensor = key["references"]
    switch("turn_on", new, alike)
    until(lambda: rig.state(welcome)["attributes"]["last_triggered"], "the automation fires")
    assert rig.state(sensor)["state"] == "on"
    rig.rest(
        "POST", "/api/services/automation/trigger", {"entity_id": night, "skip_condition": False}
    )
    assert rig.state(night)["attributes"]["last_triggered"]
    rig.rest("POST", f"/api/services/{script.replace('.', '/')}")
    assert [rig.state(each)["state"] for each in (new, alike)] == ["off", "off"]

    undone = cli("undo", "--confirm", "--json", rig=rig).json
    assert not [line for line in undone["warnings"] if "does not have" in line]
    assert not home.differences(before, home.snapshot(rig))


def test_every_kind_of_source_follows(rig, do, unchanged):
    done = do.confirm(f"ent rename 'Temperature gap' {NEW}")
    try:
        cards = home.board(rig, "my-board")["views"][0]["cards"]
        assert cards[0]["entities"][1] == {"entity": NEW}
        assert cards[1]["content"] == f"Gap: {{{{ states('{NEW}') }}}}"
        assert cards[2:] == home.BOARD["views"][0]["cards"][2:]
        assert home.board(rig, "wall-panel")["views"][0]["cards"][0]["entity"] == NEW
        assert (rig.config_dir / "gauge.yaml").read_text().endswith(f"'{NEW}'  # not {OLD}_2\n")
        macro = {"template": "{% from 'gap.jinja' import gap %}{{ gap() }}"}
        assert rig.rest("POST", "/api/template", macro) == "-0.5"
        assert NEW in rig.state("group.readings")["attributes"]["entity_id"]
        assert home.options(rig, home.helper(rig, "Warmest"))["entities"][0] == NEW
        assert rig.state("sensor.doubled")["state"] == "-1.0"
        assert rig.state("binary_sensor.cold")["attributes"]["entity_id"] == NEW
        assert rig.ws("energy/get_prefs")["device_consumption"] == [{"stat_consumption": NEW}]
        assert home.entity(rig, NEW)["hidden_by"] == "user"
        assert "hunter2" not in json.dumps(done)
    finally:
        do.undo(done)


def test_a_failure_at_any_step_leaves_the_home_as_it_was(rig, do, unchanged):
    failed = []
    for step in itertools.count(1):
        (rig.data_dir / "fail").write_text(f"{step} raise")
        error = do.error(f"ent rename {OLD} {NEW} --confirm")
        failed.append(error.message.removeprefix("injected at "))
        assert error.code == ("rolled_back" if step > 1 else "rejected"), error.hint
        assert not home.differences(unchanged, home.snapshot(rig)), failed
        if failed[-1] == "verify":
            break
    kinds = {"file", "check", "dashboard", "helper", "energy", "registry", "reload", "verify"}
    assert set(failed) == kinds

    (rig.data_dir / "fail").write_text(f"{failed.index('registry') + 1} kill")
    do.error(f"ent rename {OLD} {NEW} --confirm --timeout 1")
    assert rig.state(NEW)
    rig.kill_addon()
    rig.start_addon()
    until(lambda: do("change ls")["items"][0]["status"] == "rolled_back", "the recovery")


def test_a_map_renames_many(rig, do, unchanged):
    text = "old;new\r\nLight.Hall;light.lobby\r\n\r\nlock.front_door;lock.door\r\n"
    done = do.confirm("ent rename --map -", text)
    steps = rig.ws("script/config", entity_id="script.good_night")["config"]["sequence"]
    scene = rig.state("scene.away")["attributes"]["entity_id"]
    do.undo(done)
    assert [step["target"]["entity_id"] for step in steps] == ["light.lobby", "lock.door"]
    assert "light.lobby" in scene


def test_replace_moves_references_from_an_entity_that_is_gone(rig, do, unchanged):
    done = do.confirm("ref replace device_tracker.old_phone device_tracker.demo_paulus")
    (person,) = (each for each in rig.ws("person/list")["storage"] if each["name"] == "Ada")
    do.undo(done)
    assert person["device_trackers"] == ["device_tracker.demo_paulus"]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("ent rename light.hall light.bed_light", "is taken"),
        ("ent rename light.hall switch.hall", "keeps its domain"),
        ("ent rename light.hall 'Hall lamp'", "not an entity id"),
        ("ent rename light.hal light.lobby", "No entity"),
        ("ent rename group.readings group.other", "no unique id"),
        ("ref replace light.hall light.nothing", "No entity"),
        ("ref replace light.nothing light.hall", "Nothing is called"),
        ("ref replace light.hall input_boolean.heating", "has settings for both"),
        ("ref replace lock.front_door switch.ac", "lock.lock would not work on switch.ac"),
    ],
)
def test_refusals(do, line, says):
    assert says in do.error(line).message


def test_replace_changes_the_source_of_a_helper(rig, do, unchanged):
    done = do.confirm(f"ref replace {OLD} sensor.outside_temperature")
    source = rig.state("binary_sensor.cold")["attributes"]["entity_id"]
    do.undo(done)
    assert source == "sensor.outside_temperature"


def test_a_trigger_that_the_rename_would_fire_is_held(do):
    assert "automation.wire_1" in do(f"ent rename {OLD} {NEW}")["held"]
    held = do("ent rename input_select.house_mode input_select.mode")["held"]
    assert "automation.lock_up_at_night" not in held


def test_replace_is_blocked_by_the_old_entity_s_device(rig, do, unchanged):
    device = home.device_of(rig, "light.bed_light")
    trigger = {"trigger": "device", "domain": "light", "type": "turned_on", "device_id": device}
    condition = {"condition": "device", "domain": "light", "type": "is_on", "device_id": device}
    by_entry = {"entity_id": home.entity(rig, "light.bed_light")["id"]}
    config = {
        "alias": "UI made",
        "triggers": [trigger | {"entity_id": "light.bed_light"}],
        "conditions": [condition | by_entry],
        "actions": [
            {"action": "light.turn_off", "target": {"device_id": device}},
            {"action": "light.turn_off", "target": {"entity_id": "light.bed_light"}},
        ],
    }
    made = do.confirm("auto create -f -", json.dumps(config))
    replace = "ref replace light.bed_light light.ceiling_lights"
    refused, details = do.error(f"{replace} --confirm"), do(f"{replace} --allow-partial")["details"]
    do.undo(made)
    assert refused.code == "partial"
    paths = ["triggers.0.entity_id", "conditions.0.entity_id", "actions.0.target.device_id"]
    assert details["left"] == [f"automation ui_made: {p} is tied to the old device" for p in paths]
    assert len(details["moved"]) == 1


def test_undo_walks_back_past_a_template_helper_that_was_made_again(do, unchanged):
    do.confirm("tpl create --ui -f -", "{name: Dew, state: '{{ 1 }}'}")
    for line in ("ent set-name sensor.dew Damp", "ent rename sensor.dew sensor.dewpoint"):
        do.confirm(line)
    do.confirm("tpl delete sensor.dewpoint")
    for _ in range(4):
        do.confirm("undo")


def test_an_undo_names_what_has_come_to_use_the_new_id(do, unchanged):
    done = do.confirm(f"ent rename {OLD} {NEW}")
    later = do.confirm("dash create new-board -f -", f"views: [{{cards: [{{entity: {NEW}}}]}}]")
    warnings = do(f"undo {done['id']}")["warnings"]
    do.undo(later)
    assert do.undo(done)["warnings"] == []
    assert warnings[0].startswith(f"dashboard new-board will still use {NEW}.")


def test_a_replacement_keeps_its_own_source(do):
    plan = do(f"ref replace {OLD} sensor.doubled --allow-partial")
    assert "template helper Doubled" not in {each["source"] for each in plan["details"]["moved"]}
    assert any("is the replacement" in note for note in plan["notes"])


def test_unread_computed_and_textual_references_are_listed(rig, do, unchanged):
    path = rig.config_dir / "gauge.yaml"
    text = path.read_bytes()
    try:
        path.write_text("type: [unclosed\n")
        assert do.error(f"ent rename {OLD} {NEW}").code == "partial"
        assert "gauge.yaml" in do(f"ent rename {OLD} {NEW} --allow-partial")["details"]["left"][0]
        path.write_text(
            f"content: \"{{{{ states('sensor.' ~ x) }}}}\"\nurl: /history?entity_id={OLD}\n"
        )
        details = do(f"ent rename {OLD} {NEW}")["details"]
    finally:
        path.write_bytes(text)
    assert details["computed"] == ["dashboard wall-panel: {{ states('sensor.' ~ x) }}"]
    assert details["as_text"] == ["dashboard wall-panel at views.0.cards.0.url"]


def test_without_the_addon_the_files_are_unread(container, cli, tmp_path):
    instance(tmp_path, HA_URL=container.url, HA_TOKEN=container.token)
    line = ("ent", "rename", "input_boolean.guest_mode", "input_boolean.x", "--confirm", "--json")
    result = cli(*line, "--dir", tmp_path, rig=False, check=False)
    assert (result.code, result.error["code"]) == (1, "partial")
    assert container.state("input_boolean.guest_mode")


def test_an_integrations_own_settings_are_a_reference(rig, do):
    tracker = "device_tracker.somebody"
    rig.rest("POST", f"/api/states/{tracker}", {"state": "home"})
    rig.rest("POST", "/api/states/device_tracker.other", {"state": "home"})
    entry = home.add_helper(rig, "proximity", {"zone": "zone.home", "tracked_entities": [tracker]})
    try:
        store = rig.config_dir / ".storage" / "core.config_entries"
        until(lambda: tracker in store.read_text(), "HA has saved the entry")
        assert [use["kind"] for use in do(f"ref scan {tracker}")["items"]] == ["integration"]
        error = do.error(f"ref replace {tracker} device_tracker.other")
        assert (error.code, "proximity integration" in error.message) == ("partial", True)
    finally:
        rig.rest("DELETE", f"/api/config/config_entries/entry/{entry}")
        for entity_id in (tracker, "device_tracker.other"):
            rig.rest("DELETE", f"/api/states/{entity_id}")
