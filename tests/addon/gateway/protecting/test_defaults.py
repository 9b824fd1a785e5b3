"""What opens a home is protected whatever a wide `allow` says, and the rest is left alone."""

import json
import time
from types import SimpleNamespace

import pytest

from handrail_addon.gateway.wording import details
from handrail_engine.changes.effects.hold import DUTY, Hold
from handrail_engine.home import STATE_FOLDER
from handrail_engine.journal.store import Journal
from tests.support import until

WIDE = "rules:\n- allow: {action: '*'}\n- allow: {kind: [config, registry, system, render]}\n"
LIGHTS = "{default: deny, rules: [allow: {domain: light}]}"
HOUSE = "entity_id=alarm_control_panel.house"


def on(action, entity, values=""):
    return f"svc call {action} entity_id={entity} {values}"


def scene(entity, state):
    return f"""svc call scene.apply -d '{{"entities": {{"{entity}": {state}}}}}'"""


PROTECTED = [
    (on("alarm_control_panel.alarm_disarm", "alarm_control_panel.house"), "deny", "alarms"),
    (scene("alarm_control_panel.house", '"disarmed"'), "deny", "alarms"),
    (on("input_select.select_option", "input_select.panel_mode", "option=off"), "deny", "alarms"),
    (on("light.turn_on", "light.night_lights", "brightness_pct=0"), "deny", "locks"),
    (on("light.turn_on", "light.night_lights", "brightness_step=-255"), "deny", "locks"),
    (on("homeassistant.toggle", "light.night_lights"), "deny", "locks"),
    (on("light.turn_on", "light.unnamed"), "deny", "locks"),
    (on("light.turn_on", "light.door_relay"), "deny", "locks"),
    (on("input_boolean.turn_on", "input_boolean.shed_relay"), "deny", "locks"),
    (on("input_boolean.turn_on", "input_boolean.cellar_relay"), "deny", "locks"),
    ("svc call shell_command.buzz_in", "deny", "locks"),
    (on("cover.open_cover", "cover.garage"), "ask", "doors"),
    (on("cover.toggle", "cover.garage"), "ask", "doors"),
    (on("cover.open_cover", "all"), "ask", "doors"),
    (on("scene.turn_on", "scene.ajar"), "ask", "doors"),
    (on("input_boolean.turn_on", "input_boolean.garage_relay"), "ask", "doors"),
    (on("input_boolean.turn_on", "input_boolean.gate_open"), "ask", "doors"),
    # It is closed, so the pulse that closes it would open it.
    (on("cover.close_cover", "cover.gate"), "ask", "doors"),
    ("tpl set garage device_class blind", "ask", "doors"),
    (on("valve.close_valve", "valve.front_garden"), "ask", "valves"),
    (on("siren.turn_off", "siren.siren"), "ask", "sirens"),
    (on("siren.turn_on", "siren.siren_with_all_features", "volume_level=0"), "ask", "sirens"),
    (on("automation.turn_off", "automation.close_late"), "ask", "safeguards"),
    (on("homeassistant.toggle", "automation.tell"), "ask", "safeguards"),
    (scene("automation.close_late", '"off"'), "ask", "safeguards"),
    (on("input_boolean.turn_off", "input_boolean.auto_close"), "ask", "safeguards"),
    (on("timer.cancel", "timer.garage"), "ask", "safeguards"),
    (on("input_text.set_value", "input_text.chore", "value=script.later"), "ask", "safeguards"),
    ("auto delete close_late", "ask", "safeguards"),
    ("auto set close_late conditions.0.state \"'off'\"", "ask", "safeguards"),
    ("script set shut_garage sequence.0.target.entity_id cover.hall_window", "ask", "safeguards"),
    ("scene delete shut", "ask", "safeguards"),
    ("tpl set late state \"'off'\"", "ask", "safeguards"),
    ("helper delete input_boolean.auto_close", "ask", "safeguards"),
    ("ent disable automation.close_late", "ask", "safeguards"),
    ("ent disable binary_sensor.late", "ask", "safeguards"),
    ("ent disable cover.garage", "ask", "safeguards"),
]
ORDINARY = [
    on("light.turn_on", "light.plain", "brightness=0"),
    on("light.toggle", "light.desk"),
    on("light.turn_on", "light.night_lights", "brightness_pct=1"),
    on("light.turn_off", "light.hall"),
    on("cover.close_cover", "cover.garage"),
    on("cover.set_cover_position", "cover.hall_window", "position=80"),
    on("scene.turn_on", "scene.shut"),
    on("script.turn_on", "script.shut_garage"),
    on("input_boolean.turn_on", "input_boolean.night"),
    on("alarm_control_panel.alarm_arm_away", "alarm_control_panel.house"),
    on("alarm_control_panel.alarm_arm_away", "alarm_control_panel.barn"),
    on("automation.turn_off", "automation.reading"),
    on("automation.turn_off", "automation.up"),
    "auto delete reading",
    "ent set-name automation.close_late Bedtime",
    "restart",
]


@pytest.mark.parametrize(("line", "decision", "key"), PROTECTED)
def test_a_wide_allow_does_not_reach_what_is_protected(verdict, line, decision, key):
    decided, reasons = verdict(line, WIDE)
    assert (decided, f"(protect: {key})" in reasons) == (decision, True), reasons


@pytest.mark.parametrize("line", ORDINARY)
def test_the_rest_is_left_to_the_rules(verdict, line):
    assert verdict(line, WIDE) == ("allow", "")


def test_each_protection_is_a_key(verdict):
    line = on("light.turn_on", "light.hall")
    assert verdict(line, f"protect: {{alarms: ask}}\n{WIDE}")[0] == "ask"
    assert verdict(line, f"protect: {{alarms: rules, doors: deny}}\n{WIDE}")[0] == "deny"
    keys = "alarms: rules, doors: rules, safeguards: rules"
    assert verdict(line, f"protect: {{{keys}}}\n{WIDE}") == ("allow", "")


def test_a_default_that_asks_opens_nothing_that_a_stored_policy_denied(verdict):
    assert verdict(on("cover.open_cover", "cover.garage"), LIGHTS)[0] == "deny"
    asking = "{default: deny, protect: {locks: ask}}"
    assert verdict(on("lock.unlock", "lock.front_door"), asking)[0] == "ask"


def test_a_light_neither_disarms_the_alarm_nor_opens_the_garage(rig, agent, policy, verdict, do):
    policy(LIGHTS)
    do("alarm_control_panel.alarm_arm_away", "alarm_control_panel.house")
    assert agent(on("light.turn_on", "light.hall"), check=False).error["code"] == "denied"
    assert agent.json(on("light.turn_on", "light.plain"))["status"] == "done"
    assert rig.state("light.plain")["state"] == "on"
    assert rig.state("alarm_control_panel.house")["state"] == "armed_away"
    assert rig.state("cover.garage")["state"] == "closed"
    assert verdict(f"svc call alarm_control_panel.alarm_arm_home {HOUSE}", WIDE)[0] == "ask"
    do("alarm_control_panel.alarm_trigger", "alarm_control_panel.house")
    assert "sirens" in verdict(f"svc call alarm_control_panel.alarm_arm_away {HOUSE}", WIDE)[1]
    do("alarm_control_panel.alarm_disarm", "alarm_control_panel.house")


def test_a_door_is_the_first_that_a_guardian_reads_of(admin, agent, policy):
    policy("default: ask")
    lamps = dict.fromkeys(["light.plain", "light.bed_light", "light.ceiling_lights"], "on")
    states = json.dumps({"entities": lamps | {"cover.garage": "open"}})
    preview = agent.json("svc call scene.apply --dry-run -d", states)
    request = agent.ask("svc call scene.apply -d", states)
    (row,) = (row for row in admin.json("gateway pending")["items"] if row["id"] == request)
    admin("gateway deny", request)
    for text in (row["because"], preview["notes"][-1]):
        assert "(cover.garage) (protect: doors)" in text
    assert "BEFORE YOU DECIDE:\n- It can set Garage (cover.garage) to open." in details(row, most=1)


def test_a_gate_that_is_open_may_be_pulsed_shut(verdict, do):
    do("input_boolean.turn_on", "input_boolean.gate_open")
    assert verdict(on("cover.close_cover", "cover.gate"), WIDE) == ("allow", "")
    assert verdict(on("input_boolean.toggle", "input_boolean.gate_pulse"), WIDE)[0] == "ask"
    do("input_boolean.turn_off", "input_boolean.gate_open")


@pytest.mark.parametrize(
    ("rule", "line", "decision"),
    [
        ("entity: cover.garage", on("input_boolean.turn_on", "input_boolean.garage_relay"), "deny"),
        ("entity: switch.fountain", on("input_boolean.toggle", "input_boolean.pump"), "deny"),
        ("entity: switch.fountain", "helper delete input_boolean.pump", "deny"),
        ("action: switch.turn_on", on("input_boolean.turn_on", "input_boolean.pump"), "deny"),
        ("action: switch.turn_on", on("input_boolean.turn_off", "input_boolean.pump"), "allow"),
        ("domain: climate", on("input_boolean.turn_on", "input_boolean.heater"), "deny"),
        ("entity: input_boolean.heater", on("climate.turn_on", "climate.stove"), "deny"),
        (
            "entity: input_boolean.heater",
            on("input_number.set_value", "input_number.warmth", "value=1"),
            "deny",
        ),
        ("domain: [script, scene, automation, sensor]", on("light.toggle", "light.desk"), "allow"),
        ("action: light.turn_off", on("light.turn_on", "light.plain", "brightness=0"), "deny"),
        ("action: light.turn_off", on("light.turn_on", "light.plain", "brightness=9"), "allow"),
        ("action: light.turn_off", on("homeassistant.toggle", "light.plain"), "deny"),
        ("action: light.turn_off", on("scene.turn_on", "scene.dark"), "deny"),
        ("action: light.turn_on", on("scene.turn_on", "scene.dark"), "allow"),
        (
            "action: fan.turn_off",
            on("fan.set_percentage", "fan.ceiling_fan", "percentage=0"),
            "deny",
        ),
        (
            "action: cover.open_cover",
            on("cover.set_cover_position", "cover.hall_window", "position=80"),
            "deny",
        ),
    ],
)
def test_a_deny_holds_for_what_an_entity_works_by_and_an_action_amounts_to(
    verdict, rule, line, decision
):
    assert verdict(line, f"{WIDE}- deny: {{{rule}}}")[0] == decision


@pytest.mark.parametrize("automation", ["any_light", "any_call", "by_variable"])
def test_a_trigger_need_not_name_what_fires_it(rig, verdict, do, automation):
    do("light.turn_off", "light.desk")
    do("automation.turn_on", f"automation.{automation}")
    decided = verdict(on("light.turn_on", "light.desk"), WIDE)[0]
    unrelated = verdict(on("switch.turn_on", "switch.fountain"), WIDE)[0]
    do("light.turn_on", "light.desk")
    until(lambda: rig.state("lock.front_door")["state"] != "locked", "it really unlocks")
    do("automation.turn_off", f"automation.{automation}")
    do("lock.lock", "lock.front_door")
    assert (decided, unrelated) == ("deny", "allow")


def test_an_automation_that_a_reload_holds_counts_as_on(rig, verdict):
    home = SimpleNamespace(journal=Journal(rig.config_dir / STATE_FOLDER))
    hold = Hold("a change", [["automation.any_call"]], until=time.time() + 600)
    hold.save(home)
    decided = verdict(on("light.turn_on", "light.desk"), WIDE)[0]
    home.journal.drop(DUTY, hold.id)
    assert (decided, verdict(on("light.turn_on", "light.desk"), WIDE)[0]) == ("deny", "allow")


def test_the_entities_of_a_device_count_as_its_door(rig, admin, verdict):
    device = rig.ws("config/entity_registry/get", entity_id="cover.garage_door")["device_id"]
    button = {"name": "Pulse", "press": [{"delay": 0}], "device_id": device}
    made = admin.json("tpl create --ui --domain button -f - --confirm", stdin=json.dumps(button))
    decided, reasons = verdict(on("button.press", made["entries"][0]["entity_id"]), WIDE)
    admin("undo --confirm")
    assert (decided, "(protect: doors)" in reasons) == ("ask", True)


def test_a_restart_fires_the_start_triggers(verdict, do):
    do("automation.turn_on", "automation.on_start")
    decided = verdict("restart", WIDE)[0]
    do("automation.turn_off", "automation.on_start")
    assert decided == "deny"


def test_to_allow_a_light_by_name_vouches_for_no_automation(verdict, do):
    do("automation.turn_on", "automation.tidy")
    decisions = [
        verdict(on("light.toggle", "light.desk"), f"rules: [allow: {{entity: [{names}]}}]")[0]
        for names in ("light.desk", "light.desk, automation.tidy")
    ]
    do("automation.turn_off", "automation.tidy")
    assert decisions == ["ask", "allow"]


def test_a_run_that_waits_is_judged_while_it_waits(verdict, do):
    do("script.turn_on", "script.wait_for_desk")
    decided = verdict(on("light.toggle", "light.desk"), WIDE)[0]
    do("script.turn_off", "script.wait_for_desk")
    assert (decided, verdict(on("light.toggle", "light.desk"), WIDE)[0]) == ("deny", "allow")


def test_a_loss_is_denied_by_what_it_sets_off_or_else_waits(rig, admin, agent, policy, do):
    policy(WIDE)
    create, sensor = "tpl create -f - --confirm", "{name: Answer, state: '42'}"
    do("script.turn_on", "script.wait_for_late")
    denied = agent(f"--no-wait {create}", stdin=sensor, check=False)
    do("script.turn_off", "script.wait_for_late")
    assert (denied.error["code"], "lock.front_door" in denied.error["message"]) == ("denied", True)

    do("script.turn_on", "script.wait_to_read")
    named = agent.json("tpl create -f -", stdin=sensor)["plan"]
    admin("gateway deny", agent.ask(create, "--plan", named, stdin=sensor))
    request = agent.ask(create, stdin=sensor)
    assert "loss: script.wait_to_read is waiting" in admin("gateway show", request).out
    assert rig.state("sensor.answer") is None
    admin("gateway approve", request)
    assert rig.state("sensor.answer")["state"] == "42"
    do("script.turn_off", "script.wait_to_read")

    assert agent.json("undo --confirm")["status"] == "done"
    assert rig.state("sensor.answer") is None
