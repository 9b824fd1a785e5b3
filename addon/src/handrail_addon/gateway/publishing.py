"""Have Core publish the add-on's MCP server, by way of two of its integrations.

`mcp` makes our tools one of Core's APIs for models, and `mcp_server` serves those under
/api/mcp. These functions run in a worker thread.
"""

import time
from collections.abc import Iterator

from handrail_engine.errors import HandrailError, RefusedError, RejectedError
from handrail_engine.ha.api import HA
from handrail_engine.ha.flows import FLOW_PATHS, answer, current_values, flow
from handrail_engine.util.json import Json

SERVER = "mcp_server"
# Core titles the entry with the name that our server gives itself.
_TITLE = "handrail"
_WAIT_SECONDS = 20
_REMOVAL_SECONDS = 5
_POLL_SECONDS = 0.2


def own_entry(ha: HA, entry_id: str) -> Json | None:
    """The entry through which Core reaches the add-on."""
    for entry in ha.call("config_entries/get", domain="mcp"):
        is_ours = entry["entry_id"] == entry_id or entry["title"] == _TITLE
        if is_ours and entry["source"] == "hassio":
            return dict(entry)
    return None


def server_entry(ha: HA) -> Json | None:
    """The entry of Core's own MCP server. There is one at most."""
    return next(iter(ha.call("config_entries/get", domain=SERVER)), None)


def accept_discovery(ha: HA, discovery: str, entry_id: str) -> str:
    """Finish the flow that an announcement starts, and return its entry's id once it is loaded."""
    give_up = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < give_up:
        entry = own_entry(ha, entry_id)
        if entry and entry["state"] == "loaded":
            return str(entry["entry_id"])
        if entry and entry["disabled_by"]:
            raise RefusedError(
                "Handrail's entry of the Model Context Protocol Client is disabled",
                "Enable it under Settings > Devices & services.",
            )
        for waiting in _waiting_flows(ha, discovery):
            if waiting["step_id"] == "user":  # it asks for a URL, as for any server
                raise RefusedError(
                    "This Home Assistant is too old to publish an add-on's MCP server",
                    "Update it, or give the assistant a token: `handrail gateway agent add NAME`.",
                )
            entry_id = _created(answer(ha, _path_of(waiting), {}), "reach the add-on")
        time.sleep(_POLL_SECONDS)
    raise RejectedError(
        "Home Assistant did not take up the add-on's MCP server",
        "If you have ignored Handrail under Settings > Devices & services, stop ignoring it.",
    )


def drop_offers(ha: HA, discovery: str) -> None:
    """End the flows that an announcement has left waiting. Each keeps the token of its time."""
    for waiting in _waiting_flows(ha, discovery):
        ha.rest("DELETE", _path_of(waiting))


def _waiting_flows(ha: HA, discovery: str) -> Iterator[Json]:
    for waiting in ha.call("config_entries/flow/progress"):
        announcement = waiting["context"].get("discovery_key") or {}
        # A flow is listed from its start, and has a step once it can be answered.
        if announcement.get("key") == discovery and "step_id" in waiting:
            yield waiting


def _path_of(waiting: Json) -> str:
    return f"{FLOW_PATHS['config']}/{waiting['flow_id']}"


def add_server(ha: HA) -> str:
    """Set up Core's MCP server, and return its entry's id."""
    with flow(ha, "config", SERVER) as adding:
        return _created(adding.send({}), "set up its MCP server")


def narrow_server(ha: HA, entry_id: str, api_id: str) -> None:
    """A new server offers every API at /api/mcp, with none of the gateway's checks."""
    wanted = {"all_llm_apis": False, "llm_hass_api": [api_id], "require_admin": True}
    with flow(ha, "options", entry_id) as options:
        options.send(current_values(options.step["data_schema"]) | wanted)
    with flow(ha, "options", entry_id) as options:
        kept = current_values(options.step["data_schema"])
    if any(kept.get(name) != value for name, value in wanted.items()):
        raise RejectedError("Home Assistant did not narrow its MCP server to Handrail")


def remove_entry(ha: HA, entry_id: str) -> None:
    """Delete an entry, unless it is gone, and see that it is."""

    def exists() -> bool:
        return any(entry["entry_id"] == entry_id for entry in ha.call("config_entries/get"))

    if exists():
        ha.rest("DELETE", f"/api/config/config_entries/entry/{entry_id}")
    if exists():
        raise RejectedError(f"Home Assistant did not delete the entry {entry_id}")


def await_removal(ha: HA, entry_id: str) -> None:
    """Core deletes our entry once its announcement is withdrawn, unless it missed that."""
    give_up = time.monotonic() + _REMOVAL_SECONDS
    while entry := own_entry(ha, entry_id):
        if time.monotonic() > give_up:
            remove_entry(ha, entry["entry_id"])
        time.sleep(_POLL_SECONDS)


def _created(step: Json, what: str) -> str:
    if step["type"] != "create_entry":
        reason = step.get("reason") or f"it asks for the step {step.get('step_id')}"
        raise HandrailError(f"Home Assistant could not {what}: {reason}")
    return str(step["result"]["entry_id"])
