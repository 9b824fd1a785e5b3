"""`handrail test`: what passes, and what each kind of failure says."""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from handrail_engine.errors import HandrailError
from handrail_engine.twin.scenarios import read_scenarios

PASSING = Path(__file__).with_name("passing.yaml")
DARK = "given: {binary_sensor.hall: off, sensor.lux: 4}"
MOTION = "{set: {binary_sensor.hall: on}}"
# Each scenario, with the step at which it fails and what is then said.
FAILING = {
    f"given: {{binary_sensor.hall: off, sensor.lux: 40}}, steps: [{MOTION}, expect: {{action: light.turn_on, entity_id: light.hall}}]": (2, "Hall on (automations.yaml:1) was stopped: the condition binary_sensor.dark on was false (it was off)"),
    f"{DARK}, steps: [expect: light.turn_off]": (1, "Hall off (automations.yaml:11) was not triggered; it waits for binary_sensor.hall to off, for 00:02:00"),
    f"{DARK}, steps: [{MOTION}, expect: {{action: light.turn_on, brightness_pct: 50}}]": (2, 'called light.turn_on light.hall {"brightness_pct":40}'),
    f"{DARK}, steps: [{MOTION}, expect_no: {{action: light.turn_on, entity_id: light.hall}}]": (2, "Hall on (automations.yaml:1), triggered by state of binary_sensor.hall"),
    f"{DARK}, steps: [{MOTION}, expect_state: {{light.hall: on}}]": (2, "does not compute this entity"),
    "steps: [expect_state: {timer.hall: active}]": (1, "timer.hall is idle, not active"),
    "steps: [event: alarm, expect_no: siren.turn_on]": (2, "Siren (automations.yaml:36) does not load"),
    "steps: [event: divide, expect_no: fan.set_percentage]": (2, "division by zero"),
    "steps: [call: script.forecast, expect: {action: notify.phone}]": (2, "give it a `respond` step"),
    "steps: [set: {input_number.limit: 500}, expect_no: a.b]": (1, "input_number.limit cannot be '500'"),
    "at: 2027-05-01 10:00, steps: [at: 2027-04-01 10:00, expect_no: a.b]": (1, "has passed"),
    "steps: [event: let_in, expect_no: lock.unlock]": (2, "lock.unlock lock.door"),
    "steps: [wait: 1d, expect_no: climate.turn_on]": (2, "depends on !secret wake"),
    "steps: [webhook: {id: poll, method: GET}, expect_no: vacuum.start]": (2, "unknown entity sensor.outside"),
    "given: {sensor.outside: 1}, steps: [webhook: {id: poll, method: GET}, expect_no: vacuum.start]": (2, "vacuum.start vacuum.hall"),
    "given: {automation.desk: off, binary_sensor.desk: off}, steps: [set: {binary_sensor.desk: on}, expect: light.turn_on]": (2, "Desk (automations.yaml:33) is turned off"),
    "steps: [set: {binary_sensor.hal: on}, expect: light.turn_on]": (2, "Nothing in the config names binary_sensor.hal."),
    "steps: [event: slip, expect: timer.pause]": (2, "duraton"),
}  # fmt: skip


def test_scenarios_that_pass(offline):
    report = offline("test", PASSING, "--json", check=False).json
    assert [item for item in report["items"] if not item["passed"]] == []
    assert report["passed"] == 9
    (warning,) = report["warnings"]
    assert "Siren (automations.yaml:36) does not load" in warning


def test_each_failure_says_why(offline, tmp_path):
    text = "".join(f"- {{{scenario}}}\n" for scenario in FAILING)
    junit = tmp_path / "report.xml"
    done = offline("test", "-f", "-", "--json", "--junit", junit, stdin=text, check=False)
    assert done.code == 1
    for item, (step, said) in zip(done.json["items"], FAILING.values(), strict=True):
        assert (item["passed"], item["step"]) == (False, step), item
        assert said in " ".join([item["message"], *item["causes"], *item["warnings"]])
    assert len(ET.parse(junit).findall(".//testcase/failure")) == len(FAILING)
    for secret in ("swordfish", "plain-text-77"):
        assert secret not in done.out + junit.read_text()


def test_a_live_home_brings_its_registries_and_actions(make_rig, cli, twin_env):
    rig = make_rig(
        {
            "configuration.yaml": """
input_boolean: {lamp: , motion: }
automation:
  - id: room
    triggers: [{trigger: state, entity_id: input_boolean.motion, to: "on"}]
    actions: [{action: input_boolean.turn_on, target: {area_id: den}}, {action: notify.gone}]
"""
        }
    )
    rig.ws("config/area_registry/create", name="Den")
    rig.ws("config/entity_registry/update", entity_id="input_boolean.lamp", area_id="den")
    rig.restart_core()  # which saves the registries
    text = """
steps:
  - set: {input_boolean.motion: on}
  - expect_state: {input_boolean.lamp: on}
  - expect: [{action: input_boolean.turn_on, entity_id: input_boolean.lamp}, notify.gone]
"""
    done = cli("test", "-f", "-", rig=rig, env=twin_env, stdin=text, check=False)
    assert done.code == 1
    assert "step 3): notify.gone was not called" in done.out
    assert "Action notify.gone not found" in done.out
    assert rig.state("input_boolean.lamp")["state"] == "off"
    assert "turned off in the home" not in done.out + done.err
    rig.rest("POST", "/api/services/automation/turn_off", {"entity_id": "all"})
    text = "steps: [set: {input_boolean.motion: on}, expect: input_boolean.turn_on]"
    done = cli("test", "-f", "-", rig=rig, env=twin_env, stdin=text)
    assert "turned off in the home" in done.out + done.err


def test_a_secret_casts_doubt_only_on_what_it_may_decide(offline):
    (offline.home / "automations.yaml").write_text("""
- triggers: [{trigger: time, at: !secret wake}]
  actions: [{action: notify.phone, data: {message: wake}}]
- triggers: [{trigger: event, event_type: dusk}]
  conditions: [{condition: numeric_state, entity_id: sensor.lux, below: !secret limit}]
  actions: [{action: notify.phone, data: {message: "{{ 'dark' }}"}}]
- triggers: [{trigger: event, event_type: knock}]
  actions: [{action: notify.phone, data: {message: door}}]
""")
    passes = {
        "[event: knock, expect: {action: notify.phone, message: door}]": True,
        "[wait: 1d, expect_no: {action: notify.phone, message: door}]": True,
        "[wait: 1h, expect_no: {action: notify.phone, message: wake}]": False,
        "[wait: 1d, expect: {action: notify.phone, message: wake}]": False,
        "[event: dusk, expect_no: {action: notify.phone, message: dark}]": False,
    }
    text = "".join(f"- {{given: {{sensor.lux: 5}}, steps: {steps}}}\n" for steps in passes)
    items = offline("test", "-f", "-", "--json", stdin=text, check=False).json["items"]
    assert [item["passed"] for item in items] == list(passes.values())
    assert all("cannot tell" in item["message"] for item in items if not item["passed"])


def test_a_secret_behind_an_entity_casts_doubt_until_it_is_given(offline):
    (offline.home / "configuration.yaml").write_text("""
binary_sensor: [{platform: threshold, name: Dim, entity_id: sensor.lux, lower: !secret limit}]
template:
  - binary_sensor: [{name: Dark, state: "{{ states.binary_sensor.dim.state == 'on' }}"}]
automation:
  - triggers: [{trigger: state, entity_id: binary_sensor.dark, to: "on"}]
    actions: [{action: light.turn_on, entity_id: light.hall}]
""")
    text = "given: {sensor.lux: 50}\nsteps: [set: {sensor.lux: 10}, expect_no: light.turn_on]"
    assert "depends on !secret limit" in offline("test", "-f", "-", stdin=text, check=False).out
    text = "secrets: {limit: 30}\n" + text.replace("expect_no", "expect")
    assert "1 passed" in offline("test", "-f", "-", stdin=text).out


def test_a_secret_behind_a_zone_a_group_a_block_or_a_built_id_casts_doubt(offline):
    (offline.home / "configuration.yaml").write_text("""
zone: [{name: Work, latitude: !secret north, longitude: 4, radius: 50}]
group: {doors: {entities: [!secret door]}}
input_number: {limit_hall: {min: 0, max: 9, initial: !secret limit}}
template:
  - triggers: [{trigger: time, at: !secret wake}]
    sensor: [{name: Woken, state: "{{ now() }}"}]
automation:
  - triggers: [{trigger: zone, entity_id: person.a, zone: zone.work, event: enter}]
    actions: [{action: notify.north}]
  - triggers: [{trigger: state, entity_id: group.doors}]
    actions: [{action: notify.door}]
  - triggers: [{trigger: state, entity_id: sensor.woken}]
    actions: [{action: notify.wake}]
  - triggers: [{trigger: template, value_template: "{{ states('input_number.limit_' ~ 'hall') == '7.0' }}"}]
    actions: [{action: notify.limit}]
""")
    names = ["north", "door", "wake", "limit"]
    text = "".join(f"- steps: [wait: 1s, expect_no: notify.{name}]\n" for name in names)
    items = offline("test", "-f", "-", "--json", stdin=text, check=False).json["items"]
    for name, item in zip(names, items, strict=True):
        assert f"depends on !secret {name}" in str(item)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds no scenario"),
        ("steps: [wait: 5s]", "expects nothing"),
        ("step: []", "has no `step`"),
        ("steps: [expct: a.b]", "scenario 1: step 1: a step has no `expct`"),
        ("steps: [{wait: 5s, expect: a.b}]", "a step has one key"),
        ("steps: [wait: 5, expect: a.b]", "not a length of time"),
        ("steps: [wait: 2y, expect: a.b]", "400 days at most"),
        ("steps: [at: noon, expect: a.b]", "is not a time"),
        ("steps: [set: {hall: on}, expect: a.b]", "not an entity id"),
        ("steps: [expect: {entity_id: light.a}]", "needs `action`"),
        ("steps: [expect_no: {action: a.b, entity: a.c}]", "has no `entity`"),
        ("steps: [expect: []]", "needs an action"),
        ("given: {light.a: {attributes: {}}}\nsteps: [expect: a.b]", "needs `state`"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(HandrailError) as refusal:
        read_scenarios({"a.yaml": text})
    assert said in refusal.value.message


def test_a_file_as_people_save_it_reads_as_a_clean_one():
    clean = "at: '07:30:00'\ngiven: {sensor.code: '0123', light.a: 'on'}\nsteps: [wait: 90s, expect: a.b]"
    typed = "at: 7:30\r\n\r\ngiven: {Sensor.Code: 0123, light.a: on}\r\nsteps: [wait: 00:01:30, expect: {service: A.B}]"
    assert read_scenarios({"a": typed}) == read_scenarios({"a": clean})
