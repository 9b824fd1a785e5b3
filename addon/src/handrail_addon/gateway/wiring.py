"""Start the gateway inside the running add-on."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from handrail_addon.addon import ADDON
from handrail_addon.change_runner import CHANGE_RUNNER
from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA
from handrail_engine.protocol.reports import RequestStatus
from handrail_engine.util.json import Json

from .core_route import CoreRoute
from .gateway import Gateway
from .server import make_server
from .telegram import Telegram

_LOGGER = logging.getLogger(__name__)
SSL_FOLDER = Path("/ssl")


@asynccontextmanager
async def serving(app: web.Application) -> AsyncIterator[None]:
    """Serve agents. If that cannot start, the rest of the add-on still must."""
    addon = app[ADDON]
    settings = addon.settings
    options = addon.settings.options
    try:
        tls = _tls(options["gateway"])
        gateway = Gateway(addon, app[CHANGE_RUNNER])
        route = CoreRoute(gateway)
        addon.gateway = gateway
        # A caller that hangs up must be noticed at once: that withdraws its request.
        runner = web.AppRunner(
            make_server(gateway), access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await runner.setup()
        await gateway.approvals.resume()
        await web.TCPSite(runner, settings.host, settings.gateway_port, ssl_context=tls).start()
    except (HandrailError, OSError) as error:
        addon.gateway = None
        addon.no_gateway = f"The gateway could not start: {error}"
        _LOGGER.error("%s", addon.no_gateway)  # noqa: TRY400
        yield
        return
    _LOGGER.info("The gateway is listening on port %d", settings.gateway_port)
    addon.core_mcp = route
    gateway.spawn(route.resume())
    if runner.server:
        addon.tunnel_services.append((runner.server, settings.gateway_port, tls))
    if options.get("telegram", {}).get("token"):
        Telegram(gateway, options["telegram"]).start()
    if action := options["gateway"].get("notify"):
        gateway.approvals.listeners.append(
            lambda request, status: (
                gateway.spawn(_notify(gateway, action, request))
                if status == RequestStatus.PENDING
                else None
            )
        )
    try:
        yield
    finally:
        gateway.approvals.stopping = True
        await runner.cleanup()


def _tls(options: Json) -> ssl.SSLContext | None:
    if not options.get("ssl"):
        return None
    certificate = SSL_FOLDER / options.get("certfile", "fullchain.pem")
    key = SSL_FOLDER / options.get("keyfile", "privkey.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise HandrailError(f"cannot use {certificate} with {key}: {error.strerror}") from None
    return context


async def _notify(gateway: Gateway, action: str, request_id: str) -> None:
    """Notifiers take markup of many kinds, so this one holds nothing that an agent wrote."""
    addon = gateway.addon
    agent = gateway.store.request(request_id)["agent"]
    data: Json = {"title": "Handrail", "message": f"{agent} asks for approval ({request_id})."}
    try:
        if addon.supervisor:
            slug = (await addon.supervisor.call("GET", "/addons/self/info"))["slug"]
            path = f"/app/{slug}"
            data["message"] += f" Open {path}"
            data["data"] = {"url": path, "clickAction": path}
        await asyncio.to_thread(HA(addon.link).service, action.strip().lower(), data)
    except HandrailError as error:
        gateway.problems["Notify action"] = error.message
        _LOGGER.warning("Cannot notify with %s: %s", action, error.message)
    else:
        gateway.problems.pop("Notify action", None)
