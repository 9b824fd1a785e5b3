"""MCP under Home Assistant's own URL and login: whether it is on, and Core's token for it."""

import asyncio
import contextlib
import hmac
import importlib
import json
import logging
import secrets
import threading
from dataclasses import asdict, dataclass

from aiohttp import web

from handrail_engine.errors import HandrailError, RefusedError, RejectedError
from handrail_engine.ha.api import HA
from handrail_engine.util.json import Json

from . import publishing
from .gateway import Gateway
from .ha_users import admit_admins, revoke_users

_LOGGER = logging.getLogger(__name__)
_RETRY_SECONDS = 30


@dataclass
class Setup:
    """What turning the route on has made, and turning it off takes away."""

    is_on: bool = False
    discovery: str = ""
    entry: str = ""
    # The entry of Core's MCP server, unless the owner had one already.
    own_server: str = ""


class CoreRoute:
    """Made with the gateway. Its plain methods run in a worker thread."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._addon = gateway.addon
        stored = gateway.store.run("SELECT value FROM settings WHERE name = 'core_route'")
        self.setup = Setup(**json.loads(stored[0]["value"])) if stored else Setup()
        self._token = ""
        self._switching = threading.Lock()

    def knows(self, token: str) -> bool:
        """Whether this is the token that Core was given."""
        return bool(self._token) and hmac.compare_digest(
            self._token.encode(), token.encode(errors="replace")
        )

    async def serve(self, request: web.Request) -> web.Response:
        """Answer a request that has that token."""
        await load_mcp()
        from .mcp_http import serve_core

        return await serve_core(request, self._gateway)

    async def resume(self) -> None:
        """At each start, give Core a new token. That also makes it fetch the tool list again."""
        while self.setup.is_on:
            try:
                await self._announce()
            except HandrailError as error:
                _LOGGER.warning("Cannot announce MCP to Home Assistant: %s", error.message)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                return

    def api_id(self) -> str:
        """The name of our tools in Core, with which their URL ends."""
        return f"mcp-{self._addon.wait(self._ask('GET', '/addons/self/info'))['slug']}"

    def turn_on(self, ha: HA) -> None:
        """Announce the server and finish both flows. If that fails, nothing stays published."""
        with self._switching:
            was_on = self.setup.is_on
            try:
                self._publish(ha)
            except HandrailError:
                if not was_on:
                    with contextlib.suppress(HandrailError):
                        self._withdraw(ha)
                raise

    def turn_off(self, ha: HA) -> None:
        """End every user's access, and take away what turning on has made."""
        with self._switching:
            self._withdraw(ha)

    def _publish(self, ha: HA) -> None:
        setup = self.setup
        server = publishing.server_entry(ha)
        if server and server["state"] != "loaded":
            raise RefusedError(
                f"Home Assistant's Model Context Protocol integration is {server['state']}",
                "Enable it or delete it under Settings > Devices & services.",
            )
        publishing.drop_offers(ha, setup.discovery)
        self._addon.wait(self._announce())
        setup.entry = publishing.accept_discovery(ha, setup.discovery, setup.entry)
        self._save()
        if server is None:
            setup.own_server = publishing.add_server(ha)
            self._save()
            try:
                publishing.narrow_server(ha, setup.own_server, self.api_id())
            except HandrailError:
                publishing.remove_entry(ha, setup.own_server)
                raise
        self._addon.wait(admit_admins(self._gateway))
        setup.is_on = True
        self._save()

    def _withdraw(self, ha: HA) -> None:
        setup = self.setup
        self._token = ""
        setup.is_on = False
        self._save()
        self._addon.wait(revoke_users(self._gateway))
        if setup.discovery:
            # Core offers an entry again if it is deleted while its announcement stands.
            with contextlib.suppress(RejectedError):  # Supervisor no longer has it
                self._addon.wait(self._ask("DELETE", f"/discovery/{setup.discovery}"))
        if setup.own_server:
            publishing.remove_entry(ha, setup.own_server)
        publishing.await_removal(ha, setup.entry)
        publishing.drop_offers(ha, setup.discovery)
        self.setup = Setup()
        self._save()

    async def _announce(self) -> None:
        info = await self._ask("GET", "/addons/self/info")
        self._token = secrets.token_urlsafe(32)
        # The add-on's own port: the gateway's may have a certificate for another name.
        url = f"http://{info['hostname']}:{self._addon.settings.port}/mcp"
        message = {"service": "mcp", "config": {"url": url, "token": self._token}}
        self.setup.discovery = (await self._ask("POST", "/discovery", message))["uuid"]
        self._save()

    async def _ask(self, method: str, path: str, body: Json | None = None) -> Json:
        if self._addon.supervisor is None:
            raise needs_supervisor()
        return dict(await self._addon.supervisor.call(method, path, body) or {})

    def _save(self) -> None:
        text = json.dumps(asdict(self.setup))
        self._gateway.store.run("REPLACE INTO settings VALUES ('core_route', ?)", text)


def needs_supervisor() -> RefusedError:
    """The error beside HA Container."""
    return RefusedError(
        "Home Assistant publishes an add-on's MCP server only under Supervisor",
        "Give the assistant a token instead: `handrail gateway agent add NAME`.",
        code="no_supervisor",
    )


async def load_mcp() -> None:
    """The SDK takes seconds to import on a small board, which must not stall the event loop."""
    await asyncio.to_thread(importlib.import_module, ".mcp_http", __package__)
