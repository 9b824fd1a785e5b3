"""Start the gateway inside the running add-on."""

import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from handrail_addon.addon import ADDON
from handrail_addon.change_runner import CHANGE_RUNNER
from handrail_addon.settings import server_tls
from handrail_engine.errors import HandrailError
from handrail_engine.util.json import Json

from .core_route import CoreRoute
from .freshness import Freshness
from .gateway import Gateway
from .notifying import Notifier
from .reload_watch import watch_reloads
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
    Notifier(gateway).start()
    Freshness(gateway).start()
    gateway.spawn(watch_reloads(gateway))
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
    return server_tls(certificate, key)
