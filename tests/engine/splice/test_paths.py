"""Setting and removing single values."""

import pytest

from handrail_engine.errors import NotFoundError, RefusedError, UsageError
from handrail_engine.splice import set_value, unset_value


def entry_with(home, lines):
    tree = home("- id: a\n" + "".join(f"  {line}\n" for line in lines.split("\n")) + "- id: b\n")
    return tree, tree.find("automation", "a")


def lines_after(tree, edit):
    return tree.after(edit.files).find("automation", "a").text.removeprefix("id: a\n").rstrip("\n")


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("at: '06:00:00'  # early", "at", "17:30:00", "at: '17:30:00'  # early"),
        ("at: 06:00:00", "at", "07:30:00", 'at: "07:30:00"'),
        ("at: 5", "at", "[17:30:00]", 'at: ["17:30:00"]'),
        ("to: home", "to", "on", 'to: "on"'),
        ("to: home", "to", "[on, off]", 'to: ["on", "off"]'),
        ("to: home", "to", "null", "to: null"),
        ("to: home", "from", "21", 'to: home\nfrom: "21"'),
        ("x: heat", "x", "off", 'x: "off"'),
        ("x: true", "x", "off", "x: off"),
        ("x: '{{ y }}'", "x", "false", "x: false"),
        ("x: '{{ y }}'", "x", "5", "x: 5"),
        ("code: '1234'", "code", "4321", "code: '4321'"),
        ("code: 1234", "code", "0123", 'code: "0123"'),
        ("x: 1", "x", "{{ states('a.b') }}", "x: \"{{ states('a.b') }}\""),
        ("x: y", "x", "Room #2", 'x: "Room #2"'),
        ("x: y", "x", "#ff0000", 'x: "#ff0000"'),
        ("x: y", "x", "Note: open", 'x: "Note: open"'),
        ("x: y", "x", "It is {{ a }}: b", 'x: "It is {{ a }}: b"'),
        ("x: y", "x", "'Tis", 'x: "\'Tis"'),
        ("x: y", "x", r'"\ud83d\ude00"', 'x: "😀"'),
        ("x: y", "x", "*", 'x: "*"'),
        ("x: y", "x", "-", 'x: "-"'),
        ("x: y", "x", "", 'x: ""'),
        ("x: y", "x", "2027-01-02", 'x: "2027-01-02"'),
        ("x: y", "x", "!secret pin", "x: !secret pin"),
        ("x: !secret pin # c", "x", "plain", "x: plain # c"),
        ("x: y", "x", "minutes: 5", "x:\n  minutes: 5"),
        ("x: y # c", "x", "- 1\n- 2", "x: # c\n  - 1\n  - 2"),
        ("x: # c\n  - 1", "x", "2", "x: 2 # c"),
        ("x: # c", "x", "2", "x: 2 # c"),
        ("alias: y", "alias", "[Hall] on: 5", 'alias: "[Hall] on: 5"'),
        ("alias: y", "alias", "2024", 'alias: "2024"'),
        ("x: y # c", "x", "one\ntwo", "x: |- # c\n  one\n  two"),
        ("x: y\n     # deep", "x", "one\ntwo", 'x: "one\\ntwo"\n     # deep'),
        ("x: >- # c\n    {{ 1 }}\n\nz: 1", "x", "{{ 2 }}", "x: >- # c\n    {{ 2 }}\n\nz: 1"),
        ("x: {a: 1, b: c}", "x.b", "d, e", 'x: {a: 1, b: "d, e"}'),
        ("x: {a: 1}", "x.b.c", "2", "x: {a: 1, b: {c: 2}}"),
        ("x: [1]", "x.1", "2", "x: [1, 2]"),
        ("x: [1]", "x.+", "2", "x: [1, 2]"),
        ("x:\n- 1 # c", "x.+.delay", "2", "x:\n- 1 # c\n- delay: 2"),
        ("x: 1", "to.+", "on", 'x: 1\nto:\n  - "on"'),
        ("x: a # c", "x.+", "b", "x: # c\n  - a\n  - b"),
        (
            "x:\n  a: 1 # c\n  b: !secret pin",
            "x.+",
            "a: 2",
            "x:\n  - a: 1 # c\n    b: !secret pin\n  - a: 2",
        ),
        ("x: []", "x.0.a", "2", "x:\n  - a: 2"),
        ("x:\n- 1", "x[1]", "a: 1\nb: 2", "x:\n- 1\n- a: 1\n  b: 2"),
        ("trigger:\n  at: x", "triggers.0.at", "y", "trigger:\n  at: y"),
        ("actions:\n- delay: 1", "action.0.delay", "2", "actions:\n- delay: 2"),
        ("x:\n  light.a: 1", "x.light.a", "2", "x:\n  light.a: 2"),
        ("x:\n  on: 1", "x.on", "2", "x:\n  on: 2"),
        ("x: &k 1\nz: *k", "z", "2", "x: &k 1\nz: 2"),
        ("x: &k\n  a: 1\nz: *k", "x", "b: 2", "x: &k\n  b: 2\nz: *k"),
    ],
)
def test_set(home, before, path, value, after):
    tree, entry = entry_with(home, before)
    assert lines_after(tree, set_value(tree, entry, path, value)) == after


@pytest.mark.parametrize(
    ("before", "value"), [("x: 'a'", "a"), ("x: >\n  a", "a"), ("x: 010", "8"), ("x: [1]", "- 1")]
)
def test_the_same_value_is_no_change(home, before, value):
    assert set_value(*entry_with(home, before), "x", value).files == {}


@pytest.mark.parametrize(
    ("path", "value", "error"),
    [
        ("x.2", "1", UsageError),
        ("x.a", "1", UsageError),
        ("x.0.a", "1", UsageError),
        ("x..0", "1", UsageError),
        ("", "1", UsageError),
        ("x", "[1, 2", UsageError),
        ("id", "other", RefusedError),
    ],
)
def test_bad_set(home, path, value, error):
    with pytest.raises(error):
        set_value(*entry_with(home, "x: [1]"), path, value)


def test_set_reaches_into_an_include_of_its_own(home):
    tree = home({"automations.yaml": "- id: a\n  actions: !include x.yaml", "x.yaml": "- delay: 1"})
    edit = set_value(tree, tree.find("automation", "a"), "actions.0.delay", "2")
    assert edit.files == {"x.yaml": b"- delay: 2"}


def test_set_on_an_empty_helper_and_a_scene(home):
    tree = home(
        {"configuration.yaml": "timer:\n  t:\nscene:\n- name: S\n  entities:\n    a.b: 'on'\n"}
    )
    edit = set_value(tree, tree.find("helper", "timer.t"), "name", "Tea")
    assert b"  t:\n    name: Tea\n" in edit.files["configuration.yaml"]
    edit = set_value(tree, tree.find("scene", "S"), "entities.light.hall", "off")
    assert edit.files["configuration.yaml"].endswith(b'    light.hall: "off"\n')


@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("x: 1 # gone\n# stays\nz: 2", "x", "# stays\nz: 2"),
        ("x: 1\nz: 2\nx: 3", "x", "z: 2"),
        ("x:\n- a: 1\n  b: 2", "x.0.a", "x:\n- b: 2"),
        ("x:\n- a: 1", "x.0.a", "x:\n- {}"),
        ("x:\n- a: 1", "x.0", "x: []"),
        ("x: [1, 2, 3]", "x.1", "x: [1, 3]"),
        ("x: {a: 1, b: 2}", "x.b", "x: {a: 1}"),
    ],
)
def test_unset(home, before, path, after):
    tree, entry = entry_with(home, before)
    assert lines_after(tree, unset_value(tree, entry, path)) == after


def test_bad_unset(home):
    tree, entry = entry_with(home, "<<: {m: 1}")
    for path, error in (("x", NotFoundError), ("id", RefusedError), ("m", RefusedError)):
        with pytest.raises(error):
            unset_value(tree, entry, path)
