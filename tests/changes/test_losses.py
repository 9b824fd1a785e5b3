"""What a change can neither prevent nor put back needs consent, and only while it is true."""

import time

import pytest

from handrail_engine.journal.store import Journal
from tests.changes.home import accept, becomes, call, losses, value
from tests.managing.lines import Lines
from tests.support import needs_newest_core, until

CONFIG = """\
recorder: {commit_interval: 0}
history:
demo:
counter: {relock: , brief: , arrive: , ping: , slow: , script: , edge: }
input_boolean: {open: , brief: , phone: {initial: true}, lamp: , heater: , tail: , pair: }
input_number:
  heat: {min: 0, max: 30, initial: 21}
  peak: {min: 0, max: 99, initial: 0}
  level: {min: 0, max: 99, initial: 0}
input_select:
  mode: {options: [Home, Away]}
  playlist: {options: [none]}
group:
  lamps: {entities: [input_boolean.lamp]}
  other: {entities: [input_boolean.tail]}
scene:
  - {id: away, name: Away, entities: {input_boolean.lamp: "off"}}
template:
  - binary_sensor:
      - {name: Near, unique_id: near, state: "{{ is_state('input_boolean.phone', 'on') }}"}
  - triggers: [{trigger: event, event_type: doorbell}]
    sensor: [{name: Last visitor, unique_id: last_visitor, state: "{{ trigger.event.data.who }}"}]
script:
  later:
    sequence: [{delay: "{{ seconds }}"}, {action: counter.increment, target: {entity_id: counter.script}}]
automation:
  - id: relock
    alias: Relock
    triggers:
      - {trigger: state, entity_id: input_boolean.open, to: "on", for: {minutes: 10}}
      - {trigger: numeric_state, entity_id: input_number.level, above: 50, for: "00:10:00"}
      - {trigger: state, entity_id: input_boolean.pair, from: "on", to: "off", for: 600}
    actions: {action: counter.increment, target: {entity_id: counter.relock}}
  - id: brief
    alias: Brief
    triggers: {trigger: state, entity_id: input_boolean.brief, to: "on", for: 3}
    actions: {action: counter.increment, target: {entity_id: counter.brief}}
  - id: arrive
    alias: Arrive
    triggers: {trigger: state, entity_id: binary_sensor.near, to: "on"}
    actions: {action: counter.increment, target: {entity_id: counter.arrive}}
  - id: pinned
    alias: Pinned
    initial_state: true
    triggers: {trigger: event, event_type: never}
    actions: []
  - id: selected
    alias: Selected
    triggers: {trigger: state, entity_id: [input_select.playlist, group.lamps], to: }
    actions: {action: counter.increment, target: {entity_id: counter.edge}}
"""
SENSOR = "{name: Unrelated, state: '42'}"


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig({"configuration.yaml": CONFIG})


@pytest.fixture(scope="module")
def do(rig):
    return Lines(rig)


def add_block(do, block):
    """Add an item under `template:`; returns the change."""
    old = "template:\n"
    return accept(do, f"config patch configuration.yaml --old '{old}' --new \"{old}  - {block}\n\"")


def undo(do, done):
    accept(do, f"undo {done['id']}")


def test_a_countdown_is_a_loss_only_while_it_runs(do, rig):
    edit = "auto set relock description Tidied"
    assert not do(edit)["losses"]
    call(rig, "input_boolean.turn_on", entity_id="input_boolean.open")
    refused = do.error(f"{edit} --confirm")
    assert (refused.code, refused.exit_code) == ("loss", 1)
    assert losses(refused.fields["preview"]) == {
        ("countdown", "automation.relock input_boolean.open")
    }
    assert not do("auto set brief description Other")["losses"]
    assert "Tidied" not in (rig.config_dir / "configuration.yaml").read_text()
    call(rig, "input_boolean.turn_off", entity_id="input_boolean.open")
    assert not do(edit)["losses"]


def test_a_plan_accepts_the_losses_that_it_named_and_no_others(do, rig):
    edit = "auto set relock description Tidied"
    clean = do(edit)["plan"]
    call(rig, "input_boolean.turn_on", entity_id="input_boolean.open")
    one = do(edit)["plan"]
    assert do.error(f"{edit} --confirm --plan {clean}").code == "loss"
    call(rig, "input_number.set_value", entity_id="input_number.level", value=60)
    assert do.error(f"{edit} --confirm --plan {one}").code == "loss"
    two = do(edit)["plan"]
    call(rig, "input_boolean.turn_off", entity_id="input_boolean.open")
    done = do.confirm(f"{edit} --plan {two}")
    assert losses(done) == {("countdown", "automation.relock input_number.level")}
    # The edit has dropped it, and a value that moves within the range begins none.
    call(rig, "input_number.set_value", entity_id="input_number.level", value=70)
    until(lambda: not do("undo")["losses"], "the recorder has the values")
    do.undo(done)


def test_a_countdown_that_is_about_to_end_is_waited_for(do, rig):
    call(rig, "input_boolean.turn_on", entity_id="input_boolean.brief")
    done = do.confirm("auto set brief description Tidied")
    assert (value(rig, "counter.brief"), done["losses"]) == ("1", [])


def test_a_run_is_waited_for_or_is_a_loss(do, rig):
    call(rig, "script.turn_on", entity_id="script.later", variables={"seconds": 2})
    do.confirm("script set later description Tidied")
    assert value(rig, "counter.script") == "1"
    call(rig, "script.turn_on", entity_id="script.later", variables={"seconds": 600})
    refused = do.error("script set later description Again --confirm")
    assert losses(refused.fields["preview"]) == {("run_stopped", "script.later")}
    assert value(rig, "script.later") == "on"
    call(rig, "script.turn_off", entity_id="script.later")


def test_somebody_else_s_edit_on_disk_counts_too(do, rig):
    path = rig.config_dir / "configuration.yaml"
    text = path.read_text()
    call(rig, "input_boolean.turn_on", entity_id="input_boolean.open")
    path.write_text(text.replace("alias: Relock", "alias: Relock\n    mode: queued"))
    for line in (
        "auto set brief mode queued --confirm",
        "config reload",
        "svc call automation.reload",
    ):
        assert do.error(line).code == "loss"
    path.write_text(text)
    call(rig, "input_boolean.turn_off", entity_id="input_boolean.open")


def test_an_automation_stays_off_whatever_its_initial_state(do, rig):
    call(rig, "automation.turn_off", entity_id="automation.pinned")
    for line in (
        "auto set pinned description Tidied",
        "ent rename automation.pinned automation.stuck",
    ):
        done = do.confirm(line)
        assert "on" not in (value(rig, "automation.pinned"), value(rig, "automation.stuck"))
        do.undo(done)
        assert value(rig, "automation.pinned") == "off"


def test_a_held_automation_that_is_edited_or_deleted_is_on_afterwards(do, rig):
    edits = "- {run: tpl create -f -, stdin: {name: Spare, state: '1'}}\n- auto "
    for edit in ("set arrive mode queued", "delete arrive"):
        done = do.confirm("change apply -f -", edits + edit)
        assert done["held"] == ["automation.arrive"]
        do.undo(done)
        assert (value(rig, "automation.arrive"), value(rig, "counter.arrive")) == ("on", "0")


def test_options_and_members_from_run_time_survive(do, rig):
    call(
        rig, "input_select.set_options", entity_id="input_select.playlist", options=["Jazz", "Rock"]
    )
    call(rig, "input_select.select_option", entity_id="input_select.playlist", option="Rock")
    call(rig, "group.set", object_id="lamps", add_entities=["input_boolean.phone"])
    becomes(rig, "group.lamps", "on")
    count = value(rig, "counter.edge")
    group = "config patch configuration.yaml --old 'other: {' --new 'other: {name: Other, '"
    for line in ("helper set input_select.mode icon mdi:home", group, "config reload"):
        do.confirm(line)
        playlist, lamps = rig.state("input_select.playlist"), rig.state("group.lamps")
        assert (playlist["state"], playlist["attributes"]["options"]) == ("Rock", ["Jazz", "Rock"])
        assert set(lamps["attributes"]["entity_id"]) == {
            "input_boolean.lamp",
            "input_boolean.phone",
        }
    assert value(rig, "counter.edge") == count


def test_a_value_that_the_new_settings_do_not_allow(do):
    assert losses(do("helper set input_number.heat max 18")) == {
        ("running_state", "input_number.heat")
    }
    assert not do("helper set input_number.heat max 25")["losses"]


def test_a_snapshot_is_a_loss(do, rig):
    assert not do("scene set away icon mdi:car")["losses"]
    call(rig, "scene.create", scene_id="before_movie", snapshot_entities=["input_boolean.lamp"])
    refused = do.error("scene set away icon mdi:car --confirm")
    assert losses(refused.fields["preview"]) == {("snapshot", "scene.before_movie")}
    call(rig, "scene.delete", entity_id="scene.before_movie")


def test_a_triggered_sensor_gets_its_new_name_at_once(do, rig):
    rig.rest("POST", "/api/events/doorbell", {"who": "Ann"})
    becomes(rig, "sensor.last_visitor", "Ann")
    done = do.confirm("tpl set last_visitor name Caller")
    state = rig.state("sensor.last_visitor")
    assert (state["state"], state["attributes"]["friendly_name"]) == ("Ann", "Caller")
    do.undo(done)
    assert rig.state("sensor.last_visitor")["attributes"]["friendly_name"] == "Last visitor"


def test_a_reload_that_would_change_nothing_is_skipped(do, rig):
    near = "{name: Near, unique_id: near,"
    since = rig.state("binary_sensor.near")["last_changed"]
    done = do.confirm(
        f"config patch configuration.yaml --old 'template:' --new 'template:  # {near}'"
    )
    assert (done["held"], rig.state("binary_sensor.near")["last_changed"]) == ([], since)
    do.undo(done)


def test_an_edit_that_changes_a_state_runs_nothing_and_says_what_was_missed(do, rig):
    done = do.confirm("tpl set near state '{{ false }}'")
    undone = do.undo(done)
    assert (value(rig, "binary_sensor.near"), value(rig, "counter.arrive")) == ("on", "0")
    missed = "automation.arrive was held, and missed: binary_sensor.near went from off to on."
    assert undone["warnings"] == [missed]


def test_a_sensor_that_builds_on_itself(do, rig):
    latch = "{{ [this.state | float(0), states('input_number.peak') | float] | max }}"
    made = do.confirm("tpl create -f -", f'name: Peak\nstate: "{latch}"')
    assert not do("tpl create -f -", SENSOR)["losses"]
    for number in (9, 2):
        call(rig, "input_number.set_value", entity_id="input_number.peak", value=number)
    assert losses(do("tpl create -f -", SENSOR)) == {("starts_over", "sensor.peak")}
    do.undo(made)


def test_a_template_block_s_actions_cannot_be_held(do, rig):
    trigger = "{trigger: state, entity_id: binary_sensor.near, from: 'on'}"
    step = "{action: counter.increment, target: {entity_id: counter.ping}}"
    made = add_block(
        do, f"{{triggers: [{trigger}], actions: [{step}], sensor: [{{name: Gone, state: x}}]}}"
    )
    assert [code for code, _ in losses(do("tpl create -f -", SENSOR))] == ["runs_template"]
    assert value(rig, "counter.ping") == "0"
    undo(do, made)
    assert value(rig, "counter.ping") == "1"


def test_a_long_delay_makes_a_long_hold_which_ends_by_itself(do, rig):
    needs_newest_core(rig, "the state that a delayed sensor restores")
    late = "name: Late\ndelay_on: 8\nstate: \"{{ is_state('binary_sensor.near', 'on') }}\""
    made = do.confirm("tpl create -f - --domain binary_sensor", late)
    becomes(rig, "binary_sensor.late", "on")
    trigger = "{trigger: state, entity_id: binary_sensor.late, from: 'off', to: 'on'}"
    step = "{action: counter.increment, target: {entity_id: counter.slow}}"
    watcher = do.confirm(
        "auto create -f -", f"{{alias: Slow, triggers: [{trigger}], actions: [{step}]}}"
    )
    assert losses(do("tpl create -f -", SENSOR)) == {("long_hold", "automation.slow")}
    done = accept(do, "tpl create -f -", SENSOR)
    assert "still_held" in done["warning_codes"]
    assert ("runs_automation", "automation.slow") in losses(do("undo"))
    becomes(rig, "automation.slow", "on")
    time.sleep(0.5)
    assert (value(rig, "binary_sensor.late"), value(rig, "counter.slow")) == ("on", "0")
    for change in (watcher, done, made):
        undo(do, change)


def test_a_home_that_reloads_slowly_needs_consent_for_a_hold(do, rig):
    Journal(rig.config_dir / ".handrail").keep("pace", "seconds", {"template": 12})
    assert losses(do("tpl create -f -", SENSOR)) == {("long_hold", "template")}
    assert not do("helper set input_select.mode icon mdi:cat")["losses"]
    do.undo(accept(do, "tpl create -f -", SENSOR))


def test_a_rename_onto_an_id_with_history(do, rig):
    made = do.confirm("helper create --ui -f -", "input_number: {earlier: {min: 0, max: 9}}")
    do.undo(made)
    rename = "ent rename input_number.peak input_number."
    until(lambda: do(f"{rename}earlier")["losses"], "the recorder has it")
    (loss,) = do.error(f"{rename}earlier --confirm").fields["preview"]["losses"]
    assert "of an earlier input_number.earlier" in loss["message"]
    assert "stays behind under input_number.peak" in loss["message"]
    do.undo(do.confirm(f"{rename}fresh"))


def test_reloading_an_integration_holds_the_watchers_of_its_entities(do, rig):
    trigger = "{trigger: state, entity_id: lock.front_door, to: locked}"
    step = "{action: counter.increment, target: {entity_id: counter.slow}}"
    made = do.confirm(
        "auto create -f -", f"{{alias: Locked, triggers: [{trigger}], actions: [{step}]}}"
    )
    assert do.confirm("integration reload demo")["held"] == ["automation.locked"]
    assert (value(rig, "lock.front_door"), value(rig, "counter.slow")) == ("locked", "0")
    do.undo(made)


def test_a_reload_says_what_needs_a_restart(cli, do, rig):
    assert not do("config reload")["restart_needed"]
    path = rig.config_dir / "configuration.yaml"
    text = path.read_text()
    meter = "utility_meter: {daily: {source: sensor.meter}}\nsensor: {platform: time_date}\n"
    path.write_text(text.replace("counter: {", "counter: {pulled: , ") + meter)
    out = cli("config", "reload").out
    path.write_text(text)
    assert out.startswith("Done in part: Reload all YAML config")
    assert "Restart needed for counter, time_date, utility_meter." in out
