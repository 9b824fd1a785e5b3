"""A home with something of every kind in it, and a reading of all that a change can touch."""

from rig.errors import HAError
from rig.home import SMALL_HOME

BLUEPRINT = """\
blueprint:
  name: Blink  # a comment
  domain: automation
  input:
    lamp:
      selector: {entity: {}}
triggers: {trigger: event, event_type: blink}
actions: {action: homeassistant.toggle, target: {entity_id: !input lamp}}
"""
_MORE = """
demo:
energy:
lovelace:
  dashboards:
    wall-panel: {mode: yaml, title: Wall, filename: wall.yaml}
group:
  readings:
    entities: sensor.living_room_temperature, sensor.temperature_gap
device_tracker:
counter: {tripped: }
mendable:
automation tripwires: !include tripwires.yaml
"""
# Each fires if a reload or rename gets through to it. No change of the scenarios edits them.
_TRIPWIRES = [
    "{trigger: state, entity_id: [sensor.living_room_temperature, lock.front_door, scene.away]}",
    "{trigger: state, entity_id: [sensor.doubled, sensor.warmest, binary_sensor.cold], to: }",
    "{trigger: state, entity_id: [group.readings, script.set_temperature, input_boolean.heating]}",
    "{trigger: state, entity_id: [automation.heat_when_cold, input_boolean.front_door_locked]}",
    "{trigger: numeric_state, entity_id: sensor.doubled, above: -1000}",
    "{trigger: template, value_template: \"{{ has_value('sensor.living_room_temperature') }}\"}",
    "{trigger: event, event_type: [event_template_reloaded, automation_reloaded, scene_reloaded]}",
]
_TRIP = "{action: counter.increment, target: {entity_id: counter.tripped}}"
# An integration whose action raises repairs. The fix of `questions` has a menu and a form.
_MENDABLE = """
from homeassistant.helpers import issue_registry

async def async_setup(hass, config):
    async def complain(call):
        name = call.data["name"]
        if call.data.get("over"):
            return issue_registry.async_delete_issue(hass, "mendable", name)
        issue_registry.async_create_issue(
            hass, "mendable", name, is_fixable=name != "hopeless", translation_key=name,
            severity=issue_registry.IssueSeverity.WARNING,
        )

    hass.services.async_register("mendable", "complain", complain)
    return True
"""
_MENDING = """
import voluptuous as vol
from homeassistant.components.repairs import ConfirmRepairFlow, RepairsFlow

class Questions(RepairsFlow):
    async def async_step_init(self, user_input=None):
        return self.async_show_menu(step_id="init", menu_options=["move", "give_up"])

    async def async_step_give_up(self, user_input=None):
        return self.async_abort(reason="given_up")

    async def async_step_move(self, user_input=None):
        if user_input is None:
            schema = vol.Schema({vol.Required("port", default=80): int})
            return self.async_show_form(step_id="move", data_schema=schema)
        self.hass.states.async_set("mendable.port", user_input["port"])
        return self.async_create_entry(data={})

async def async_create_fix_flow(hass, issue_id, data):
    return Questions() if issue_id == "questions" else ConfirmRepairFlow()
"""
_FILES = {
    "custom_components/mendable/manifest.json": '{"domain": "mendable", "name": "M", "version": "1.0"}',
    "custom_components/mendable/__init__.py": _MENDABLE,
    "custom_components/mendable/repairs.py": _MENDING,
    "tripwires.yaml": "".join(
        f"- {{id: wire{number}, alias: Wire {number}, triggers: [{trigger}], actions: [{_TRIP}]}}\n"
        for number, trigger in enumerate(_TRIPWIRES)
    ),
    "secrets.yaml": "wifi: correct-horse-battery\n",
    "wall.yaml": "\ufeff# By the door\r\nviews:\r\n  - cards:\r\n      - !include gauge.yaml\r\n"
    "      - {type: markdown, content: !secret wifi}\r\n",
    "gauge.yaml": "type: gauge\nentity: 'sensor.temperature_gap'  # not sensor.temperature_gap_2\n",
    "custom_templates/gap.jinja": "{% macro gap() %}{{ states.sensor.temperature_gap.state }}{% endmacro %}\n",
    "blueprints/automation/own/spare.yaml": BLUEPRINT.replace("Blink", "Spare"),
    "blueprints/automation/own/used.yaml": BLUEPRINT.replace("Blink", "Used"),
}
_AUTOMATIONS = """
- id: blinker
  alias: Blinker
  initial_state: true
  use_blueprint: {path: own/used.yaml, input: {lamp: light.hall}}

- alias: Nameless
  triggers: {trigger: event, event_type: nameless}
  actions: {action: light.turn_off, target: {area_id: hall}}
"""
BOARD = {
    "views": [
        {
            "title": "Main",
            "path": "main",
            "cards": [
                {
                    "type": "entities",
                    "entities": ["light.hall", {"entity": "sensor.temperature_gap"}],
                },
                {"type": "markdown", "content": "Gap: {{ states('sensor.temperature_gap') }}"},
                {"type": "tile", "entity": "sensor.temperature_gap_2"},
                {"type": "iframe", "url": "http://me:hunter2@camera.invalid/"},
            ],
        }
    ]
}


def files():
    tree = {path.name: path.read_text("utf-8") for path in SMALL_HOME.iterdir()}
    tree["configuration.yaml"] += _MORE
    tree["automations.yaml"] += _AUTOMATIONS
    return tree | _FILES


def add_helper(rig, domain, *answers):
    """Run a config flow, and return its entry's id."""
    path = "/api/config/config_entries/flow"
    step = rig.rest("POST", path, {"handler": domain})
    for answer in answers:
        step = rig.rest("POST", f"{path}/{step['flow_id']}", answer)
    return step["result"]["entry_id"]


def device_of(rig, entity_id):
    return entity(rig, entity_id)["device_id"]


def entity(rig, entity_id):
    return rig.ws("config/entity_registry/get", entity_id=entity_id)


def furnish(rig):
    """Add what lives in HA's storage."""
    for name in ("Ground", "Upstairs"):
        rig.ws("config/floor_registry/create", name=name, aliases=[f"{name} level"])
    for name in ("Critical", "Spare"):
        rig.ws("config/label_registry/create", name=name, color="red")
    for name in ("Hall", "Den", "Loft"):
        rig.ws("config/area_registry/create", name=name, floor_id="ground", labels=["critical"])
    # Its id no longer follows from its name, which another area has taken.
    rig.ws("config/area_registry/update", area_id="den", name="Study", icon="mdi:desk")
    rig.ws("config/area_registry/update", area_id="loft", name="Den")
    placed = {"area_id": "den", "labels": ["critical"]}
    rig.ws("config/entity_registry/update", entity_id="light.hall", **placed)
    rig.ws("config/device_registry/update", device_id=device_of(rig, "light.bed_light"), **placed)
    rig.ws("config/entity_registry/update", entity_id="sensor.carbon_monoxide", disabled_by="user")
    rig.ws("config/entity_registry/update", entity_id="sensor.temperature_gap", hidden_by="user")
    for path, config in (("my-board", BOARD), ("auto-board", {"strategy": {"type": "map"}})):
        rig.ws("lovelace/dashboards/create", url_path=path, title=path.upper(), icon="mdi:sofa")
        rig.ws("lovelace/config/save", url_path=path, config=config)
    rig.ws("lovelace/resources/create", res_type="module", url="/local/card.js")
    members = ["sensor.temperature_gap", "sensor.living_room_temperature"]
    add_helper(
        rig,
        "group",
        {"next_step_id": "sensor"},
        {"name": "Warmest", "entities": members, "type": "max"},
    )
    doubled = {"name": "Doubled", "state": "{{ states('sensor.temperature_gap') | float(0) * 2 }}"}
    add_helper(rig, "template", {"next_step_id": "sensor"}, doubled | {"unit_of_measurement": "°C"})
    add_helper(
        rig, "threshold", {"name": "Cold", "entity_id": "sensor.temperature_gap", "upper": 1}
    )
    rig.ws("energy/save_prefs", device_consumption=[{"stat_consumption": "sensor.temperature_gap"}])
    rig.rest("POST", "/api/services/automation/turn_off", {"entity_id": "automation.blinker"})
    (select,) = (e for e in running_state(rig) if e.startswith("input_select."))
    offered = [*rig.state(select)["attributes"]["options"], "Party"]
    rig.rest(
        "POST", "/api/services/input_select/set_options", {"entity_id": select, "options": offered}
    )
    rig.ws("person/create", name="Ada", device_trackers=["device_tracker.old_phone"])


def options(rig, entry_id):
    """A helper's options, as its form suggests them."""
    path = "/api/config/config_entries/options/flow"
    form = rig.rest("POST", path, {"handler": entry_id})
    rig.rest("DELETE", f"{path}/{form['flow_id']}")
    fields = [each for field in form["data_schema"] for each in field.get("schema", [field])]
    return {
        f["name"]: f.get("description", {}).get("suggested_value", f.get("default")) for f in fields
    }


def helper(rig, title):
    return next(e["entry_id"] for e in rig.ws("config_entries/get") if e["title"] == title)


def board(rig, url_path):
    try:
        return rig.ws("lovelace/config", url_path=url_path, force=True)
    except HAError as error:
        if error.code != "config_not_found":
            raise
    return None


def _rows(rig, kind):
    rows = rig.ws(f"config/{kind}_registry/list")
    for row in rows:
        del row["created_at"], row["modified_at"]
        row.get("options", {}).pop("collection", None)  # HA's own checksum of a stored item
        row.update({key: sorted(row[key]) for key in ("labels", "aliases") if key in row})
    return rows


def snapshot(rig):
    """What HA has and runs, and the files; timestamps and passing states are left out."""
    states = {s["entity_id"]: s for s in rig.ws("get_states")}
    boards = {row["url_path"]: row for row in rig.ws("lovelace/dashboards/list")}
    helpers = rig.ws("config_entries/get", type_filter=["helper"])
    return {
        "files": {
            path.relative_to(rig.config_dir).as_posix(): path.read_bytes()
            for path in rig.config_dir.rglob("*")
            if path.suffix in (".yaml", ".jinja")
        },
        "states": {
            key: (
                s["attributes"].get("friendly_name"),
                s["state"] == "unavailable",
                s["attributes"].get("entity_id"),
            )
            for key, s in states.items()
            if not key.startswith("geo_location.")  # the demo makes these up as it goes
        },
        "running": {
            key: rig.ws(f"{key.partition('.')[0]}/config", entity_id=key)
            for key, s in states.items()
            if key.startswith(("automation.", "script.")) and not s["attributes"].get("restored")
        },
        "entities": {row["entity_id"]: row for row in _rows(rig, "entity")},
        "devices": {row["id"]: row for row in _rows(rig, "device")},
        "areas": _rows(rig, "area"),
        "floors": _rows(rig, "floor"),
        "labels": {row["label_id"]: row for row in _rows(rig, "label")},
        "boards": {path: (boards.get(path), board(rig, path)) for path in (None, *boards)},
        "blueprints": rig.ws("blueprint/list", domain="automation"),
        "helpers": {e["entry_id"]: (e["state"], options(rig, e["entry_id"])) for e in helpers},
        "persons": rig.ws("person/list"),
        "energy": rig.ws("energy/get_prefs")
        if "energy" in rig.ws("get_config")["components"] and helpers
        else None,
    }


def running_state(rig):
    """What only the running home knows: counters, what is on or off, options and selections."""
    return {
        state["entity_id"]: (state["state"], state["attributes"].get("options"))
        for state in rig.ws("get_states")
        if state["entity_id"].startswith(("counter.", "automation.", "input_", "lock.", "scene."))
    }


def differences(one, other):
    """Where two snapshots differ, briefly."""
    if isinstance(one, dict) and isinstance(other, dict):
        pairs = {
            key: differences(one.get(key), other.get(key)) for key in one.keys() | other.keys()
        }
        return {key: found for key, found in pairs.items() if found}
    return None if one == other else (one, other)
