"""Legacy templates of every domain on a running Core: one that loads them, or one that does not."""

from pathlib import Path

import pytest

from tests.managing.lines import Lines
from tests.support import until

LEGACY = Path(__file__).with_name("legacy")
# What Core 2026.4 makes of the legacy form: state, unique id, and some attributes.
ENTITIES = {
    "alarm_control_panel.house": ("armed_home", "house", {"code_format": "text"}),
    "binary_sensor.door": ("on", "door-1", {"friendly_name": "Front door", "value_template": 2}),
    "binary_sensor.nameless": ("off", None, {"friendly_name": "nameless"}),
    "binary_sensor.seen": ("unknown", None, {}),
    "cover.blind": ("open", "blind", {"current_position": 30, "current_tilt_position": 60}),
    "fan.ceiling": ("on", None, {"percentage": 50, "preset_mode": "eco", "oscillating": True}),
    "light.strip": ("on", "strip", {"brightness": 128, "hs_color": [120, 50], "effect": "calm"}),
    "light.white": ("on", None, {"color_temp_kelvin": 3333, "max_color_temp_kelvin": 6250}),
    "lock.garage_door": ("locked", None, {"code_format": "^[0-9]{4}$"}),
    "lock.unnamed_device": ("unlocked", None, {}),
    "sensor.apart": ("7", None, {"icon": "mdi:home"}),
    "sensor.counted": ("unknown", "block-counted", {}),
    "sensor.customized": ("99", None, {"friendly_name": "Called otherwise"}),
    "sensor.failing": ("unavailable", None, {}),
    "sensor.power": ("42", "12345", {"friendly_name": "Power 1", "unit_of_measurement": "W"}),
    "sensor.two_names": ("sensor.two_names", None, {"friendly_name": "Fixed"}),
    "switch.pump": ("on", "pump", {"friendly_name": "pump"}),
    "switch.spare_pump": ("on", "spare", {"friendly_name": "Spare"}),
    "vacuum.robot": ("docked", None, {"fan_speed": "low", "room": "hall"}),
    "weather.bob_s_garden": ("sunny", None, {"temperature": 21, "humidity": 40}),
}


def files(root):
    return {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*.yaml")}


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig(files(LEGACY) | {"secrets.yaml": 'word: "{{ 99 }}"\n'})


def entities(rig):
    rows = {row["entity_id"]: row for row in rig.ws("config/entity_registry/list")}
    found = {}
    for state in rig.ws("get_states"):
        if wanted := ENTITIES.get(state["entity_id"]):
            unique_id = rows.get(state["entity_id"], {}).get("unique_id")
            attributes = {key: state["attributes"].get(key) for key in wanted[2]}
            found[state["entity_id"]] = (state["state"], unique_id, attributes)
    return found


def test_the_entities_are_the_same_and_an_undo_restores_all(rig):
    do = Lines(rig)
    before = entities(rig)
    texts = files(rig.config_dir)
    assert before == (ENTITIES if rig.core.version.startswith("2026.4.") else {})
    assert "handrail config modernize" in {item["next"] for item in do("doctor")["items"]}

    one = do.confirm("config modernize sensor.power")
    assert one["details"]["converted"] == ["sensor.power"]
    assert not one["restart_needed"]

    rig.rest("POST", "/api/events/slow")
    until(lambda: rig.state("automation.slow")["attributes"]["current"], "it runs")
    preview = do("config modernize")
    assert [loss["subject"] for loss in preview["losses"]] == ["automation.slow"]
    rest = do.confirm(f"config modernize --plan {preview['plan']}")
    assert rig.state("automation.slow")["attributes"]["current"] == 0
    assert rest["details"]["not_modernized"] == []
    assert entities(rig) == ENTITIES
    assert rig.state("input_boolean.tripped")["state"] == "off"
    assert do("config modernize")["status"] == "unchanged"
    assert "handrail config modernize" not in {item["next"] for item in do("doctor")["items"]}

    do.undo(rest)
    do.undo(one)
    assert files(rig.config_dir) == texts
    assert entities(rig) == before


def test_a_block_with_an_interval_is_a_loss_only_where_core_still_loads_it(rig):
    path = rig.config_dir / "sensors" / "split.yaml"
    text = path.read_text()
    path.write_text(f"{text}  scan_interval: 30\n")
    preview = Lines(rig)("config modernize sensor.apart")
    path.write_text(text)
    codes = [loss["code"] for loss in preview["losses"]]
    assert codes == (["runs_twice"] if rig.core.version.startswith("2026.4.") else [])


def test_an_id_that_something_else_has_taken_is_not_doubled(rig):
    if rig.core.version.startswith("2026.4."):
        pytest.skip("Core 2026.4 still runs the entity itself")
    rig.rest("POST", "/api/states/sensor.apart", {"state": "1"})
    preview = Lines(rig)("config modernize sensor.apart")
    rig.rest("DELETE", "/api/states/sensor.apart")
    assert preview["status"] == "unchanged"
    assert "another entity has that id" in preview["warnings"][0]
