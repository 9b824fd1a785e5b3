"""The add-on's own options for the gateway, set without a visit to its options form."""

import asyncio
import logging

from handrail_addon.addon import Addon
from handrail_addon.supervisor import Supervisor
from handrail_engine.changes.draft import Draft
from handrail_engine.errors import HandrailError, NotFoundError, RefusedError, RejectedError
from handrail_engine.home import Home
from handrail_engine.protocol.gateway import (
    PHONE_ACTIONS,
    EnableGateway,
    GatewayAddress,
    GetGatewayAddress,
    GetNotifyAction,
    SetNotifyAction,
    StartGateway,
    StoreNotifyAction,
)

_LOGGER = logging.getLogger(__name__)
# Time for the change to be recorded and answered.
_RESTART_AFTER_SECONDS = 1
_BY_PUSH = (
    "What a request does, with the names of your devices, passes through Home Assistant's and"
    " Apple's or Google's push servers."
)


def _supervisor(home: Home) -> Supervisor:
    if home.actor.guarded:
        raise RefusedError("Only a person may set up the gateway")
    supervisor = home.service(Addon).supervisor
    if supervisor is None:
        raise RefusedError(
            "Without Supervisor the add-on cannot set its own options",
            "Edit options.json in its data folder, then restart it.",
        )
    return supervisor


@EnableGateway.handler
def enable(draft: Draft, request: EnableGateway) -> None:
    """Turn the gateway on, and perhaps publish its port."""
    _supervisor(draft.home)
    if not request.publish:
        draft.notes.append("No agent gets in until you admit one.")
        draft.act(StartGateway(publish=False), "Turn on the gateway")
        return
    addon = draft.home.service(Addon)
    draft.notes.append("Only an agent that you admit gets in. Handrail restarts to open the port.")
    if not addon.settings.options.get("gateway", {}).get("ssl"):
        words = "The port is not encrypted. Use it on your own network, and never forward it."
        draft.warn("unencrypted_port", words)
    summary = f"Open port {addon.settings.gateway_port} of this machine to agents"
    draft.act(StartGateway(publish=True), summary)


@StartGateway.handler
def start(home: Home, request: StartGateway) -> GatewayAddress:
    """Start it, and read back its address."""
    addon = home.service(Addon)
    supervisor = _supervisor(home)
    addon.wait(addon.enable_gateway())
    address: GatewayAddress = home.handle(GetGatewayAddress(), home)
    if address["published"] or not request.publish:
        return address
    ports = addon.wait(supervisor.call("GET", "/addons/self/info"))["network"]
    network = dict.fromkeys(ports, address["port"])
    addon.wait(supervisor.call("POST", "/addons/self/options", {"network": network}))
    address = home.handle(GetGatewayAddress(), home)
    if not address["published"]:
        raise RejectedError("Supervisor did not keep the port")
    asyncio.run_coroutine_threadsafe(_restart(supervisor), addon.loop)
    return address


async def _restart(supervisor: Supervisor) -> None:
    """A container gets its ports when it starts."""
    await asyncio.sleep(_RESTART_AFTER_SECONDS)
    try:
        await supervisor.call("POST", "/addons/self/restart")
    except HandrailError as error:
        _LOGGER.warning("Restart the add-on to open the gateway's port: %s", error.message)


@GetNotifyAction.handler
def notified(home: Home, _request: GetNotifyAction) -> str:
    """The action that announces requests, or nothing."""
    return str(home.service(Addon).settings.options.get("gateway", {}).get("notify") or "")


@SetNotifyAction.handler
def notify(draft: Draft, request: SetNotifyAction) -> None:
    """Choose the action that announces requests."""
    home = draft.home
    _supervisor(home)
    action = request.action
    if action == notified(home, GetNotifyAction()):
        return
    if not action:
        draft.act(StoreNotifyAction(action=""), "Stop announcing requests")
        return
    if action not in [f"notify.{name}" for name in home.ha.call("get_services").get("notify", ())]:
        raise NotFoundError(f"Home Assistant has no notify action {action}")
    if action.startswith(PHONE_ACTIONS):
        draft.warn("by_push", _BY_PUSH)
        draft.notes.append("Its buttons work only if the phone is logged in as an administrator.")
    draft.act(StoreNotifyAction(action=action), f"Announce requests with {action}")


@StoreNotifyAction.handler
def store_notify(home: Home, request: StoreNotifyAction) -> str:
    """Save it with Supervisor, read it back, and use it from now on."""
    addon = home.service(Addon)
    supervisor = _supervisor(home)
    saved = addon.wait(supervisor.call("GET", "/addons/self/info"))["options"]
    saved["gateway"].pop("notify", None)
    if request.action:
        saved["gateway"]["notify"] = request.action
    addon.wait(supervisor.call("POST", "/addons/self/options", {"options": saved}))
    kept = addon.wait(supervisor.call("GET", "/addons/self/info"))["options"]
    if kept["gateway"].get("notify", "") != request.action:
        raise RejectedError("Supervisor did not keep the notify action")
    addon.settings.options.setdefault("gateway", {})["notify"] = request.action
    return request.action
