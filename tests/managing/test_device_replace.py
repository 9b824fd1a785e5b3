"""`device replace`, and renames by pattern or by a map with faults."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from handrail_engine.editing.device_pairs import pair_up
from tests.managing import home
from tests.support import needs_newest_core, until

OLD, NEW = "light.bed_light", "light.ceiling_lights"
REPLACE = "device replace 'Bed Light' 'Ceiling Lights'"


def automation(rig, light):
    """One that reaches a light in every way, and never runs."""
    row = home.entity(rig, light)
    step = {"device_id": row["device_id"], "domain": "light"}
    return {
        "id": "swap",
        "alias": "Swap",
        "triggers": [
            {"trigger": "device", **step, "type": "turned_on", "entity_id": light},
            {"trigger": "event", "event_type": "x", "event_data": {"device_id": row["device_id"]}},
        ],
        "conditions": [
            {"condition": "device", **step, "type": "is_on", "entity_id": row["id"]},
            f"{{{{ device_entities('{row['device_id']}') == [] }}}}",
        ],
        "actions": [
            {"action": "light.turn_off", "target": {"device_id": [row["device_id"]]}},
            {"action": "light.turn_off", "target": {"entity_id": light}},
        ],
    }


def running(rig):
    return rig.ws("automation/config", entity_id="automation.swap")["config"]


def device(rig, device_id):
    return next(row for row in rig.ws("config/device_registry/list") if row["id"] == device_id)


def history(rig, entity_id):
    start = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    found = rig.ws("history/history_during_period", start_time=start, entity_ids=[entity_id])
    return [(row["s"], row["lu"]) for row in found.get(entity_id, [])]


@pytest.mark.parametrize(("option", "light"), [("", OLD), ("--new-ids", NEW)])
def test_every_reference_and_the_place_move(rig, do, unchanged, option, light):
    old, new = home.entity(rig, OLD), home.entity(rig, NEW)
    made = do.confirm("auto create -f -", json.dumps(automation(rig, OLD)))
    done = do.confirm(f"{REPLACE} {option}")
    try:
        assert [(pair["old"], pair["new"]) for pair in done["details"]["pairs"]] == [(OLD, NEW)]
        assert home.entity(rig, light)["id"] == new["id"]
        assert rig.state(light)["attributes"]["friendly_name"] == "Ceiling Lights"
        assert running(rig) == automation(rig, light)
        places = [device(rig, row["device_id"]) for row in (old, new)]
        assert [(row["area_id"], row["labels"]) for row in places] == [
            (None, []),
            ("den", ["critical"]),
        ]
        assert rig.state("automation.swap")["attributes"]["last_triggered"] is None
    finally:
        do.undo(done)
        do.undo(made)


def test_history_and_statistics_stay_with_the_id_also_after_an_undo(rig, do, unchanged):
    old, new = "sensor.total_gas_m3", "sensor.total_gas_ft3"
    start = (datetime.now(UTC) - timedelta(hours=5)).replace(minute=0, second=0, microsecond=0)
    metadata = {"statistic_id": old, "source": "recorder", "name": None, "has_sum": True}
    metadata |= {"mean_type": 0, "unit_class": "volume", "unit_of_measurement": "m³"}
    stats = [{"start": start.isoformat(), "sum": 77}]
    rig.ws("recorder/import_statistics", metadata=metadata, stats=stats)

    def past():
        rig.ws("recorder/clear_statistics", statistic_ids=[])  # it waits for the recorder's queue
        period = {"start_time": start.isoformat(), "period": "hour", "statistic_ids": [old]}
        sums = rig.ws("recorder/statistics_during_period", **period).get(old, [{}])
        return history(rig, old)[:1], sums[0].get("sum")

    until(lambda: all(past()), "the recorder has both")
    before, heir = past(), home.entity(rig, new)["id"]
    done = do.confirm(f"device replace {old} {new}")
    try:
        assert home.entity(rig, old)["id"] == heir
        assert rig.state(f"{old}_replaced")["attributes"]["friendly_name"] == "Total gas 1"
        assert past() == before
    finally:
        do.undo(done)
    assert past() == before


def test_an_id_is_not_taken_over_where_that_would_mislead(rig, do, unchanged):
    units = do("device replace sensor.total_energy_kwh sensor.total_energy_mwh")
    assert "its unit is MWh, not kWh" in units["warnings"][0]
    old, new = "sensor.total_gas_m3", "sensor.total_gas_ft3"
    helper = home.add_helper(rig, "threshold", {"name": "Gas", "entity_id": old, "upper": 1})
    try:
        done = do.confirm(f"device replace {old} {new}")
        source = home.options(rig, helper)["entity_id"]
        do.undo(done)
    finally:
        rig.rest("DELETE", f"/api/config/config_entries/entry/{helper}")
    assert "threshold helper Gas would follow" in done["warnings"][0]
    assert source == new


def test_a_reference_without_a_counterpart_blocks_it(rig, do, unchanged):
    needs_newest_core(rig, "battery sensors in its demo")
    old, new = "sensor.outside_temperature", "sensor.carbon_dioxide"
    mqtt = {"trigger": "device", "domain": "mqtt", "device_id": home.device_of(rig, old)}
    board = {"views": [{"cards": [{"entity": old}, {"type": "custom:x", "when": mqtt}]}]}
    made = do.confirm("dash create new-board -f -", json.dumps(board))
    line = f"device replace {old} {new}"
    refused, details = do.error(line), do(f"{line} --allow-partial")["details"]
    given = do(f"{line} --allow-partial --pair {old}={new}")["details"]
    do.undo(made)
    assert refused.code == "partial"
    assert [pair["old"] for pair in details["pairs"]] == [f"{old}_battery"]
    assert details["left"] == [
        "dashboard new-board: views.0.cards.1.when needs mqtt, which the new device is not from",
        f"dashboard new-board: {old} has no match on the new device (see --pair)",
    ]
    assert given["left"] == details["left"][:1]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("device replace 'Bed Light' light.bed_light", "the same device"),
        ("device replace 'Bed Light' sensor.outside_humidity", "No entity of Bed Light"),
        (f"{REPLACE} --pair light.hall={NEW}", "no entity of the old device"),
        (f"{REPLACE} --pair {OLD}", "not OLD=NEW"),
        ("ent rename --regex '(' x", "not valid"),
        (r"ent rename --regex light '\2'", "not valid"),
        ("ent rename --regex '(light)' '$1'", "not $1"),
        ("ent rename --regex nothing_like_it x", "No entity id matches"),
    ],
)
def test_bad_input_is_named(do, line, said):
    assert said in do.error(line).message


def entries(device_id, *rows):
    keys = ("entity_id", "original_name", "original_device_class")
    common = {"device_id": device_id, "translation_key": None, "entity_category": None}
    return [dict(zip(keys, row, strict=True), id=row[0], **common) for row in rows]


def test_entities_are_paired_only_where_nothing_else_fits():
    old = entries(
        "a",
        ("switch.a", "Plug A", None),
        ("sensor.a_power", "Plug A Power", "power"),
        ("sensor.a_energy", "Energy", "energy"),
        ("sensor.a_level", "Level", "battery"),
        ("lock.a_1", "Left", None),
        ("lock.a_2", "Right", None),
    )
    new = entries(
        "b",
        ("switch.b", None, "outlet"),
        ("sensor.b_load", "Load", "power"),
        ("sensor.b_in", "Taken", "energy"),
        ("sensor.b_out", "Returned", "energy"),
        ("sensor.b_level", "Level", "signal_strength"),
        ("lock.b", "Left", None),
        ("lock.b_child", "Child", None),
    )
    devices = ({"id": "a", "name": "Plug A"}, {"id": "b", "name": "B"})
    pairs = {pair.old["id"]: pair.new["id"] for pair in pair_up(devices, old, new, [])}
    assert pairs == {
        "lock.a_1": "lock.b",
        "sensor.a_power": "sensor.b_load",
        "switch.a": "switch.b",
    }


def test_a_pattern_renames_to_a_scheme(rig, do, unchanged):
    done = do.confirm(r"ent rename --regex '^light\.(ceiling|kitchen)_lights$' 'light.main_\1'")
    found = [bool(rig.state(name)) for name in ("light.main_ceiling", "light.main_kitchen", NEW)]
    do.undo(done)
    assert found == [True, True, False]


def test_a_map_reports_all_its_bad_rows(do):
    rows = {"light.gone": "light.a", "light.hall": "switch.b", OLD: NEW, "scene.away": "scene.fine"}
    error = do.error("ent rename --map -", json.dumps(rows))
    assert [row["old"] for row in error.fields["rows"]] == [OLD, "light.gone", "light.hall"]
    assert "keeps its domain" in error.message
    lines = do.error("ref replace --map -", "a.b c.d e.f\nlight.a,light.b\ng.h\n").message
    assert [line[:6] for line in lines.splitlines()] == ["Line 1", "Line 3"]


def test_renaming_a_yaml_helper_says_that_the_files_depend_on_the_registry(do):
    preview = do("ent rename input_boolean.heating input_boolean.boiler")
    assert "depends_on_registry" in preview["warning_codes"]
