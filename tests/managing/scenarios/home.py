"""Registries, dashboards, integrations, blueprints, backups and updates."""

import contextlib
import json

from tests.managing.home import BLUEPRINT
from tests.managing.scenario import Scenario
from tests.support import until, web_server

_VIEWS = "views: [{title: One, cards: [{type: tile, entity: light.hall}]}]"
_MANY = """
- floor create Cellar
- area create 'Wine cellar' --floor cellar
- label create Cool
- ent set-area light.hall,lock.front_door wine_cellar
- ent set-label light.hall cool
- label create Dark
- ent set-label light.hall dark
- ent rename light.hall light.cellar
- ent set-name light.cellar Cellar
- ent rename sensor.temperature_gap sensor.gap
- dash set my-board views.0.title Cellar
"""


@contextlib.contextmanager
def serving_blueprint(_rig, text=BLUEPRINT):
    def answer(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(text.encode())

    with web_server(answer) as port:
        yield {"url": f"http://127.0.0.1:{port}/blink.yaml"}


@contextlib.contextmanager
def open_flow(rig):
    path = "/api/config/config_entries/flow"
    flow = rig.rest("POST", path, {"handler": "group"})["flow_id"]
    yield {"flow": flow}
    rig.rest("DELETE", f"{path}/{flow}")


@contextlib.contextmanager
def a_backup(rig):
    rig.ws("backup/generate", agent_ids=["hassio.local"], name="Passing")
    until(lambda: rig.ws("backup/info")["state"] == "idle", "the backup ends")
    yield
    rig.supervisor.backups.clear()


@contextlib.contextmanager
def a_ghost(rig):
    path = rig.config_dir / "scenes.yaml"
    text = path.read_bytes()
    for content in (text + b"- {id: ghost, name: Ghost, entities: {}}\n", text):
        path.write_bytes(content)
        rig.rest("POST", "/api/services/scene/reload")
    yield
    if rig.state("scene.ghost"):
        rig.ws("config/entity_registry/remove", entity_id="scene.ghost")


def ignore_list(rig):
    path = rig.config_dir / ".handrail" / "ignored.json"
    return json.loads(path.read_text())["findings"] if path.exists() else {}


_IGNORE = "doctor ignore ghost:homeassistant --reason Harmless"

SCENARIOS = [
    Scenario(_IGNORE, around=a_ghost, read=ignore_list),
    Scenario("doctor unignore homeassistant", given=[_IGNORE], around=a_ghost, read=ignore_list),
    Scenario("area create 'Küche & Eßecke' --floor ground --label spare --alias Kombüse"),
    Scenario("area set Study --name Office --floor upstairs --clear icon --clear label"),
    Scenario("area delete Study"),
    Scenario("floor create Attic --level 2"),
    Scenario("floor set ground --level 0 --clear alias"),
    Scenario("floor delete ground"),
    Scenario("label create Battery --color Green --description 'Needs one'"),
    Scenario("label set critical --name Vital --icon mdi:alert"),
    Scenario("label delete critical"),
    Scenario("device set-area '*' hall --where integration=demo"),
    Scenario("device set-label 'Bed Light' spare --clear"),
    Scenario("device rename 'Bed Light' Reading"),
    Scenario("device replace 'Bed Light' 'Ceiling Lights'"),
    Scenario("device replace 'Bed Light' 'Kitchen Lights' --new-ids"),
    Scenario("config modernize", given=["auto set Nameless actions '{service: script.reload}'"]),
    Scenario("ent set-area light.hall --clear"),
    Scenario("ent set-label '*' critical --remove --where label=critical"),
    Scenario("ent set-name light.hall 'Hall lamp'"),
    Scenario("ent enable sensor.carbon_monoxide"),
    Scenario("ent disable sensor.warmest"),
    Scenario("ent disable light.hall", undoable=False),
    Scenario("ent expose 'light.*' --to alexa --to assist"),
    Scenario("ent expose light.hall --remove"),
    Scenario("ent purge", undoable=False, around=a_ghost),
    Scenario("ent rename script.good_night script.bedtime"),
    Scenario("ref replace light.hall light.bed_light"),
    Scenario("change apply -f -", _MANY),
    Scenario("dash create new-board -f - --icon mdi:leaf --sidebar no", _VIEWS),
    Scenario("dash save lovelace -f -", _VIEWS),
    Scenario("dash set my-board views.0.cards.1 --remove --title Mine --icon '' --admin yes"),
    Scenario("dash delete my-board"),
    Scenario("dash replace light.hall light.bed_light"),
    Scenario("integration options Warmest type=min"),
    Scenario("integration options Doubled --unset unit_of_measurement 'availability={{ true }}'"),
    Scenario("integration reload Warmest", undoable=False),
    Scenario("integration delete Warmest", undoable=False),
    Scenario("integration add group", undoable=False),
    Scenario("integration reconfigure Warmest --options", undoable=False),
    Scenario("integration step $flow light", undoable=False, around=open_flow),
    Scenario("blueprint import $url", around=serving_blueprint),
    Scenario("blueprint delete spare"),
    Scenario("backup create", undoable=False),
    Scenario("backup restore Passing", undoable=False, around=a_backup),
    Scenario("backup delete Passing", undoable=False, around=a_backup),
    Scenario("update install update.demo_add_on", undoable=False),
]
