"""The MCP server on stdio: one tool that takes a command line, and the manual as a resource."""

import asyncio
import threading
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from handrail_commands.framework.host import Host
from handrail_engine import __version__

from .calls import Calls

MANUAL_URI = "handrail://manual"
_DESCRIPTION = (
    "Diagnose and change Home Assistant with a handrail command line (no shell). Try: doctor;"
    " auto why ID; find TEXT; ent show ID; ent hist ID; auto set ID PATH VALUE; rtfm --core;"
    " COMMAND --help. "
)
_WRITES = {
    False: "Read-only: changes are only previewed.",
    True: "A change is previewed; repeat it with --confirm --plan ID. Actions run at once.",
}


def _tool(*, allow_writes: bool) -> types.Tool:
    return types.Tool(
        name="handrail",
        description=_DESCRIPTION + _WRITES[allow_writes],
        input_schema={
            "type": "object",
            "properties": {
                "command": {"type": "string"},
                "stdin": {"type": "string", "description": "text for -f -"},
            },
            "required": ["command"],
        },
        annotations=types.ToolAnnotations(read_only_hint=not allow_writes),
    )


def _result(blocks: list[str], *, failed: bool) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=block) for block in blocks]
    return types.CallToolResult(content=content, is_error=failed)


def make_server(calls: Calls, *, allow_writes: bool) -> Server[Any]:
    """The server for one session."""

    async def list_tools(_ctx: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(allow_writes=allow_writes)])

    async def call_tool(_ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name != "handrail":
            raise MCPError(types.INVALID_PARAMS, "The only tool is handrail")
        arguments = dict(params.arguments or {})
        line = arguments.pop("command", None)
        stdin = arguments.pop("stdin", None)
        if arguments or not isinstance(line, str) or not isinstance(stdin, str | None):
            return _result(["error: give `command`, and optionally `stdin`, as text"], failed=True)
        host = Host(stdin)
        try:
            blocks, failed = await asyncio.to_thread(calls.call, line, host)
        except asyncio.CancelledError:  # which must withdraw a request that waits for approval
            threading.Thread(target=host.abandon, daemon=True).start()
            raise
        result = _result(blocks, failed=failed)
        for picture in host.pictures:
            image = types.ImageContent(data=picture["data"], mime_type=picture["media_type"])
            result.content.append(image)
        return result

    async def list_resources(_ctx: object, _params: object) -> types.ListResourcesResult:
        manual = types.Resource(uri=MANUAL_URI, name="manual", mime_type="text/markdown")
        return types.ListResourcesResult(resources=[manual])

    async def read_resource(
        _ctx: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        from handrail_commands.manual.pages import whole

        if str(params.uri) != MANUAL_URI:
            raise MCPError(types.INVALID_PARAMS, f"The only resource is {MANUAL_URI}")
        text = types.TextResourceContents(
            uri=MANUAL_URI, mime_type="text/markdown", text=whole(calls.commands)
        )
        return types.ReadResourceResult(contents=[text])

    return Server(
        "handrail",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )
