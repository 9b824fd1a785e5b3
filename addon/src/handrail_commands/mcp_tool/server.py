"""The MCP server, on any transport: tools that take command lines, and the manual."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from handrail_commands.framework.command_table import CommandTable
from handrail_engine import __version__
from handrail_engine.errors import HandrailError

from .jobs import Finished, Jobs, refusal

MANUAL_URI = "handrail://manual"
SERVER_NAME = "handrail"
TOOL = "handrail"
READ_TOOL = "handrail_read"
# It is all that a model is sure to have seen: some routes drop instructions and resources.
_DESCRIPTION = (
    "Diagnose and change Home Assistant with handrail command lines, one per line (no shell)."
    " Try: find TEXT; ent show|hist|who ID; doctor; auto why|cat ID; auto set ID PATH VALUE;"
    " svc call light.turn_on entity_id=ID; COMMAND --help. An ID may be a name."
    " Manual: rtfm --core. "
)
_READ_ONLY = "Read-only: changes are only previewed."
_WRITES = "A change is previewed; apply it with: confirm PLAN. Actions run at once."
_AGENT_WRITES = (
    "Add --confirm to a change: the owner sees its diff and approves, in the same call."
    " Without it, it is a preview. Actions need no --confirm."
)
_READ_DESCRIPTION = "The same, for reads and previews only. Prefer it for those."

# The jobs of whoever makes a call with this `_meta`. It raises for a caller who may not.
FindJobs = Callable[[Mapping[str, Any]], Awaitable[Jobs]]


def _tool(name: str, description: str, *, read_only: bool) -> types.Tool:
    return types.Tool(
        name=name,
        description=description,
        input_schema={
            "type": "object",
            "properties": {
                "command": {"type": "string"},
                "stdin": {"type": "string", "description": "text for -f -"},
            },
            "required": ["command"],
        },
        annotations=types.ToolAnnotations(read_only_hint=read_only),
    )


def _tools(*, allow_writes: bool, is_agent: bool) -> list[types.Tool]:
    if not allow_writes:
        return [_tool(TOOL, _DESCRIPTION + _READ_ONLY, read_only=True)]
    writes = _AGENT_WRITES if is_agent else _WRITES
    return [
        _tool(TOOL, _DESCRIPTION + writes, read_only=False),
        _tool(READ_TOOL, _READ_DESCRIPTION, read_only=True),
    ]


def _result(finished: Finished) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in finished.blocks]
    for picture in finished.pictures:
        image = types.ImageContent(data=picture["data"], mime_type=picture["media_type"])
        content.append(image)
    return types.CallToolResult(content=content, is_error=finished.failed)


def make_server(
    commands: CommandTable, find_jobs: FindJobs, *, allow_writes: bool, is_agent: bool
) -> Server[Any]:
    """The server for one session, or for one HTTP request."""
    tools = _tools(allow_writes=allow_writes, is_agent=is_agent)
    names = [tool.name for tool in tools]

    async def list_tools(_ctx: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_ctx: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"The tools are: {', '.join(names)}")
        try:
            jobs = await find_jobs(params.meta or {})
        except HandrailError as error:
            return _result(refusal(error.message))
        arguments = dict(params.arguments or {})
        text = arguments.pop("command", None)
        stdin = arguments.pop("stdin", None)
        if arguments or not isinstance(text, str) or not isinstance(stdin, str | None):
            return _result(refusal("give `command`, and optionally `stdin`, as text"))
        return _result(await jobs.call(text, stdin, read_only=params.name == READ_TOOL))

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
            uri=MANUAL_URI, mime_type="text/markdown", text=whole(commands)
        )
        return types.ReadResourceResult(contents=[text])

    return Server(
        SERVER_NAME,
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )
