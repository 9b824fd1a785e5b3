"""An edit that ends a sensor's long-term statistics is a loss. HA's own validation is the judge."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.changes.home import accept, becomes, losses
from tests.managing.lines import Lines
from tests.support import until

# Name: its unit, the class that HA gives that unit, the new unit, and whether the statistics stop.
UNITS = {
    "power": ("W", "power", "kW", False),
    "energy": ("W", "power", "kWh", True),
    "typo": ("kwh", None, "kWh", True),
    "mass": ("kg", "mass", "lb", False),
    "current": ("A", "electric_current", "mA", False),
    "size": ("MB", "information", "GB", False),
    "dust": ("mg/m³", "concentration", "\N{MICRO SIGN}g/m³", False),
    "share": ("%", "unitless", "ppm", False),
    "level": ("%", "unitless", "cm", True),
    "gas": ("m3", None, "m³", False),
}
OTHERS = ("by_hand", "classless")


def config(**units):
    lines = ["recorder: {commit_interval: 0}", "template:", "  - sensor:"]
    for name in (*UNITS, *OTHERS):
        unit = units.get(name) or UNITS.get(name, "W")[0]
        lines += [f"      - name: {name}", f"        unique_id: {name}", "        state: '{{ 1 }}'"]
        lines += ["        state_class: measurement", f"        unit_of_measurement: '{unit}'"]
    return "\n".join(lines) + "\n"


def give_past(rig, entity_id, unit, unit_class):
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=2)
    metadata = {"has_sum": False, "mean_type": 1, "name": None, "source": "recorder"}
    metadata |= {"statistic_id": entity_id, "unit_of_measurement": unit, "unit_class": unit_class}
    stats = [{"start": hour.isoformat(), "mean": 1, "min": 1, "max": 1}]
    rig.ws("recorder/import_statistics", metadata=metadata, stats=stats)
    until(lambda: rig.ws("recorder/statistic_during_period", statistic_id=entity_id), "kept")


def has_stopped(rig, entity_id):
    becomes(rig, entity_id, "1")
    issues = rig.ws("recorder/validate_statistics").get(entity_id, [])
    return any(issue["type"] in ("units_changed", "state_class_removed") for issue in issues)


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig({"configuration.yaml": config()})


def test_a_hand_edit_is_a_loss_of_the_reload(rig):
    give_past(rig, "sensor.by_hand", "W", "power")
    (rig.config_dir / "configuration.yaml").write_text(config(by_hand="lx"))
    do = Lines(rig)
    refused = do.error("config reload template")
    assert losses(refused.fields["preview"]) == {("statistics_stop", "sensor.by_hand")}
    assert losses(do("restart")) == {("statistics_stop", "sensor.by_hand")}
    assert not has_stopped(rig, "sensor.by_hand")
    accept(do, "config reload template")
    assert has_stopped(rig, "sensor.by_hand")


def test_a_new_unit_is_a_loss_just_where_ha_cannot_convert_it(rig):
    for name, (unit, unit_class, _, _) in UNITS.items():
        give_past(rig, f"sensor.{name}", unit, unit_class)
    text = config(by_hand="lx", **{name: case[2] for name, case in UNITS.items()})
    done = accept(Lines(rig), "config write configuration.yaml -f -", text)
    stopping = {f"sensor.{name}" for name, case in UNITS.items() if case[3]}
    assert losses(done) == {("statistics_stop", entity_id) for entity_id in stopping}
    assert {f"sensor.{name}" for name in UNITS if has_stopped(rig, f"sensor.{name}")} == stopping


def test_so_is_the_removal_of_the_state_class(rig):
    give_past(rig, "sensor.classless", "W", "power")
    done = accept(Lines(rig), "tpl unset sensor.classless state_class")
    assert losses(done) == {("statistics_stop", "sensor.classless")}
    assert has_stopped(rig, "sensor.classless")


def test_a_sensor_without_statistics_has_none_to_lose(rig):
    do = Lines(rig)
    made = "{name: Fresh, state: '{{ 1 }}', unit_of_measurement: W, state_class: total}"
    accept(do, "tpl create -f -", made)
    assert not losses(do("tpl set sensor.fresh unit_of_measurement lx"))


def test_a_helper_made_in_the_ui(rig):
    flows = "/api/config/config_entries/flow"
    flow = rig.rest("POST", flows, {"handler": "template"})["flow_id"]
    rig.rest("POST", f"{flows}/{flow}", {"next_step_id": "sensor"})
    settings = {"state": "{{ 1 }}", "unit_of_measurement": "W", "state_class": "measurement"}
    rig.rest("POST", f"{flows}/{flow}", {"name": "Clicked", **settings})
    becomes(rig, "sensor.clicked", "1")
    give_past(rig, "sensor.clicked", "W", "power")
    done = accept(Lines(rig), "tpl set sensor.clicked unit_of_measurement lx")
    assert losses(done) == {("statistics_stop", "sensor.clicked")}
    until(lambda: has_stopped(rig, "sensor.clicked"), "HA finds the new unit")
