"""What a generated home is given, so that every command has something to work on."""

import contextlib
import json
import shlex
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail_engine.home import STATE_FOLDER
from handrail_engine.journal.store import Journal

if TYPE_CHECKING:
    from .site import Route, Site

AGENT = "bench"
_SWITCHED = "turn_on: [{event: lit}], turn_off: [{event: dark}]"
_POWERCALC = """
from homeassistant.helpers import issue_registry

async def async_setup(hass, config):
    for name in ("outdated", "known"):
        issue_registry.async_create_issue(
            hass, "powercalc", name, is_fixable=True, severity="warning", translation_key=name
        )
    return True
"""
_CAMERA = """
from homeassistant.components.camera import Camera

class Porch(Camera):
    _attr_name = "Porch"

    async def async_camera_image(self, width=None, height=None):
        return b"GIF89a" + bytes(50_000)

async def async_setup_platform(hass, config, add, discovery=None):
    add([Porch()])
"""
# Appended to a generated home's files.
FURNITURE = {
    "automations.yaml": "- id: porch\n  alias: Porch\n  description: At dusk\n"
    '  triggers:\n    - trigger: time\n      at: "19:00:00"\n'
    "  actions:\n    - action: light.turn_on\n      target: {entity_id: light.porch}\n"
    "- {alias: No id yet, triggers: [], actions: []}\n",
    "scripts.yaml": "good_night:\n  icon: mdi:bed\n  sequence: [{event: night}]\n",
    "template.yaml": "- sensor:\n"
    "    - {name: Dew point, unique_id: dew_point, state: 4, icon: mdi:water}\n"
    f"- light:\n    - {{name: Porch, unique_id: porch, {_SWITCHED}}}\n"
    f"    - {{name: Hall, unique_id: hall, {_SWITCHED}}}\n"
    "- update:\n    - {name: Hall lamp, unique_id: hall_lamp, installed_version: '1.0',"
    " latest_version: '2.0', install: [{event: flash}]}\n",
    "configuration.yaml": "powercalc:\ncamera: [{platform: powercalc}]\n",
    "custom_components/powercalc/camera.py": _CAMERA,
    "custom_components/powercalc/manifest.json": json.dumps(
        {"domain": "powercalc", "name": "Powercalc", "version": "1.0"}
    ),
    "custom_components/powercalc/__init__.py": _POWERCALC,
    "input_number.yaml": "target: {min: 5, max: 30, icon: mdi:target}\n",
}
SCENES = "- {id: evening, name: Evening, icon: mdi:sofa, entities: {light.hall: 'on'}}\n"
BOARD = "views: [{title: Home, cards: [{type: tile, entity: light.porch, icon: mdi:lamp}]}]\n"
# Something for each `rollback`. Made before HA starts, whose checks take minutes on a huge home.
HISTORY = """
auto set porch mode queued --confirm
script set good_night mode restart --confirm
scene set evening icon mdi:candle --confirm
helper set input_number.target min 6 --confirm
tpl set dew_point state 5 --confirm
"""
_SET_UP = """
floor create Ground --confirm
area create Kitchen --confirm
area create Hall --confirm
label create Critical --confirm
category create Lights --confirm
issues ignore powercalc/known --confirm
doctor ignore automation.water_budget --reason Accepted --confirm
backup create --name Bench --no-database --confirm
"""
TUNNEL = (
    f"[Interface]\nPrivateKey = {'A' * 43}=\nAddress = 10.77.0.2/24\n"
    f"[Peer]\nPublicKey = {'E' * 43}=\nEndpoint = 127.0.0.1:9\nAllowedIPs = 10.77.0.0/24\n"
)
_BLUEPRINT = """
blueprint: {name: Motion, domain: automation, input: {sensor: {}}}
triggers: [{trigger: state, entity_id: !input sensor}]
actions: [{event: moved}]
"""
# Requests outlast a sweep, and neither `tpl eval` nor `camera show` waits for a person.
_POLICY = """
limits: {lapse_seconds: 86400}
rules: [{allow: {action: ha_render_template}}, {allow: {kind: camera}}]
"""


def _json(route: "Route", line: str, stdin: str = "") -> Any:
    done = route.cli(f"{line} --json", stdin)
    assert not done.failed, (line, done.out, done.err)
    return json.loads(done.out)


def credit_agent(tree: Path) -> None:
    """Make the history the agent's own, as it may take back nothing else."""
    journal = Journal(tree / STATE_FOLDER)
    journal.save(*(replace(each, actor=AGENT, agent=True) for each in journal.records()))


def _open_flow(route: "Route") -> str:
    return str(_json(route, "integration add group --confirm")["results"][0]["id"])


def _a_jump() -> dict[str, Any]:
    """A day of statistics for `recorder fix`."""
    first = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=2)
    stats = []
    for hour in range(24):
        start = (first + timedelta(hours=hour)).isoformat()
        stats.append({"start": start, "sum": hour + (9000 if hour > 12 else 0)})
    metadata = {"statistic_id": "sensor.meter", "source": "recorder", "name": None, "has_sum": True}
    metadata |= {"mean_type": 0, "unit_class": "energy", "unit_of_measurement": "kWh"}
    return {"metadata": metadata, "stats": stats}


def furnish(route: "Route") -> None:
    """Give a fresh home the things that the examples name."""
    flow, group = _open_flow(route), {"name": "Lamps", "entities": ["light.porch", "light.hall"]}
    _json(route, f"integration step {flow} next_step_id=light --confirm")
    _json(route, f"integration step {flow} -f - --confirm", json.dumps(group))
    _json(route, f"api ws recorder/import_statistics {shlex.quote(json.dumps(_a_jump()))}")
    _json(route, "dash create my-board -f - --confirm", BOARD)
    _json(route, "companion wireguard config -f - --confirm", TUNNEL)
    _json(route, "gateway policy set -f - --confirm", _POLICY)
    for line in _SET_UP.strip().splitlines():
        _json(route, line)


@contextlib.contextmanager
def props(home: "Site", admin: "Route", agent: "Route") -> Iterator[dict[str, str]]:
    """What a line may name in braces: things whose ids are only known once they are made."""
    asking = "svc call input_boolean.turn_off entity_id=input_boolean.guest_mode --no-wait"
    ids = {key: _json(agent, asking)["id"] for key in ("pending", "approved", "withdrawn")}
    _json(admin, f"gateway approve {ids['approved']}")
    _json(admin, f"config pull {home.scratch}/checkout --confirm")
    edited = home.scratch / "checkout" / "automations.yaml"
    edited.write_text(edited.read_text().replace("description: At dusk", "description: At dawn"))
    served = home.scratch / "served"
    served.mkdir()
    (served / "motion.yaml").write_text(_BLUEPRINT)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield ids | {
                "blueprint": f"http://127.0.0.1:{server.server_port}/motion.yaml",
                "flow": _open_flow(admin),
                "log": _json(admin, "log")["items"][0]["id"],
                "scratch": str(home.scratch),
                "url": home.rig.url,
                "token": home.rig.token,
            }
        finally:
            server.shutdown()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass
