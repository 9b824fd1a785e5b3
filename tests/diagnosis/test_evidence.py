"""Silent faults, which only the history or a close reading of a run shows, on the home `silent`."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from handrail_engine.util.times import epoch
from tests.diagnosis import sequences
from tests.support import needs_newest_core, until

HOME = Path(__file__).with_name("silent")
SEED = int(os.environ.get("HANDRAIL_TEST_SEED", "1"))
STATES = {
    "binary_sensor.hall": ["off", "unavailable", "on"],
    "binary_sensor.steady": ["off", "on", "unavailable", "on"],
    "binary_sensor.stairs": ["on", "off", "on"],
    "switch.boiler": ["off", "on", "unavailable", "on"],
    "switch.socket": ["off", "unavailable", "on"],
    "lock.back": ["locked", "unlocking", "unlocked"],
    "sensor.export": ["40", "-200", "unavailable", "-210"],
    "sensor.unrecorded": ["5"],
    "sensor.cell": ["80", "unavailable", "80"],
    "sensor.button": ["idle", "single", "single"],
    "device_tracker.phone": ["home", "not_home"],
}
ATTRIBUTES = [
    ("sensor.dial", "idle", [{"clicks": 1}, {"clicks": 2}]),
    ("lock.side", "locked", [{"battery": 60}, {"battery": 59}]),
    ("device_tracker.car", "away", [{"latitude": north, "longitude": 5} for north in (51, 50)]),
]
NUMBERS = {"watts": [7, 9], "cellar": [19, 17], "tank": [5, 0], "humidity_limit": [40]}


def call(rig, action, entity_id, **data):
    rig.rest("POST", f"/api/services/{action.replace('.', '/')}", {"entity_id": entity_id, **data})


def put(rig, entity_id, state, attributes=None):
    if state is not None:
        body = {"state": state, "attributes": attributes or {}}
        rig.rest("POST", f"/api/states/{entity_id}", body)
    elif rig.state(entity_id):
        rig.rest("DELETE", f"/api/states/{entity_id}")


def why(cli, target, *options):
    return cli("auto", "why", target, *options, "--json").json


@pytest.fixture(scope="module")
def rig(make_rig):
    files = {p.relative_to(HOME).as_posix(): p.read_text("utf-8") for p in HOME.rglob("*.yaml")}
    rig = make_rig(files | {"generated.yaml": json.dumps([sequences.automation(SEED)])})
    for entity_id, states in STATES.items():
        for state in states:
            put(rig, entity_id, state)
    for entity_id, state, versions in ATTRIBUTES:
        for attributes in versions:
            put(rig, entity_id, state, attributes)
    put(rig, "sensor.damp", "wet", {"device_class": "humidity", "unit_of_measurement": "%"})
    call(rig, "automation.turn_off", "automation.while_down")
    call(rig, "timer.start", "timer.tea")
    call(rig, "timer.cancel", "timer.tea")
    for name, values in NUMBERS.items():
        for value in values:
            call(rig, "input_number.set_value", f"input_number.{name}", value=value)
    for event in ("go", "again"):
        rig.ws("fire_event", event_type=event)
    call(rig, "automation.turn_off", "automation.was_off")
    call(rig, "input_boolean.turn_on", "input_boolean.door")
    call(rig, "automation.turn_on", "automation.was_off")
    call(rig, "automation.trigger", "automation.by_hand")
    call(rig, "input_text.set_value", "input_text.code", value="second-c0de")
    line = {"message": "automation.logs met a snag", "level": "warning"}
    rig.rest("POST", "/api/services/system_log/write", line)
    return rig


def test_our_reading_of_generated_sequences_agrees_with_core(cli, rig):
    began = datetime.now(UTC).isoformat()
    for number, burst in enumerate(sequences.bursts(SEED, 10)):
        if number == 5:
            call(rig, "automation.turn_on", "automation.generated")
        for change in burst:
            put(rig, *change)
        if number == 3:
            call(rig, "automation.turn_off", "automation.generated")
        time.sleep(sequences.PERIOD * 2.5)
    found = why(cli, "generated")
    record = {"start_time": began, "significant_changes_only": False}
    watched = [*sequences.VALUES, "automation.generated"]
    history = rig.ws("history/history_during_period", entity_ids=watched, **record)
    rows = [row for series in history.values() for row in series]
    changes = [row["lu"] for row in rows if "current" not in row["a"] or "lc" not in row]
    removals = [row["lu"] for row in rows if not row["s"]]
    logged = rig.ws("logbook/get_events", start_time=began, entity_ids=["sensor.firings"])
    firings = [tuple(map(float, entry["message"].split())) for entry in logged]
    triggers = sequences.automation(SEED)["triggers"]
    assert len(firings) > 200

    def is_clear(changed, period):
        """A removal has no time in a trigger, and a countdown may race with a change."""
        races = period and any(-0.02 < other - changed - period < 0.28 for other in changes)
        return changed and not races and all(abs(changed - other) > 0.001 for other in removals)

    for index, row in enumerate(found["triggers"]):
        period = triggers[index].get("for", {}).get("seconds", 0)
        ours = [datetime.fromisoformat(fired).timestamp() - period for fired in row["fired"]]
        # The answer gives whole milliseconds.
        ours = [min(changes, key=lambda other, at=at: abs(other - at - 0.0005)) for at in ours]
        cores = sorted(changed for number, changed in firings if number == index)
        assert [at for at in ours if is_clear(at, period)] == pytest.approx(
            [at for at in cores if is_clear(at, period)], abs=0.002, rel=0
        ), (triggers[index], found["unchecked"])


# The automation, whether it is broken, and the code and words of a cause.
CAUSES = [
    ("already_above", False, "not_armed", "was already above 1 (5.0)"),
    ("not_rearmed", False, "not_armed", "has stayed below 20 since it crossed"),
    ("limit_moved", False, "limit_moved", "(50.0 against 40.0) only because the limit moved"),
    ("scaled", False, "not_armed", "still so (90.0)"),
    ("template_true", False, "not_armed", "already true (input_number.watts 5.0)"),
    ("from_blueprint", False, "not_armed", "already true (input_number.watts 5.0)"),
    ("template_cut", False, "countdown_cut", "switch.boiler unavailable"),
    ("lost_motion", True, "came_from_unavailable", "`from: off` does not match unavailable"),
    ("purpose", True, "came_from_unavailable", "switch.turned_on passes over"),
    ("dropout_cuts", True, "countdown_cut", "it went unavailable, and its return to on began none"),
    ("motion_cuts", False, "countdown_cut", "it went on"),
    ("by_way_of", False, "from_mismatch", "from unlocking to unlocked"),
    ("attribute_type", True, None, "the number 2"),
    ("no_position", False, "no_position", "gave no coordinates"),
    ("was_off", False, "while_off", "the automation was off then"),
    ("time_passed", False, "time_passed", "2020-01-01 07:00:00, which had passed"),
    ("returns", True, "no_real_change", "came back from unavailable; it was -200 before"),
    ("touches_limit", False, "at_limit", "was exactly 9"),
    ("battery", True, "no_real_change", "battery from 60 to 59"),
    ("limited", True, None, "trigger_variables"),
    ("number_as_text", True, None, "text"),
    ("text_above_number", True, None, "text"),
    ("variable_type", False, "condition", "`wanted` was the text '7'"),
    ("no_branch", False, "condition", "no option matched"),
    ("set_too_late", True, None, "room"),
    ("callers_trigger", True, None, "trigger"),
    ("field_default", True, "undefined_variable", "`default` only fills in the form"),
    ("second_caller", True, "already_running", "in script.speak: it was already running"),
    ("pushed_aside", True, "cut_off", "in script.fade: "),
    ("cooldown", False, "already_running", "intended"),
    ("echo", True, "waits_for_the_past", "an earlier step had already fired answer"),
    ("already_shut", True, "waits_for_the_past", "input_boolean.shut was already on"),
    ("fallback", False, "timeout", "the run went on"),
    ("endless", True, "waiting", "nothing that it listens to can end it"),
    ("undone", False, "undone", "it went off, by automation.rival"),
    ("lights_up", True, "undone", "it went off, by automation.saves_power"),
    ("tea", False, "timer_cut", "it was cancelled"),
    ("low_on_dropout", True, "no_real_change", "sensor.cell only dropped out"),
    ("no_rounds", False, "no_rounds", "input_boolean.guest was off"),
    ("empty_target", False, "empty_target", "its target came out empty"),
    ("inner_condition", False, "condition", "ended only its own block"),
    ("lacks_feature", True, "error", "climate.ecobee does not support `temperature`"),
    ("by_hand", False, "template_error", "started by hand"),
    ("hourly", False, "time_pattern", "once an hour, at minute 5"),
    ("uneven", False, "time_pattern", "it fits minutes 0, 45"),
    ("just_before_dusk", False, "read_as_seconds", "{minutes: -30}"),
    ("not_cancelled", False, "not_restarted", "restarts only when the conditions pass"),
    ("two_fit", False, "option_passed_over", "input_number.cellar was 17.0"),
    ("unguarded", False, "disabled_condition", "the steps behind it ran"),
    ("hollow", False, "disabled_steps", "all its steps are disabled"),
    ("outer_condition", False, "condition", "ended the whole run"),
    ("first_time", True, None, "`last_triggered` is empty until the first run"),
    ("paired_again", True, "invalid", "A device gets a new id when it is added again"),
    ("noon", True, "invalid", "YAML reads 12:00:00 as a number"),
    ("twice", False, "ran_twice", "two of its triggers"),
    ("rests", True, "switched_itself_off", "`stop_actions: false`"),
    ("at_the_limit", False, "condition", "`above` leaves out the limit itself"),
    ("untraced", False, "condition", "was false: input_number.tank was 0.0"),
]


@pytest.mark.parametrize(("target", "broken", "code", "words"), CAUSES, ids=[c[0] for c in CAUSES])
def test_the_cause_is_named(cli, rig, target, broken, code, words):
    """Without a code, the checks of the config may find it first."""
    if target == "purpose":
        needs_newest_core(rig, "triggers with a purpose")
    if target in ("set_too_late", "callers_trigger", "field_default"):
        needs_newest_core(rig, "template warnings in traces")
    found = why(cli, target)
    messages = [cause["message"] for cause in found["causes"] if code in (None, cause["code"])]
    assert any(words in message for message in messages), found["causes"]
    assert found["broken"] == broken, found["causes"]


# The automation, and words of the answer.
SOUND = [
    ("crosses", "went from 0.0 to 5.0, by user Owner"),
    ("never_crossed", "never crossed, but kept between 5 and 9"),
    ("guarded", "went from off to on"),
    ("wants_returns", "went from unavailable to on"),
    ("follows_battery", "only attributes of lock.side changed"),
    ("arrives", "device_tracker.car is inside zone.work"),
    ("rival", "by automation.undone"),
    ("pulse", "Could not check: whether event go came"),
    ("template_clock", "Could not check: the template's past: it reads the clock"),
    ("unrecorded", "the past of sensor.unrecorded, of which HA has no record"),
    ("pattern", " 03:07:00"),
    ("dusk", "its next time has not come yet"),
    ("at_start", "HA last started at"),
    ("pressed_twice", "the same state is no change"),
    ("meeting", "its next time has not come yet"),
    ("not_recorded", "HA does not record the automation"),
    ("half_past", "once an hour, at minute 30"),
    ("ladder", "ran its option 1, the first that fitted"),
    ("no_need_to_wait", "did not wait, as its template was true already"),
    ("long_delay", "in a delay of 10m"),
    ("logs", "automation.logs met a snag"),
]


@pytest.mark.parametrize(("target", "words"), SOUND, ids=[case[0] for case in SOUND])
def test_a_sound_automation_gets_no_cause(cli, target, words):
    text = cli("auto", "why", target, "--exit-code").out
    assert ": no fault found." in text
    assert "Checked: " in text
    assert words in text


def test_trace_show_says_what_fired_a_run(cli, rig):
    text = cli("trace", "show", "returns").out
    assert "trigger: sensor.export went from unavailable to -210" in text
    assert "no real change: sensor.export only came back" in text
    assert "called, by automation.field_default" in cli("trace", "show", "script.dim").out
    needs_newest_core(rig, "the user behind a run by hand")
    assert "by user Owner, with no trigger" in cli("trace", "show", "by_hand").out


def test_a_trigger_that_says_why_it_did_not_fire(cli, rig):
    needs_newest_core(rig, "traces of triggers that did not fire")
    text = cli("auto", "why", "threshold").out
    assert "did not fire: entity value not numeric" in text
    assert "only on crossing its threshold" in text


def test_a_device_trigger_and_an_edit(cli, rig):
    row = rig.ws("config/entity_registry/get", entity_id="light.bed_light")
    trigger = {"trigger": "device", "domain": "light", "type": "turned_on", "for": {"minutes": 9}}
    trigger |= {"device_id": row["device_id"], "entity_id": row["id"]}
    config = {"id": "bed", "alias": "bed", "triggers": [trigger], "actions": []}

    def load(*automations):
        (rig.config_dir / "generated.yaml").write_text(json.dumps(automations))
        rig.rest("POST", "/api/services/automation/reload", {})

    newcomer = {"id": "newcomer", "alias": "newcomer", "actions": []}
    newcomer["triggers"] = [
        {"trigger": "state", "entity_id": "binary_sensor.hall", "from": "off", "to": "on"}
    ]
    load(sequences.automation(SEED), config, newcomer)
    assert not why(cli, "newcomer")["broken"], "what came before it is not its loss"
    call(rig, "light.turn_on", "light.bed_light")
    assert "its `for` countdown runs until" in cli("auto", "why", "bed").out
    load(sequences.automation(SEED), config | {"description": "edited"})
    (cause,) = why(cli, "bed")["causes"]
    assert "light.bed_light went from off to on" in cause["message"]
    assert "it was reloaded, and HA does not take a countdown up again" in cause["message"]


def test_a_run_that_it_started_itself_and_one_by_hand(cli, rig):
    call(rig, "input_boolean.turn_on", "input_boolean.loop")
    assert "so it triggers itself" in cli("auto", "why", "itself").out
    call(rig, "automation.trigger", "automation.itself")
    assert "which skips its conditions" in cli("auto", "why", "itself").out


def test_a_password_stays_hidden(cli):
    for line in ("auto why password --json", "trace show password"):
        text = cli(*line.split()).out
        assert "input_text.code" in text
        assert "c0de" not in text


def test_one_moment(cli, rig):
    first, _, *_ = sorted(
        run["timestamp"]["start"]
        for run in rig.ws("trace/list", domain="automation", item_id="returns")
    )
    found = why(cli, "returns", "--at", first)
    assert (epoch(found["run"]["time"]), found["broken"]) == (epoch(first), False)
    opened = rig.state("input_boolean.door")["last_changed"]
    (note,) = why(cli, "untraced_run", "--at", opened)["notes"]
    assert "started by state of input_boolean.door; it changed input_boolean.chime" in note
    assert why(cli, "untraced", "--at", opened)["causes"][0]["code"] == "condition"
    assert "Neither HA's traces nor" in cli("script", "why", "dim", "--at", "2d").out
    long_ago = cli("auto", "why", "crosses", "--at", "30d").out
    assert "what happened cannot be told" in long_ago
    assert "against the history" not in long_ago
    assert why(cli, "crosses", "--at", "06:00")["at"].endswith("T06:00:00.000+05:30")
    assert "not a time of day" in cli("auto", "why", "crosses", "--at", "25:00", check=False).err


def test_asking_logs_nothing(cli, rig):
    needs_newest_core(rig, "quiet template errors")
    before = rig.ws("system_log/list")
    why(cli, "generated")
    assert rig.ws("system_log/list") == before


def test_what_a_dead_device_a_reload_and_a_restart_cost(cli, rig):
    until(lambda: why(cli, "no_effect")["causes"], "the switch has had its time")
    assert "switch.deaf was off and not on" in why(cli, "no_effect")["causes"][0]["message"]
    rig.rest("POST", "/api/services/template/reload", {})
    reloaded = until(lambda: why(cli, "on_reload")["causes"], "the switch is back")[0]
    assert "came back from unavailable after a reload" in reloaded["message"]
    call(rig, "timer.start", "timer.tea")
    call(rig, "automation.turn_on", "automation.while_down")
    rig.stop_core()
    down = datetime.now(UTC) + timedelta(seconds=2.5)
    until(lambda: datetime.now(UTC) > down + timedelta(seconds=1), "some moments are missed")
    rig.start_core()
    missed = why(cli, "while_down", "--at", down.isoformat())["causes"][0]
    assert "HA was down then until HA restarted" in missed["message"]
    assert "`restore: true`" in why(cli, "tea")["causes"][0]["message"]
    cut = why(cli, "long_delay")["causes"][0]
    assert "cut off in a delay of 10m" in cut["message"]
    assert "HA stopped" in cut["message"]
    (lost,) = why(cli, "left_open")["causes"]
    assert "HA restarted, and HA does not take a countdown up again" in lost["message"]
    assert why(cli, "at_start")["ok"]
