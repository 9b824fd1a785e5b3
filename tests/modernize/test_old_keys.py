"""Old keys become new ones where they are syntax, and Home Assistant reads the same as before."""

import random
import re
import shutil

import pytest

from tests.engine.splice.test_homes import COUNTS, HOMES
from tests.modernize.converting import modernize, validated, write

MAIN = "configuration.yaml"
# `<old|new>` is a key that changes.
RESPELLED = """\
automation:
  - alias: A  # service: stays
    <trigger|triggers>:
      - <platform|trigger>: event
        event_type: call_service
        event_data: {service: turn_on, platform: x}
      - triggers: [{"<platform|trigger>": sun, event: sunset}]
    <condition|conditions>: {condition: template, value_template: "{{ trigger.platform }}"}
    variables: {service: a.b, action: {service: a.b}}
    <action|actions>:
      - &call
        <service|action>: notify.me
        <data_template|data>:
          service: a.b
          data_template: {platform: ios, actions: [{service: a.b}]}
      - {<<: *call, <service|action>: notify.you}
      - <service_template|action>: "{{ service }}"
      - event: x
        <event_data_template|event_data>: {service: a.b}
      - repeat:
          for_each: [{service: a.b}]
          sequence: {'<service|action>': a.b}
      - choose:
          conditions: []
          sequence: [{wait_for_trigger: {<platform|trigger>: sun, event: sunset}}]
        default: [*call]
      - parallel: [[{<service|action>: a.b}], {sequence: [{<service|action>: a.b}]}]
      - {if: [], then: {<service|action>: a.b}, else: {variables: {service: a.b}}}
      - {device_id: x, domain: y, service: z}
script:
  service:
    fields: {service: {default: {service: a.b}}}
    sequence: {<service|action>: a.b}
intent_script:
  Go: {action: {<service|action>: a.b}}
template:
  - <trigger|triggers>: {<platform|trigger>: sun, event: sunset}
    weather: {<condition_template|condition>: sunny, attributes: {a_template: 1}}
  - button: {press: {<service|action>: a.b}, attributes: {service: a.b}}
sensor: [{platform: rest, service: a.b}]
"""
BLUEPRINT = """\
blueprint: {name: B, domain: automation, input: {when: , what: , both: , words: }}
variables: {both: !input both, words: !input words}
trigger: !input when
action: [{sequence: !input what}, {sequence: !input both}, {service: a.b}]
"""


def version(text, index):
    return re.sub(r"<(\w+)\|(\w+)>", rf"\{index}", text)


def reasons(outcome):
    return [(left.line, left.what, left.reason.split(";")[0]) for left in outcome.left]


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_letters_of_old_keys_change(tmp_path, bom, newline):
    text = bom + RESPELLED.replace("\n", newline)
    write(tmp_path, {MAIN: version(text, 1)})
    assert modernize(tmp_path).left == []
    assert (tmp_path / MAIN).read_bytes() == version(text, 2).encode()


def test_a_removed_field_goes_and_its_comment_stays(tmp_path):
    write(tmp_path, {MAIN: "automation:\n  - alias: A\n    hide_entity: true  # why\n    id: a\n"})
    modernize(tmp_path)
    assert (tmp_path / MAIN).read_text() == "automation:\n  - alias: A\n    # why\n    id: a\n"


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("[{action: a.b, data: {a: 1}, data_template: {b: 2}}]", "`data` is there too"),
        ("[{service: a.b, action: a.c}]", "`action` is there too"),
        ("[{service: a.b, service_template: a.c}]", "it has both"),
        ("[&step {service: a.b}, {event: e, event_data: *step}]", "anchor"),
        ("[{variables: &base {service: a.b}}, {<<: *base, service: a.c}]", "anchor"),
        ("[&step {service: a.b}, {event: e, event_data: {<<: *step, service: x}}]", "anchor"),
        ("[!include step.yaml, {variables: !include step.yaml}]", "include"),
    ],
)
def test_what_would_change_its_meaning_is_left_and_named(tmp_path, steps, reason):
    write(tmp_path, {MAIN: f"script:\n  s:\n    sequence: {steps}\n", "step.yaml": "service: a.b"})
    outcome = modernize(tmp_path)
    assert outcome.files == {}
    assert outcome.left
    assert all(reason in left.reason for left in outcome.left)


@pytest.mark.parametrize("is_imported", [False, True])
def test_an_input_is_syntax_if_its_blueprint_uses_it_as_that_alone(tmp_path, is_imported):
    text = """\
automation:
  - use_blueprint:
      path: b.yaml
      input:
        when: [{<platform|trigger>: sun, event: sunset}]
        what: [{<service|action>: a.b}]
        both: [{service: a.b}]
        words: [{service: a.b}]
"""
    name = "blueprints/automation/b.yaml"
    blueprint = BLUEPRINT.replace("name: B", "name: B, source_url: x") if is_imported else BLUEPRINT
    write(tmp_path, {MAIN: version(text, 1), name: blueprint})
    outcome = modernize(tmp_path)
    assert (tmp_path / MAIN).read_text() == version(text, 2)
    assert (7, "`service`", "its blueprint also reads `both` as data") in reasons(outcome)
    assert (name in outcome.files) != is_imported
    assert (name in {left.file for left in outcome.left}) == is_imported


def test_one_entry_or_one_file_can_be_named(cli, tmp_path):
    script = "{0}:\n  sequence: [{{service: a.b}}]\n"
    files = {MAIN: "script: !include_dir_merge_named s\n", "s/c.yaml": script.format("three")}
    write(tmp_path, files | {"s/a.yaml": script.format("one") + script.format("two")})

    def run(target, **options):
        line = ("config", "modernize", target, "--config-dir", tmp_path, "--confirm", "--json")
        return cli(*line, rig=False, **options)

    run("two")
    run("s/c.yaml")
    texts = [(tmp_path / name).read_text() for name in ("s/a.yaml", "s/c.yaml")]
    new = script.replace("service", "action")
    assert texts == [script.format("one") + new.format("two"), new.format("three")]
    assert run("four", check=False).error["code"] == "not_found"


class RandomHome:
    """Automations in flow style, whose steps and data share keys and anchors."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        self.calls = []

    def call(self):
        if self.calls and self.pick([0, 0, 1]):
            base = self.pick(self.calls)
            return self.pick([f"*{base}", f"{{<<: *{base}, alias: x}}", f"{{<<: *{base}, service: c.d}}"])  # fmt: skip
        name = self.pick(["service", "service", "action", "service_template"])
        data = self.pick(["data", "data_template"])
        text = f"{{{name}: a.b, {data}: {self.data()}}}"
        self.calls.append(f"a{len(self.calls)}")
        return f"&{self.calls[-1]} {text}"

    def data(self):
        borrowed = [f"*{self.pick(self.calls)}"] if self.calls else []
        return self.pick(["{service: a.b}", "{platform: x, trigger: y}", "{data_template: {}}", *borrowed])  # fmt: skip

    def trigger(self):
        one = f"{{{self.pick(['platform', 'trigger'])}: event, event_type: e, event_data: {self.data()}}}"
        return self.pick([one, f"[{one}]", f"[{{triggers: [{one}]}}]"])

    def steps(self, depth):
        return "[" + ", ".join(self.step(depth) for _ in range(self.pick([1, 2]))) + "]"

    def step(self, depth):
        if depth == 0:
            return self.call()
        make = self.pick(
            [
                self.call,
                lambda: f"{{variables: {{v: {self.data()}}}}}",
                lambda: f"{{event: e, event_data_template: {self.data()}}}",
                lambda: f"{{wait_for_trigger: {self.trigger()}}}",
                lambda: f"{{parallel: {self.steps(depth - 1)}}}",
                lambda: f"{{if: [], then: {self.steps(depth - 1)}, else: {self.step(0)}}}",
                lambda: f"{{repeat: {{for_each: [{self.data()}], sequence: {self.steps(0)}}}}}",
                lambda: f"{{choose: [{{conditions: [], sequence: {self.steps(depth - 1)}}}]}}",
            ]
        )
        return make()

    def text(self):
        lines = ["automation:"]
        for number in range(3):
            lines.append(f"  - {self.pick(['trigger', 'triggers'])}: {self.trigger()}  # {number}")
            lines.append(f"    {self.pick(['action', 'actions'])}: {self.steps(2)}")
        return self.pick(["\n", "\r\n"]).join(lines)


def same_to_core(tmp_path, folders):
    """Modernize a copy of each; return the outcomes and what Core makes of all their entries."""
    copies = [shutil.copytree(each, tmp_path / "after" / each.name) for each in folders]
    outcomes = [modernize(copy) for copy in copies]
    readings = validated(*folders, *copies)
    for folder, before, after in zip(folders, readings, readings[len(folders) :], strict=False):
        assert before == after, folder
    return outcomes, [entry for reading in readings[: len(folders)] for entry in reading]


def test_core_reads_generated_homes_as_before(tmp_path):
    folders = [tmp_path / str(seed) for seed in range(150)]
    for folder in folders:
        write(folder, {MAIN: RandomHome(int(folder.name)).text()})
    outcomes, entries = same_to_core(tmp_path, folders)
    assert entries.count("invalid") < len(entries) / 4
    assert sum(outcome.keys.total() for outcome in outcomes) > 1000
    assert 20 < sum(bool(outcome.left) for outcome in outcomes) < 140


@pytest.mark.skipif(not HOMES.is_dir(), reason="no real homes beside the checkout")
def test_core_reads_real_homes_as_before(tmp_path):
    outcomes, entries = same_to_core(tmp_path, [HOMES / name for name in COUNTS])
    assert len(entries) == sum(automations + scripts for automations, scripts, _ in COUNTS.values())
    assert entries.count("invalid") < 10
    assert all(outcome.files for outcome in outcomes)
