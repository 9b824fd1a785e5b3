"""Serve the MCP tools on stdio."""

import asyncio

from mcp.server.stdio import stdio_server

from handrail_commands.mcp_tool.calls import Calls
from handrail_commands.mcp_tool.jobs import Jobs
from handrail_commands.mcp_tool.server import make_server


def serve(calls: Calls, *, allow_writes: bool) -> None:
    """Serve until the client closes stdin."""
    jobs = Jobs(calls)

    async def find_jobs(_meta: object) -> Jobs:
        return jobs

    server = make_server(
        calls.commands, find_jobs, allow_writes=allow_writes, is_agent=calls.is_agent
    )

    async def talk() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    # Not asyncio.run, which would wait for a call that nobody is listening to any more.
    asyncio.new_event_loop().run_until_complete(talk())
    jobs.close()
