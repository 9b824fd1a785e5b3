"""The add-on's API, and the access rule that stands in front of all of it."""

from dataclasses import replace
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from handrail_addon.auth.admins import Caller
from handrail_engine import __version__
from handrail_engine.changes.planning import make_plan
from handrail_engine.errors import AuthError, HandrailError, RefusedError
from handrail_engine.home import Home
from handrail_engine.protocol.reports import Preview
from handrail_engine.protocol.wire import MODEL_HEADER

from .addon import ADDON, CoreMcp
from .change_runner import CHANGE_RUNNER
from .outcomes import masked_outcome
from .web import APPLY, OUTCOME, PLAN, QUERY, read_body, reply

# The names of the only routes that are served without an admin's token.
PUBLIC = frozenset({"health", "panel"})
CALLER = web.RequestKey("caller", Caller)

api = web.RouteTableDef()


@web.middleware
async def access(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Admit only admins, by way of ingress or the tunnel. A new route is closed by default."""
    if request.match_info.route.name in PUBLIC:
        return await handler(request)
    addon = request.app[ADDON]
    if request.match_info.route.name == "mcp":  # for Core alone, with a token that it was given
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if addon.core_mcp is None or not addon.core_mcp.knows(token):
            raise AuthError("The add-on does not know this token")
        return await handler(request)
    tunnel = _carrier(request)
    # Other add-ons share Supervisor's network and could connect directly.
    by_ingress = addon.supervisor is None or request.remote == addon.settings.ingress_peer
    if not by_ingress and tunnel is None:
        raise RefusedError("The add-on answers only through ingress or its tunnel")
    came_back = addon.tunnels.awaited(tunnel) if addon.tunnels else None
    # What ingress brings has just passed through Core, so Core is not down, only slow or stopping.
    rescue = "X-Ingress-Path" not in request.headers
    caller = await addon.auth.admit(request.headers.get("Authorization", ""), rescue=rescue)
    actor = replace(caller.actor, model=MODEL_HEADER in request.headers)
    request[CALLER] = replace(caller, actor=actor, tunnel=tunnel)
    if came_back:
        came_back.set()
    return await handler(request)


def _carrier(request: web.Request) -> str | None:
    """The tunnel that brought a request. Only ingress is believed about where one came from."""
    addon = request.app[ADDON]
    local = request.get_extra_info("sockname") or ("",)
    trusted = request.remote == addon.settings.ingress_peer
    hops = request.headers.get("X-Forwarded-For", "").replace(",", " ").split() if trusted else []
    return addon.tunnels.carrier(local[0], hops) if addon.tunnels else None


@api.get("/health", name="health")
async def health(request: web.Request) -> web.Response:
    """Supervisor's watchdog. It does not depend on Core: the add-on matters most without it."""
    return reply(request, {"status": "ok"})


@api.post("/mcp", name="mcp")
async def mcp(request: web.Request) -> web.Response:
    """MCP for Core, which publishes it under its own URL."""
    return await cast("CoreMcp", request.app[ADDON].core_mcp).serve(request)


@api.get("/api/status")
async def status(request: web.Request) -> web.Response:
    """Who the caller is, and what answers."""
    caller = request[CALLER]
    return reply(
        request,
        {
            "version": __version__,
            "user": caller.actor.name,
            "supervised": request.app[ADDON].supervisor is not None,
            "core": caller.link is not None,
        },
    )


@api.post("/api/query")
async def query(request: web.Request) -> web.Response:
    """Run a read."""
    body = await read_body(request, QUERY)
    result = await request.app[ADDON].run(request[CALLER], Home.query, body["name"], body["params"])
    return reply(request, result)


@api.post("/api/plan")
async def plan(request: web.Request) -> web.Response:
    """Preview a change."""
    edits = (await read_body(request, PLAN))["edits"]

    def preview(home: Home) -> Preview:
        try:
            report = make_plan(home, edits).preview()
        except HandrailError as error:
            raise home.boundary.error(error) from None
        return home.boundary.change(report)

    return reply(request, await request.app[ADDON].run(request[CALLER], preview))


@api.post("/api/apply")
async def apply(request: web.Request) -> web.Response:
    """Make a change."""
    body = await read_body(request, APPLY)
    caller = request[CALLER]
    running = request.app[CHANGE_RUNNER].apply(caller, body["id"], body["edits"], body["plan"])
    return reply(request, await masked_outcome(request.app[ADDON], caller, running, body["edits"]))


@api.post("/api/outcome")
async def outcome(request: web.Request) -> web.Response:
    """How a change ended."""
    body = await read_body(request, OUTCOME)
    caller = request[CALLER]
    running = request.app[CHANGE_RUNNER].outcome(caller, body["id"])
    return reply(request, await masked_outcome(request.app[ADDON], caller, running, []))
