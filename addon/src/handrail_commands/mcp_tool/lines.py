"""The lines that one call holds, and the lines that its answer suggests."""

import re
import shlex

from handrail_commands.dispatch.parser import MAX_LINE, named_command
from handrail_commands.framework.command import Effect
from handrail_commands.framework.command_table import CommandTable
from handrail_engine.errors import LimitError

MAX_LINES = 30
_SUGGESTED = re.compile(r"(`?)\bhandrail ([a-z][^`\n]*)(`?)")
_BARE_CONFIRM = re.compile(r" --confirm(?! --plan)")


def split_lines(text: str) -> list[str]:
    """Each command line. A line break inside quotes, or after a backslash, does not end one."""
    if len(text) > MAX_LINE:
        raise LimitError(f"A command line holds {MAX_LINE:,} characters at most", "Use stdin.")
    lines = []
    line = ""
    quote = ""
    chars = iter(text.replace("\r\n", "\n"))
    for char in chars:
        if char == "\\" and quote != "'":
            escaped = next(chars, "")
            line += "" if escaped == "\n" else char + escaped
        elif char == "\n" and not quote:
            lines.append(line)
            line = ""
        else:
            line += char
            if char == quote:
                quote = ""
            elif char in "'\"" and not quote and not _is_comment(line):
                quote = char
    wanted = [each for each in (*lines, line) if each.strip() and not _is_comment(each)]
    if len(wanted) > MAX_LINES:
        raise LimitError(f"A call takes {MAX_LINES} lines at most", "Nothing was run.")
    return wanted or [""]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def waited_for(text: str) -> str | None:
    """The id in `wait ID`, which only MCP has."""
    match = re.fullmatch(r"\s*(?:handrail +)?wait +(\S+)\s*", text)
    return match[1] if match else None


def as_request_wait(request_id: str) -> str:
    """The line that waits for a gateway's request."""
    return shlex.join(["gateway", "wait", request_id])


def reworded(text: str, table: CommandTable, *, keep_confirm: bool = False) -> str:
    """Make suggested lines fit MCP, where a change starts as a preview and there is no shell."""

    def fitted(match: re.Match[str]) -> str:
        opening, line, closing = match.groups()
        command = named_command(table, line.split())
        if command and command.effect is not Effect.LOCAL:
            if keep_confirm:
                return match[0]
            return f"{opening}handrail {_BARE_CONFIRM.sub('', line)}{closing}"
        if opening and closing:
            return f"{match[0]} (for the user, in a shell)"
        return match[0]

    return _SUGGESTED.sub(fitted, text)
