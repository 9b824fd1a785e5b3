"""The gateway's own port. It serves these routes and nothing else, and only to agents."""

from typing import Any

import voluptuous as vol
from aiohttp import web
from aiohttp.typedefs import Handler

from handrail_addon.web import APPLY, OUTCOME, PLAN, QUERY, errors, read_body, reply
from handrail_engine import __version__
from handrail_engine.errors import RefusedError
from handrail_engine.protocol.wire import MAX_REQUEST_BYTES

from .approvals import HOLD_SECONDS
from .core_route import load_mcp
from .gateway import GATEWAY, Gateway
from .relay import Relay

_AGENT = web.RequestKey("agent", str)
_APPLY = APPLY.extend({vol.Optional("wait", default=True): bool})
_WAIT = OUTCOME.extend({vol.Optional("seconds", default=HOLD_SECONDS): vol.Any(int, float)})
_routes = web.RouteTableDef()


def make_server(gateway: Gateway) -> web.Application:
    """The application behind the gateway's port."""
    app = web.Application(middlewares=[errors, _access], client_max_size=MAX_REQUEST_BYTES)
    app[GATEWAY] = gateway
    app.add_routes(_routes)
    return app


@web.middleware
async def _access(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.match_info.route.name == "relay":  # its token comes in the first frame
        return await handler(request)
    gateway = request.app[GATEWAY]
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    agent = request[_AGENT] = gateway.agent_of(token)
    if request.match_info.http_exception:
        raise RefusedError(
            "An agent cannot use Home Assistant's own API", "Ask an administrator to run it."
        )
    if request.path not in (
        "/api/outcome",
        "/api/withdraw",
    ):  # how a request ended is never refused
        gateway.count(agent, "per_minute" if request.path == "/api/apply" else "reads_per_minute")
    return await handler(request)


async def _parts(request: web.Request, schema: vol.Schema) -> tuple[Gateway, str, Any]:
    return request.app[GATEWAY], request[_AGENT], await read_body(request, schema)


@_routes.get("/api/websocket", name="relay")
async def _relay(request: web.Request) -> web.StreamResponse:
    return await Relay(request.app[GATEWAY]).serve(request)


@_routes.route("*", "/mcp")
async def _mcp(request: web.Request) -> web.Response:
    await load_mcp()
    from .mcp_http import serve_agent

    return await serve_agent(request, request.app[GATEWAY], request[_AGENT])


@_routes.get("/api/status")
async def _status(request: web.Request) -> web.Response:
    supervised = request.app[GATEWAY].addon.supervisor is not None
    facts = {"version": __version__, "user": request[_AGENT], "supervised": supervised}
    return reply(request, facts | {"core": True})


@_routes.post("/api/query")
async def _query(request: web.Request) -> web.Response:
    gateway, agent, body = await _parts(request, QUERY)
    return reply(request, await gateway.query(agent, body["name"], body["params"]))


@_routes.post("/api/plan")
async def _plan(request: web.Request) -> web.Response:
    gateway, agent, body = await _parts(request, PLAN)
    return reply(request, await gateway.preview(agent, body["edits"]))


@_routes.post("/api/apply")
async def _apply(request: web.Request) -> web.Response:
    gateway, agent, body = await _parts(request, _APPLY)
    return reply(request, await gateway.approvals.submit(agent, body))


@_routes.post("/api/outcome")
async def _outcome(request: web.Request) -> web.Response:
    gateway, agent, body = await _parts(request, _WAIT)
    return reply(request, await gateway.approvals.wait(agent, body["id"], body["seconds"]))


@_routes.post("/api/withdraw")
async def _withdraw(request: web.Request) -> web.Response:
    gateway, agent, body = await _parts(request, OUTCOME)
    return reply(request, gateway.approvals.withdraw(agent, body["id"]))
