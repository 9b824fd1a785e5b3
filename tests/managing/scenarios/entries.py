"""Automations, scripts, scenes, templates, helpers, files and secrets."""

import contextlib
import tempfile
from pathlib import Path

from tests.managing.lines import Lines
from tests.managing.scenario import Scenario

_PACKAGES = "packages: !include_dir_named packages"
_STEP = "{action: light.turn_on, target: {entity_id: light.hall}}"
_AUTOMATION = f"triggers: {{trigger: event, event_type: fresh}}\nactions: [{_STEP}]\n"
# Family, an entry, a key that it can do without, and the body of another.
_KINDS = (
    ("auto", "1700000000001", "mode", f"alias: Fresh\n{_AUTOMATION}"),
    ("script", "set_temperature", "fields", f"alias: Fresh\nsequence: [{_STEP}]\n"),
    (
        "scene",
        "away",
        "entities.input_boolean.heating",
        "name: Fresh\nentities: {light.hall: 'on'}\n",
    ),
    ("tpl", "living_room_temperature", "state_class", "name: Fresh\nstate: '{{ 7 }}'\n"),
    ("helper", "input_boolean.front_door_locked", "initial", "name: Fresh\n"),
)


@contextlib.contextmanager
def _with_packages(rig):
    main = rig.config_dir / "configuration.yaml"
    before = main.read_text()
    main.write_text(before.replace("homeassistant:", f"homeassistant:\n  {_PACKAGES}", 1))
    try:
        yield
    finally:
        main.write_text(before)


@contextlib.contextmanager
def _checkout(rig):
    """A copy of the config, in which one automation differs."""
    with tempfile.TemporaryDirectory() as name:
        Lines(rig).confirm(f"config pull {name}")
        path = Path(name, "automations.yaml")
        path.write_text(path.read_text().replace("above: 1", "above: 2"))
        yield {"folder": name}


def _verbs(family, target, spare, body):
    rename = f"{family} set {target} {body.partition(':')[0]} Other"
    domain = " --domain input_boolean" if family == "helper" else ""
    return [
        Scenario(f"{family} apply {target} -f -", body),
        Scenario(rename),
        Scenario(f"{family} unset {target} {spare}"),
        Scenario(f"{family} create -f -{domain}", body),
        Scenario(f"{family} delete {target}"),
        Scenario(f"{family} move {target} --into packages/moved.yaml", around=_with_packages),
        Scenario(f"{family} rollback {target}", given=[rename]),
    ]


SCENARIOS = [
    *(scenario for kind in _KINDS for scenario in _verbs(*kind)),
    Scenario("auto assign-ids"),
    Scenario(
        "config write scenes.yaml -f -", "- {id: away, name: Gone, entities: {light.hall: 'off'}}\n"
    ),
    Scenario("config patch automations.yaml --old 'above: 1' --new 'above: 2'"),
    Scenario("config push $folder", around=_checkout),
    Scenario("undo", given=["label create Passing"]),
    Scenario("secret set wifi", "another-horse", undoable=False),
    Scenario("restart", undoable=False),
]
