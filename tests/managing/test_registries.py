"""Areas, floors, labels, devices and entity settings."""

import pytest

from tests.managing import home
from tests.managing.scenarios.home import a_ghost
from tests.support import instance, needs_newest_core


def by_id(listing):
    return {item["id"]: item for item in listing["items"]}


def test_listings(rig, do):
    den = by_id(do("area ls"))["den"]
    assert (den["name"], den["floor"], den["devices"], den["entities"]) == ("Study", "ground", 1, 2)
    assert by_id(do("floor ls"))["ground"]["areas"] == 3
    critical = by_id(do("label ls"))["critical"]
    assert (critical["entities"], critical["devices"], critical["areas"]) == (1, 1, 3)
    device = home.device_of(rig, "light.bed_light")
    assert list(by_id(do("device ls --where area=Study"))) == [device]
    shown = do("device show light.bed_light")
    assert (shown["id"], shown["integration"]) == (device, "demo")
    assert shown["entities"] == [{"id": "light.bed_light", "state": "off"}]
    assert by_id(do("zone ls"))["zone.home"]["latitude"] == 52.37
    assert by_id(do("person ls"))["person.ada"]["device_trackers"] == ["device_tracker.old_phone"]


def test_a_glob_and_filters_choose(rig, do, unchanged):
    done = do.confirm("ent set-label 'light.*' spare --where area=study")
    rows = rig.ws("config/entity_registry/list")
    do.undo(done)
    labelled = {row["entity_id"]: set(row["labels"]) for row in rows if "spare" in row["labels"]}
    assert labelled == {"light.hall": {"critical", "spare"}, "light.bed_light": {"spare"}}


def test_a_glob_passes_over_entities_that_follow_their_device(rig, do):
    needs_newest_core(rig, "the rule that a nameless entity follows its device")
    plan = do("ent set-area 'light.*' hall")
    assert "+light.hall: hall" in plan["diff"]
    assert "light.bed_light" not in plan["diff"]
    assert "follows its device" in plan["warnings"][0]


def test_a_refusal_in_the_middle_of_a_bulk_write_takes_back_the_rest(rig, do, unchanged):
    needs_newest_core(rig, "the rule that a nameless entity follows its device")
    named = {"entity_id": "light.ceiling_lights", "name": "Ceiling", "area_id": "hall"}
    rig.ws("config/entity_registry/update", **named)
    rig.ws("config/entity_registry/update", entity_id="light.hall", name="Lamp")
    error = do.error("ent set-name light.hall,light.ceiling_lights --clear --confirm")
    name = home.entity(rig, "light.hall")["name"]
    rig.ws("config/entity_registry/update", **named | {"name": None, "area_id": None})
    rig.ws("config/entity_registry/update", entity_id="light.hall", name=None)
    assert (error.code, name) == ("rolled_back", "Lamp")


def test_undo_does_not_empty_an_area_that_was_filled_since(rig, do, unchanged):
    done = do.confirm("area create Shed")
    rig.ws("config/entity_registry/update", entity_id="lock.front_door", area_id="shed")
    assert do.error(f"undo {done['id']} --confirm").code == "conflict"
    assert home.entity(rig, "lock.front_door")["area_id"] == "shed"
    rig.ws("config/area_registry/delete", area_id="shed")


def test_a_bad_colour_leaves_no_half_made_label(do, unchanged):
    assert do.error("label create Odd --color plaid --confirm").exit_code in (4, 5)


def test_deleting_an_area_names_what_targets_it(do):
    assert "automation" in do("area delete hall")["warnings"][0]


def test_purge_takes_only_ghosts(rig, do, unchanged):
    with a_ghost(rig):
        assert do.confirm("ent purge")["results"] == [{"removed": ["scene.ghost"]}]
        assert rig.state("scene.ghost") is None


def test_purge_spares_the_entities_of_an_integration_that_is_down(rig, do, unchanged):
    entry = home.helper(rig, "Warmest")
    rig.ws("config_entries/disable", entry_id=entry, disabled_by="user")
    status = do("ent purge")["status"]
    rig.ws("config_entries/disable", entry_id=entry, disabled_by=None)
    assert status == "unchanged"


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("area create study", "already"),
        ("area create ' '", "needs a name"),
        ("area set hall --floor cellar", "No floor"),
        ("area set hall --clear name", "Cannot clear"),
        ("area set hall", "Nothing to set"),
        ("ent set-area light.hall", "either"),
        ("ent set-area sensor.outside_temperature hall", "follows its device"),
        ("ent set-area 'nothing.*' hall", "No entity fits"),
        ("ent set-label light.hall missing", "No label"),
        ("ent set-name 'light.*' Same", "for one"),
        ("ent disable '*' --where colour=red", "not a filter"),
        ("ent disable ''", "No entity fits"),
    ],
)
def test_refusals(rig, do, line, says):
    if says == "follows its device":
        needs_newest_core(rig, "the rule that a nameless entity follows its device")
    assert says in do.error(line).message


def test_registries_and_dashboards_need_no_addon(container, cli, tmp_path):
    instance(tmp_path, HA_URL=container.url, HA_TOKEN=container.token)
    before = home.snapshot(container)
    edits = "[area create Shed, ent set-area input_boolean.guest_mode shed, dash create a-shed]"
    cli("change", "apply", "-f", "-", "--confirm", "--dir", tmp_path, stdin=edits, rig=False)
    assert home.entity(container, "input_boolean.guest_mode")["area_id"] == "shed"
    cli("undo", "--confirm", "--dir", tmp_path, rig=False)
    assert not home.differences(before, home.snapshot(container))
