"""The running add-on: what its routes and background jobs share."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from ssl import SSLContext
from typing import Any, Protocol, TypeVar

import aiohttp
from aiohttp import web

from handrail_addon.auth.admins import Authenticator, Caller
from handrail_addon.auth.confirmed import Confirmed
from handrail_addon.auth.ha_tokens import AuthStore
from handrail_addon.tunnel.manager import Tunnels
from handrail_engine.errors import HandrailError
from handrail_engine.home import STATE_FOLDER, Actor, Home
from handrail_engine.home.kept_registry import KeptRegistry
from handrail_engine.tree import Folder

from .core_link import CoreLink, Endpoint
from .idle_memory import Tidier
from .settings import Settings
from .supervisor import Supervisor

T = TypeVar("T")


class AgentGate(Protocol):
    """What the add-on needs of the gateway, which is imported only when it is on."""

    def home(self, **parts: Any) -> Home:
        """An agent's setting."""


class CoreMcp(Protocol):
    """The part of the gateway that answers Core's MCP requests."""

    def knows(self, token: str) -> bool:
        """Whether this is the token that Core was given."""

    async def serve(self, request: web.Request) -> web.Response:
        """Answer a request that has that token."""


class Addon:
    """Made on the event loop. Engine code gets a `Home` from it and runs in a worker thread."""

    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        self.settings = settings
        self.session = session
        self.loop = asyncio.get_running_loop()
        self.folder = Folder(settings.config_dir)
        registry = KeptRegistry()
        self.tidier = Tidier(self.folder, registry)
        self.supervisor = Supervisor(session, settings) if settings.supervisor_token else None
        self.auth = Authenticator(
            AuthStore(settings.config_dir),
            Confirmed(settings.data_dir / "confirmed.json"),
            lambda token: CoreLink(session, self.core_endpoint, token),
            lambda: self.own_link() if self.supervisor else None,
        )
        # The add-on's own identity, for work that no admin's request is behind.
        self.link = self.own_link()
        # What `home.service(kind)` hands to the add-on's own operations.
        self.services: dict[type, object] = {Addon: self, KeptRegistry: registry}
        self.tunnels: Tunnels | None = None
        self.gateway: AgentGate | None = None
        self.no_gateway = "The gateway is off"
        # Starts the gateway in the running add-on.
        self.start_gateway: Callable[[], Awaitable[None]] | None = None
        self.core_mcp: CoreMcp | None = None
        # What a tunnel offers besides the API, each with its port and its TLS.
        self.tunnel_services: list[tuple[web.Server, int, SSLContext | None]] = []
        self._core: Endpoint | None = None

    def home(self, caller: Caller) -> Home:
        """The setting for one request."""
        make = self.gateway.home if self.gateway and caller.actor.agent else Home
        return make(
            link=caller.link,
            recovery_link=caller.recovery_link,
            folder=self.folder,
            state_dir=self.settings.config_dir / STATE_FOLDER,
            actor=caller.actor,
            packages=("handrail_addon.ops",),
            services={**self.services, Caller: caller},
        )

    def own_caller(self, actor: Actor | None = None) -> Caller:
        """A caller that reaches Core as the add-on itself."""
        return Caller(actor or Actor("Handrail"), self.link)

    async def run(self, caller: Caller, job: Callable[..., Any], *args: Any) -> Any:
        """Run `job(home, *args)` in a worker thread."""
        try:
            return await asyncio.to_thread(self._work, caller, job, args)
        finally:
            self.tidier.after_job()

    def _work(self, caller: Caller, job: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        home = self.home(caller)
        try:
            return job(home, *args)
        finally:
            # A home is in a reference cycle; its snapshots must not wait for a full collection.
            home.look_again()

    def wait(self, job: Coroutine[Any, Any, T]) -> T:
        """From a worker thread: run a coroutine on the event loop."""
        return asyncio.run_coroutine_threadsafe(job, self.loop).result()

    async def enable_gateway(self) -> None:
        """Turn on `gateway.enabled` with Supervisor, and start the gateway without a restart."""
        running = self.settings.options.setdefault("gateway", {})
        if running.get("enabled") or self.supervisor is None or self.start_gateway is None:
            return
        saved = (await self.supervisor.call("GET", "/addons/self/info"))["options"]
        saved["gateway"]["enabled"] = True
        await self.supervisor.call("POST", "/addons/self/options", {"options": saved})
        if not running.get("enabled"):  # another request may have come first
            running["enabled"] = True
            await self.start_gateway()

    async def core_endpoint(self) -> Endpoint:
        """Core itself, where a user's token counts; Supervisor's proxy takes only add-ons'."""
        if self.supervisor is None:
            return Endpoint(self.settings.ha_url, f"{self.settings.ha_url}/api/websocket")
        try:
            info = await self.supervisor.call("GET", "/core/info")
        except HandrailError:  # Supervisor restarts to update itself, and Core runs on
            if self._core is None:
                raise
            return self._core
        base = f"{'https' if info['ssl'] else 'http'}://{self.settings.core_host}:{info['port']}"
        self._core = Endpoint(base, f"{base}/api/websocket", verify_tls=False)
        return self._core

    def own_link(self) -> CoreLink:
        """A further link with the add-on's own identity."""
        token = self.settings.supervisor_token or self.settings.ha_token
        return CoreLink(self.session, self._own_endpoint, token)

    async def _own_endpoint(self) -> Endpoint:
        if self.supervisor is None:
            return await self.core_endpoint()
        base = f"{self.settings.supervisor_url}/core"
        return Endpoint(base, f"{base}/websocket")


ADDON = web.AppKey("addon", Addon)
