"""hass-cli and ha-mcp from PyPI, each in an environment of its own."""

import subprocess
from pathlib import Path

from rig.install import CACHE, base_python, uv

from .timing import Mcp, Sample, process

# On 3.14, hass-cli's WebSocket commands crash.
PYTHON = "3.13"
PACKAGES = {"hass-cli": "homeassistant-cli==1.0.0", "ha-mcp": "ha-mcp==8.7.0"}
_ENTITY = "sensor.outdoor_temperature"
# By Handrail's command, the nearest that each peer has. Neither can preview a change.
HASS_CLI = {
    "api rest": "raw get /api/config",
    "api ws": "raw ws get_config",
    "area ls": "area list",
    "auto ls": "state list ^automation",
    "integration ls": "integration list",
    "device ls": "device list",
    "ent hist": f"state history {_ENTITY}",
    "ent ls": "state list ^light",
    "ent show": f"state get {_ENTITY}",
    "health": "config release",
    "scene ls": "state list ^scene",
    "script ls": "state list ^script",
    "svc ls": "service list",
}
HA_MCP: dict[str, tuple[str, dict[str, object]]] = {
    "app ls": ("ha_get_app", {}),
    "area ls": ("ha_list_floors_areas", {}),
    "auto cat": ("ha_config_get_automation", {"identifier": "porch"}),
    "auto ls": ("ha_search", {"domain_filter": "automation"}),
    "integration ls": ("ha_get_integration", {}),
    "dash ls": ("ha_config_get_dashboard", {"list_only": True}),
    "dash show": ("ha_config_get_dashboard", {"url_path": "my-board"}),
    "device ls": ("ha_get_device", {}),
    "ent hist": ("ha_get_history", {"entity_ids": _ENTITY}),
    "ent ls": ("ha_search", {"domain_filter": "light"}),
    "ent show": ("ha_get_state", {"entity_id": _ENTITY}),
    "floor ls": ("ha_list_floors_areas", {}),
    "health": ("ha_get_system_health", {}),
    "label ls": ("ha_config_get_label", {}),
    "log": ("ha_get_logs", {"source": "system"}),
    "scene cat": ("ha_config_get_scene", {"scene_id": "evening"}),
    "script cat": ("ha_config_get_script", {"script_id": "good_night"}),
    "svc ls": ("ha_list_services", {}),
    "tpl eval": ("ha_eval_template", {"template": "{{ states('sun.sun') }}"}),
    "trace ls": ("ha_get_automation_traces", {"automation_id": "automation.balcony_watering"}),
    "zone ls": ("ha_get_zone", {}),
}


def program(name: str) -> str:
    """The peer's executable, installed on first use."""
    venv = CACHE / "peers" / f"{name}-{PYTHON}"
    if not (venv / "bin" / name).exists():
        subprocess.run([uv(), "venv", "-q", "--clear", "-p", base_python(PYTHON), venv], check=True)
        install = [uv(), "pip", "install", "-q", "--compile-bytecode", "--python", str(venv)]
        subprocess.run([*install, PACKAGES[name]], check=True)
    return str(venv / "bin" / name)


def hass_cli(url: str, token: str, line: str) -> Sample:
    """Run one hass-cli command."""
    return process([program("hass-cli"), *line.split()], {"HASS_SERVER": url, "HASS_TOKEN": token})


def ha_mcp(url: str, token: str, home: Path) -> Mcp:
    """Start ha-mcp, without its update check and its settings page."""
    quiet = {"HA_MCP_DISABLE_UPDATE_CHECK": "1", "HA_MCP_DISABLE_SETTINGS_UI": "1"}
    env = {"HOMEASSISTANT_URL": url, "HOMEASSISTANT_TOKEN": token, "HOME": str(home), **quiet}
    return Mcp([program("ha-mcp")], env)
