"""Seventy automations watch template entities in every way; a change must trip none of them."""

import time
from pathlib import Path

import pytest

from tests.changes.home import accept, becomes, call, losses, value, values
from tests.managing.home import add_helper
from tests.managing.lines import Lines
from tests.support import needs_newest_core, until

SENSOR = "{name: Unrelated, state: '42'}"
# The home's longest `for` and `delay_on` that a reload could start.
AFTERMATH_SECONDS = 4.5


@pytest.fixture(scope="module")
def rig(make_rig):
    rig = make_rig(Path(__file__).with_name("tripwires"))
    needs_newest_core(rig, "triggers with a target")
    rig.ws("config/area_registry/create", name="Hall")
    rig.ws("config/label_registry/create", name="Watch")
    placed = {"area_id": "hall", "labels": ["watch"]}
    rig.ws("config/entity_registry/update", entity_id="binary_sensor.near", **placed)
    binary, sensor = {"next_step_id": "binary_sensor"}, {"next_step_id": "sensor"}
    add_helper(rig, "group", binary, {"name": "ui_group", "entities": ["binary_sensor.near"]})
    near = {"state": "{{ is_state('binary_sensor.near', 'on') }}", "device_class": "motion"}
    add_helper(rig, "template", binary, {"name": "ui_tpl", **near})
    energy = {"unit_of_measurement": "kWh", "state_class": "total_increasing"}
    for name, more in (("energy", energy), ("temp", {})):
        state = f"{{{{ states('sensor.{name}') | float(0) }}}}"
        add_helper(rig, "template", sensor, {"name": f"ui_{name}", "state": state, **more})
    call(rig, "input_number.set_value", entity_id="input_number.energy", value=1001)
    call(rig, "utility_meter.calibrate", entity_id="sensor.um_delta", value="1000")
    becomes(rig, "binary_sensor.late", "on")
    time.sleep(3.2)  # the countdowns that began at start-up
    return rig


@pytest.fixture(scope="module")
def do(rig):
    return Lines(rig)


def running_state(rig):
    meters = {e: s for e, s in values(rig, "sensor").items() if e.startswith("sensor.um")}
    return (
        values(rig, "counter") | values(rig, "automation") | values(rig, "input_boolean") | meters
    )


@pytest.fixture
def quiet(rig):
    before = running_state(rig)
    yield
    time.sleep(AFTERMATH_SECONDS)
    assert running_state(rig) == before


def test_a_bare_confirm_is_refused_with_the_preview(cli, rig):
    refused = cli("tpl", "create", "-f", "-", "--confirm", stdin=SENSOR, check=False)
    assert refused.code == 1
    assert "+    - {name: Unrelated" in refused.err
    assert "availability: \"{{ has_value('sensor.energy') }}\"" in refused.err
    assert rig.state("sensor.unrelated") is None


def test_the_losses_are_those_that_nothing_can_prevent(do):
    preview = do("tpl create -f -", SENSOR)
    assert losses(preview) == {
        ("alert", "alert.near"),
        ("statistics", "sensor.energy_chain"),
        ("statistics", "sensor.energy_chain_after"),
        ("statistics", "sensor.um_chain"),
        ("starts_over", "sensor.der"),
        ("miscounts", "sensor.hs"),
        ("miscounts", "sensor.stat"),
    }
    quiet = (
        "from_to not_from ps_entity ps_area ps_label ps_changed time_at real ping pending select"
    )
    assert not {f"automation.{name}" for name in quiet.split()} & set(preview["held"])


@pytest.mark.usefixtures("quiet")
def test_a_template_change_and_its_undo(do, rig):
    call(rig, "alert.turn_off", entity_id="alert.near")
    done = accept(do, "tpl create -f -", SENSOR)
    assert value(rig, "sensor.unrelated") == "42"
    assert not done["warnings"]
    accept(do, f"undo {done['id']}")
    assert value(rig, "alert.near") == "off"
    assert value(rig, "sensor.ui_energy") == "1001.0"
    past = rig.rest("GET", "/api/history/period?filter_entity_id=sensor.ui_energy")
    assert not [row for row in past[0] if row["state"] in ("0", "0.0")]


@pytest.mark.usefixtures("quiet")
def test_a_rollback_after_the_reload(do, rig):
    broken = "{name: Broken, state: '{{ this.state | float }}'}"
    plan = do("tpl create -f -", broken)["plan"]
    assert do.error(f"tpl create -f - --confirm --plan {plan}", broken).code == "rolled_back"


@pytest.mark.usefixtures("quiet")
def test_a_reload_of_everything_and_then_only_of_what_differs(do, rig):
    accept(do, "config reload --force")
    since = rig.state("binary_sensor.near")["last_changed"]
    done = do("config reload")
    assert "Unchanged, so not reloaded: group, scene, template." in done["notes"]
    assert rig.state("binary_sensor.near")["last_changed"] == since


@pytest.mark.usefixtures("quiet")
def test_a_rename_and_its_undo(do, rig):
    done = accept(do, "ent rename binary_sensor.near binary_sensor.near2 --allow-partial")
    assert value(rig, "binary_sensor.near2") == "on"
    becomes(rig, "binary_sensor.late", "on")
    accept(do, f"undo {done['id']}")


def test_waiting_runs_that_would_wake_are_losses_and_the_others_go_on(do, rig):
    before = values(rig, "counter")
    scripts = [e for e in values(rig, "script") if "wait" in e]
    call(rig, "script.turn_on", entity_id=scripts)
    until(lambda: all(value(rig, script) == "on" for script in scripts), "they wait")
    woken = {
        subject for code, subject in losses(do("tpl create -f -", SENSOR)) if code == "run_woken"
    }
    accept(do, "config reload template --force")
    moved = {e for e, count in values(rig, "counter").items() if count != before[e]}
    call(rig, "script.turn_off", entity_id=scripts)
    assert woken == {"script.s_wait_to", "script.s_wait_tpl"}
    assert moved == {"counter.s_wait_to", "counter.s_wait_tpl"}


def test_the_wires_are_live(rig):
    before = values(rig, "counter")
    call(rig, "template.reload")
    until(lambda: sum(v != before[e] for e, v in values(rig, "counter").items()) >= 35, "they trip")
