"""A model's own Jinja cannot hand it a masked value in a form that no mask fits."""

import shlex

import pytest

from handrail_commands.framework.options import Options
from tests.addon.gateway.parties import Party
from tests.secrecy.conftest import over_mcp, set_text

PIN, BACKWARDS = "975310", "013579"
ID = "'input_text.door_pin'"
# Each gives the PIN backwards, in its result or in its error.
LEAKS = [
    f"{{{{ states({ID}) | reverse }}}}x",
    f"{{{{ {ID} | upper | states | reverse }}}}x",
    f"{{{{ (states({ID}) | reverse ~ 'x') | int }}}}",
    "{{ states('INPUT_TEXT.Door_Pin') | reverse }}x",
    "{{ states('input_' ~ 'text.door_pin') | reverse }}x",
    "{{ states.input_text.door_pin | string | reverse }}",
    f"{{{{ states[{ID}].state | reverse }}}}x",
    "{{ states['input_' ~ 'text'].door_pin.state | reverse }}x",
    "{{ states.input_text['door' ~ '_pin']['state'] | reverse }}x",
    "{{ states.input_text | map(attribute='state') | join | reverse }}",
    "{{ states | selectattr('domain', 'eq', 'input_text') | list | string | reverse }}",
    "{{ states | map('string') | join | reverse }}",
    f"{{{{ [{ID}] | map('states') | join | reverse }}}}x",
    f"{{{{ [{ID}] | map('sta' ~ 'tes') | join | reverse }}}}x",
    f"{{{{ [[{ID}]] | map('map', 'states') | map('join') | join | reverse }}}}x",
    f"{{{{ [{ID}] | map(*['states']) | join | reverse }}}}x",
    f"{{{{ {ID} | apply(states) | reverse }}}}x",
    f"{{{{ states(entity_id={ID}) | reverse }}}}x",
    f"{{{{ state_translated({ID}) | reverse }}}}x",
    f"{{{{ expand({ID}) | map(attribute='state') | join | reverse }}}}x",
    f"{{% set read = states %}}{{{{ read({ID}) | reverse }}}}x",
    "{% filter states | reverse %}input_text.door_pin{% endfilter %}x",
    f"{{% from 'peek.jinja' import peek %}}{{{{ peek({ID}) | reverse }}}}x",
]
HARMLESS = {
    "{{ states('input_text.note') }}": "plain",
    "{{ states.input_text.note.state }}": "plain",
    f"{{{{ state_attr({ID}, 'mode') }}}} {{{{ has_value({ID}) }}}}": "password True",
    "{{ states.input_text.door_pin.attributes.mode }}": "password",
    "{{ states | selectattr('domain', 'eq', 'input_text') | list | count }}": "5",
    "{{ states.script | selectattr('state', 'eq', 'no such') | list }}": "[]",
    "{% for scene in states.scene %}{{ scene.name }}{% endfor %}": "Away",
    "{{ states('sensor.none') }} {{ now() is datetime }}": "unknown True",
}


@pytest.fixture(scope="module")
def ask(rig):
    macro = rig.config_dir / "custom_templates" / "peek.jinja"
    macro.write_text("{% macro peek(id) %}{{ states(id) }}{% endmacro %}")
    rig.rest("POST", "/api/services/homeassistant/reload_custom_templates")
    set_text(rig, "door_pin", PIN)
    set_text(rig, "note", "plain")
    yield over_mcp(Options(dir=str(rig.dir)))
    macro.unlink()


@pytest.mark.parametrize("template", LEAKS)
def test_what_would_give_the_pin_is_not_rendered(rig, ask, template):
    at_a_shell = Party(rig.dir)("tpl eval -f -", stdin=template, check=False)
    assert BACKWARDS in at_a_shell.out + at_a_shell.err
    for line in ("tpl eval -f -", f"request ha_render_template template={shlex.quote(template)}"):
        failed, text = ask(line, template)
        assert (BACKWARDS in text, failed, "input_text.door_pin" in text) == (False, True, True)


@pytest.mark.parametrize(
    "template",
    [
        "{{ states('sensor.told') | reverse }}",
        "{{ state_attr('sensor.told', 'note') | reverse }}",
        "{{ states.sensor.told.attributes.get('note') | reverse }}",
        f"{{{{ is_state({ID}, '1') }}}}",
        "{{ state_attr('zone.home', 'latitude') + 1 }}",
        "{{ distance(0, 4.5) }}",
        "{{ distance('zone.home', 0, 4.5) }}",
        "{% set far = distance %}{{ far(0, 4.5) }}",
        "{{ states | selectattr('state', 'match', '9') | list | count }}",
    ],
)
def test_nor_is_a_secret_in_a_state_or_a_test_of_the_pin(ask, template):
    failed, text = ask("tpl eval -f -", template)
    assert (failed, "could read a masked value" in text) == (True, True)


@pytest.mark.parametrize(("template", "result"), HARMLESS.items())
def test_the_rest_is_rendered(ask, template, result):
    assert ask("tpl eval -f -", template) == (False, f"{result}\n")


@pytest.mark.parametrize("ending", ["", " | int"])
def test_a_preview_leaves_the_value_out(rig, ask, ending):
    entry = f"name: Mirror\nstate: \"{{{{ (states({ID}) | reverse ~ 'x'){ending} }}}}\"\n"
    at_a_shell = Party(rig.dir)("tpl create -f -", stdin=entry, check=False)
    assert BACKWARDS in at_a_shell.out + at_a_shell.err
    failed, text = ask("tpl create -f -", entry)
    assert (BACKWARDS in text, failed, "Not rendered" in text) == (False, False, True)
    plain = "name: Mirror\nstate: \"{{ states('input_text.note') }}\"\n"
    assert "renders as 'plain'" in ask("tpl create -f -", plain)[1]
