"""Connect an assistant by URL: with an agent's token, or through Home Assistant's own login."""

import secrets
import time
from typing import TYPE_CHECKING, cast

from handrail_addon.addon import Addon
from handrail_addon.auth.confirmed import digest
from handrail_engine.changes.draft import Draft
from handrail_engine.errors import RefusedError, RejectedError, UsageError
from handrail_engine.home import Home
from handrail_engine.protocol.gateway import (
    AgentSetup,
    GetGatewayAddress,
    GetHaUrl,
    HaUrl,
    PrepareAgent,
    SetHaUrl,
    SwitchHaUrl,
)

if TYPE_CHECKING:
    from handrail_addon.gateway.core_route import CoreRoute

WHOLE_LOGIN = (
    "The assistant gets your whole Home Assistant login. Approvals bind the model, but not the"
    " assistant's provider, who can do with that login all that you can."
)
CORES_OWN_TOOLS = (
    "Home Assistant then also serves its own tools, with no approval, at /api/mcp/assist for every"
    " user and at other such paths for administrators. That cannot be turned off; give an"
    " assistant only Handrail's URL."
)
_SETTLE_SECONDS = 10
_POLL_SECONDS = 0.2
_NOT_TO_A_MODEL = "Only a person may connect an assistant"


@PrepareAgent.handler
def prepare(home: Home, request: PrepareAgent) -> AgentSetup:
    """A new token, and the lines that connect clients with it. It admits nobody."""
    if home.actor.guarded:
        raise RefusedError(_NOT_TO_A_MODEL, "The user can, in a shell or in the panel.")
    address = home.handle(GetGatewayAddress(), home)
    from handrail_addon.gateway.clients import client_lines

    notes = []
    url = request.url.rstrip("/")
    if not url:
        if not request.host:
            raise UsageError("Give the host name at which the agent reaches the add-on, or a URL")
        # Who reaches the add-on directly, as on the tunnel, needs no published port.
        port = address["port"] if request.is_direct else address["published"]
        if port is None:
            notes.append(f"Publish port {address['port']} under Network in the add-on's options.")
        host = request.host.strip("[]")
        if ":" in host:
            host = f"[{host}]"
        url = f"{'https' if address['tls'] else 'http'}://{host}:{port or address['port']}"
    token = f"hrg_{secrets.token_urlsafe(32)}"
    return {
        "url": url,
        "mcp_url": f"{url}/mcp",
        "token": token,
        "digest": digest(token),
        "clients": client_lines(f"{url}/mcp", token),
        "notes": notes,
    }


def _route(home: Home) -> "CoreRoute | None":
    return cast("CoreRoute | None", home.service(Addon).core_mcp)


@GetHaUrl.handler
def ha_url(home: Home, _request: GetHaUrl) -> HaUrl:
    """Whether Core publishes the add-on's MCP server, where, and what keeps it from working."""
    return _standing(home, _route(home))


def _standing(home: Home, route: "CoreRoute | None") -> HaUrl:
    standing: HaUrl = {
        "on": False,
        "available": home.service(Addon).supervisor is not None,
        "url": None,
        "path": None,
        "problems": [],
        "notes": [],
        "warnings": [WHOLE_LOGIN, CORES_OWN_TOOLS],
    }
    if route is None or not route.setup.is_on:
        return standing
    from handrail_addon.gateway import publishing

    entries = {
        "Handrail's entry of the Model Context Protocol Client": publishing.own_entry(
            home.ha, route.setup.entry
        ),
        "The Model Context Protocol integration": publishing.server_entry(home.ha),
    }
    for name, entry in entries.items():
        if entry is None or entry["state"] != "loaded":
            state = entry["state"] if entry else "gone"
            standing["problems"].append(f"{name} is {state}. Turn the URL on again.")
    path = f"/api/mcp/{route.api_id()}"
    config = home.ha.call("get_config")
    base = config.get("external_url") or config.get("internal_url")
    if not config.get("external_url"):
        standing["notes"].append(
            "An assistant on the internet must be able to reach Home Assistant, and finds the login"
            " only at an address that is set under Settings > System > Network."
        )
    if not route.setup.own_server:
        standing["notes"].append("Your own Model Context Protocol integration is left as it was.")
    return {**standing, "on": True, "path": path, "url": base and base.rstrip("/") + path}


@SetHaUrl.handler
def set_ha_url(draft: Draft, request: SetHaUrl) -> None:
    """Turn the route through Core on or off. Turning it on again mends it."""
    addon = draft.home.service(Addon)
    if not request.on:
        draft.act(SwitchHaUrl(on=False), "Stop serving MCP under Home Assistant's URL")
        return
    if draft.home.actor.guarded:
        raise RefusedError(_NOT_TO_A_MODEL, "The user can, in a shell or in the panel.")
    if addon.supervisor is None:
        from handrail_addon.gateway.core_route import needs_supervisor

        raise needs_supervisor()
    if addon.gateway is None:
        draft.notes.append("This also turns on `gateway.enabled` in the add-on's options.")
    draft.warn("whole_login", WHOLE_LOGIN)
    draft.warn("cores_own_tools", CORES_OWN_TOOLS)
    draft.act(SwitchHaUrl(on=True), "Serve MCP under Home Assistant's URL and login")


@SwitchHaUrl.handler
def switch_ha_url(home: Home, request: SwitchHaUrl) -> HaUrl:
    """Switch it, and read back how it stands."""
    addon = home.service(Addon)
    if request.on and addon.gateway is None:
        addon.wait(addon.enable_gateway())
    route = _route(home)
    if route is None and request.on:
        raise RefusedError(addon.no_gateway, code="gateway_off")
    if route is None:
        raise RefusedError(f"{addon.no_gateway}, so no assistant gets in", code="gateway_off")
    if request.on:
        route.turn_on(home.ha)
    else:
        route.turn_off(home.ha)
    standing = _settled(home, route)
    if standing["problems"]:
        raise RejectedError(standing["problems"][0])
    return standing


def _settled(home: Home, route: "CoreRoute") -> HaUrl:
    """Core sets an entry up again when its server is announced a second time."""
    give_up = time.monotonic() + _SETTLE_SECONDS
    while (standing := _standing(home, route))["problems"] and time.monotonic() < give_up:
        time.sleep(_POLL_SECONDS)
    return standing
