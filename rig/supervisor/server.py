"""Put the stand-in together and serve it."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web

from rig.core import Core
from rig.process import LOOPBACK
from rig.supervisor import (
    app_routes,
    backups,
    core_proxy,
    core_routes,
    discovery,
    ingress,
    jobs,
    lifecycle,
    store,
    system,
)
from rig.supervisor.relay import MIB
from rig.supervisor.replies import envelope
from rig.supervisor.roles import guard
from rig.supervisor.state import SUPERVISOR, Supervisor

PARTS = (ingress, core_proxy, core_routes, app_routes, backups, discovery, jobs, store, system)


@contextlib.asynccontextmanager
async def serve(core: Core, port: int) -> AsyncIterator[Supervisor]:
    """Listen on loopback, and point Core's next start at us."""
    async with contextlib.AsyncExitStack() as stack:
        # A Unix socket's path is limited to about 100 bytes, too few for a test's own folder.
        socket = stack.enter_context(tempfile.TemporaryDirectory(prefix="rig-")) + "/core.sock"
        supervisor = Supervisor(
            core,
            url=f"http://{LOOPBACK}:{port}",
            log=core.log.with_name("supervisor.log"),
            to_core=await stack.enter_async_context(
                _client(aiohttp.UnixConnector(socket, limit=0))
            ),
            to_apps=await stack.enter_async_context(_client(aiohttp.TCPConnector(limit=0))),
        )
        core.env = {
            "SUPERVISOR": f"{LOOPBACK}:{port}",
            "SUPERVISOR_TOKEN": supervisor.core_token,
            "SUPERVISOR_CORE_API_SOCKET": socket,
        }
        app = web.Application(middlewares=[guard, envelope], client_max_size=16 * MIB)
        app[SUPERVISOR] = supervisor
        for part in PARTS:
            app.add_routes(part.routes)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, LOOPBACK, port).start()
        stack.callback(asyncio.create_task(lifecycle.watchdog(supervisor)).cancel)
        yield supervisor


def _client(connector: aiohttp.BaseConnector) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
    )
