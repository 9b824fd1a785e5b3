"""Serve MCP over streamable HTTP. Imported at the first such request: the SDK is large."""

import asyncio
import logging
from collections.abc import Mapping, MutableMapping
from typing import Any

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from handrail_addon.web import read_bytes
from handrail_commands.mcp_tool.calls import Calls
from handrail_commands.mcp_tool.jobs import HOST_SECONDS, Jobs
from handrail_commands.mcp_tool.server import FindJobs, make_server
from handrail_engine.protocol.wire import MAX_REQUEST_BYTES

from .agent_context import AgentSession
from .gateway import Gateway
from .ha_users import agent_of_user

# Core gives up after 30 s.
CORE_SECONDS = 25
# HTTP keeps no session. After such a pause, the manual is delivered again.
CONVERSATION_SECONDS = 600
# Core sets it, and drops whatever the client sent.
_USER_ID = "io.home-assistant/user_id"

# The SDK reports each request's start and end.
logging.getLogger("mcp").setLevel(logging.WARNING)


async def serve_agent(request: web.Request, gateway: Gateway, agent: str) -> web.Response:
    """Answer an agent whose token has been checked."""

    async def find_jobs(_meta: object) -> Jobs:
        return _jobs_of(gateway, agent, HOST_SECONDS, pictures=True)

    return await _serve(request, find_jobs)


async def serve_core(request: web.Request, gateway: Gateway) -> web.Response:
    """Answer Core, whose token has been checked. Each call is that of the user whom it names."""

    async def find_jobs(meta: Mapping[str, Any]) -> Jobs:
        agent = await agent_of_user(gateway, meta.get(_USER_ID))
        await gateway.admit(agent, "reads_per_minute")
        # Core turns a whole result into text, an image's bytes included.
        return _jobs_of(gateway, agent, CORE_SECONDS, pictures=False)

    return await _serve(request, find_jobs)


def _jobs_of(gateway: Gateway, agent: str, seconds: float, *, pictures: bool) -> Jobs:
    if agent not in gateway.mcp_jobs:
        session = AgentSession(gateway, agent)
        calls = Calls(session, allow_writes=True, manual=True, forgets_after=CONVERSATION_SECONDS)
        gateway.mcp_jobs[agent] = Jobs(calls, seconds, pictures=pictures)
    return gateway.mcp_jobs[agent]


async def _serve(request: web.Request, find_jobs: FindJobs) -> web.Response:
    """Hand one request to the SDK, which speaks ASGI."""
    body = await read_bytes(request)
    received: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    received.put_nowait({"type": "http.request", "body": body})
    sent: list[MutableMapping[str, Any]] = []

    async def send(message: MutableMapping[str, Any]) -> None:
        sent.append(message)

    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
    }
    manager = StreamableHTTPSessionManager(
        make_server(AgentSession.commands, find_jobs, allow_writes=True, is_agent=True),
        json_response=True,
        stateless=True,
        max_request_body_size=MAX_REQUEST_BYTES,
    )
    async with manager.run():
        await manager.handle_request(scope, received.get, send)
    start, *parts = sent
    return web.Response(
        status=start["status"],
        headers={name.decode(): value.decode() for name, value in start["headers"]},
        body=b"".join(part.get("body", b"") for part in parts),
    )
