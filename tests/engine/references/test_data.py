import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail_engine.home import Actor, Home
from handrail_engine.references import Source, collect, in_text, rewrite, scan
from handrail_engine.tree import Folder


def named(value, kind="entity"):
    return [found.mention.id for found in scan(value) if found.mention.kind == kind]


@pytest.mark.parametrize(
    "template",
    [
        "{{ states('light.a') }}",
        "{{ states.light.a.state }}",
        "{{ states . light . a }}",
        "{{ states['light.a'].state }}",
        "{{ states.light['a'].attributes.b }}",
        "{{ states['light']['a'] }}",
        "{{ 'light.a' | state_attr('b.c') }}",
        "{{ 'light.a' is is_state('on') }}",
        "x\r\n  {%- if has_value('light.a') -%}\r\n light.a is on{% endif %}",
        "{# light.a states('light.b') #}{{ expand(['light.a']) | map(attribute='x.y') }}",
        "{% for e in ['light.a'] %}{% break %}{% endfor %}",
        "{% raw %}{{ states('light.b') }}{% endraw %}{{ is_state('LIGHT.A', 'on') }}",
        "[[[ return states['light.a'].state ]]]",
        "{{ states('light.a') | }}",
    ],
)
def test_each_spelling_is_found_and_can_be_rewritten(template):
    (mention,) = (each for each in in_text(template) if each.kind == "entity")
    assert mention.id == "light.a"
    assert named(rewrite(template, [mention], "switch.2nd")) == ["switch.2nd"]
    renamed = Source("script", "x", "X", {"x": rewrite(template, [mention], "light.Porch_Lamp")})
    assert renamed.may_name(["light.other", "light.porch_lamp"])
    assert not renamed.may_name(["light.other"])


@pytest.mark.parametrize(
    "value",
    [
        "{{ states('sensor.room' ~ n) }}",
        "{{ states('sensor.%s' % n) }}",
        "{{ states('sensor.t_{}'.format(n)) }}",
        "{{ states.sensor[name].state }}",
        "{{ states[name].state }}",
        {"entity_id": "light.lamp{{ n }}"},
        {"entity_id": "{{ trigger.entity_id }}"},
    ],
)
def test_a_computed_id_is_undecidable(value):
    assert named(value) == []
    assert named(value, "computed")


@pytest.mark.parametrize(
    "value",
    [
        {"action": "light.turn_on"},
        {"action": "{{ 'light.turn_on' if x else 'light.turn_off' }}"},
        {"action": "{% if x %} light.turn_on {% endif %}"},
        {"trigger": "light.turned_on"},
        {"description": "{{ states('light.a') }}", "alias": "light.a"},
        {"data": {"message": "light.a", "logger": "light.a"}},
        {"action": "logger.set_level", "data": {"light.hue": "debug"}},
        "{{ states.light | selectattr('entity_id', 'search', 'light.a') | list }}",
        "{{ x.startswith('light.a') }}",
    ],
)
def test_look_alikes_are_not_entities(value):
    assert named(value) == []


def test_keys_lists_and_commas():
    value = {"entities": {"light.a": "on"}, "entity_id": "light.b, Light.C", "x": ["light.d"]}
    assert named(value) == ["light.a", "light.b", "light.c", "light.d"]
    assert [found.mention.sure for found in scan(value)] == [True, True, True, False]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["{{", "}}", "{%", "%}", "-", " ", "\r\n", "states", ".light", ".a", "(", ")", "'light.a'", "[", "]", "~", "{#", "#}", "{{ states.light.a }}"]
        )
    ).map("".join)
)  # fmt: skip
def test_a_span_always_holds_the_name(text):
    for mention in in_text(text):
        if mention.kind == "entity":
            assert text[mention.start : mention.end] == mention.id.partition(".")[2]


FILES = {
    "configuration.yaml": (
        "\ufeffautomation: !include a.yaml\r\nlogger:\r\n  logs: {light.porch: debug}\r\n"
        "lovelace:\r\n  dashboards:\r\n    my-board: {mode: yaml, filename: board.yaml}\r\n"
        "homeassistant:\r\n  customize:\r\n    light.porch: {icon: x}\r\n"
        "template:\r\n  - triggers: {trigger: state, entity_id: light.porch}\r\n"
        "    sensor: [{name: a, state: '{{ states(''light.porch'') }}'}, {name: b, state: 1}]\r\n"
    ),
    "a.yaml": (
        "- id: one\n  conditions: &porch >- # porch\n    {{ is_state('light.porch_2', 'on')\n"
        "    and states.light.porch.state }}\n"
        "- id: two\n  use_blueprint: {path: b.yaml, input: {lamp: light.porch}}\n"
    ),
    "blueprints/automation/b.yaml": "actions:\n  - target: {entity_id: [!input lamp, light.porch]}\n",
    "board.yaml": "views:\n  - cards: [!include gone.yaml, {entity: light.porch}]\n",
    "custom_templates/m.jinja": "{% macro m() %}\n{{ states('light.porch') }}{% endmacro %}",
    "never_loaded.yaml": "entity_id: light.porch\n",
}


def test_every_file_source_has_its_line_and_span(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    sources = collect(Home(link=None, folder=Folder(tmp_path), state_dir=tmp_path, actor=Actor()))
    references = sources.to("light.porch")
    assert sorted(reference.place for reference in references) == [
        ("a.yaml", 4),
        ("a.yaml", 6),
        ("blueprints/automation/b.yaml", 2),
        ("board.yaml", 2),
        ("configuration.yaml", 9),
        ("configuration.yaml", 11),
        ("configuration.yaml", 12),
        ("custom_templates/m.jinja", 2),
    ]
    for reference in references:
        text, (start, end) = FILES[reference.place[0]].removeprefix("\ufeff"), reference.span
        assert text[start - 6 : end] == "light.porch"
        assert text[end : end + 1] != "_"
    assert "gone.yaml does not exist" in [each["reason"] for each in sources.skipped]
