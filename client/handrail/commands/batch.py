"""Run many command lines over one connection."""

import json
from typing import Annotated

from handrail.context import TABLE, ClientContext
from handrail.frontends.session import Session
from handrail_commands.dispatch.parser import parse_line
from handrail_commands.dispatch.runner import as_error, require_same_home
from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import Answer, RawText
from handrail_commands.output import render
from handrail_engine.errors import HandrailError, LimitError, RefusedError, UsageError
from handrail_engine.util.json import Json

MAX_LINES = 1000


class _Model(Host):
    """The sender of a tool call."""

    for_model = True


@command("batch", Effect.LOCAL, "batch -f morning.txt", "batch --json")
def batch(
    ctx: ClientContext,
    *,
    file: Annotated[FileText, Arg("a command line per line", ("-f",), "FILE")] = FileText("-"),  # noqa: B008
) -> RawText:
    """Run many command lines over one connection.

    Every line is parsed before any runs. After a failure, reads go on and writes do not; the exit
    code is the first failure's. A line may also be a JSON call of a tool from `rtfm --tools`.
    This is not a transaction: that is `change apply`.
    """
    if ctx.options.confirm or ctx.options.dry_run or ctx.options.plan or ctx.options.backup:
        raise UsageError("Put --confirm, --plan, --dry-run and --backup on the lines themselves")
    session = Session(ctx.options)
    lines = list(map(str.strip, file.split("\n")))
    if len(lines) > MAX_LINES + 1:
        raise LimitError(f"A batch takes {MAX_LINES} lines at most")
    wanted = []
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            wanted.append((number, line, _parsed(number, line)))
    items: list[Json] = []
    text = []
    code = 0
    for number, line, invocation in wanted:
        invocation.options.json |= ctx.options.json
        ctx.host.teach(invocation._replace(options=ctx.options))
        host = _Model() if line.startswith("{") else _for_a_line(ctx.host)
        answer = _run(session, invocation, host, line, failed=bool(code))
        code = code or answer.code
        text += [f"$ {line}\n", answer.out, *(f"{remark}\n" for remark in answer.remarks)]
        if ctx.options.json:
            items.append({"id": number, "command": line, "exit_code": answer.code, **_data(answer)})
    if ctx.options.json:
        return RawText("", {"items": items, "total": len(items), "skipped": []}, exit_code=code)
    return RawText("".join(text), exit_code=code)


def _for_a_line(shell: Host) -> Host:
    """At a terminal its answer is laid out, but has no colour: the batch's text holds no codes."""
    host = shell.with_stdin(None)
    if host.screen.terminal:
        from handrail.frontends.pretty.painter import RichPainter

        host.screen = host.screen._replace(painter=RichPainter(colour=False))
    return host


def _parsed(number: int, line: str) -> Invocation:
    from handrail_commands.manual.tools import parse_call

    try:
        parsed = parse_call(TABLE, line) if line.startswith("{") else parse_line(TABLE, line)
        if not isinstance(parsed, Invocation):
            raise UsageError(f"`{line}` is not a whole command")
        require_same_home(parsed)
    except HandrailError as error:
        error.message = f"Line {number}: {error.message}. Nothing was run"
        raise
    return parsed


def _run(
    session: Session, invocation: Invocation, host: Host, line: str, *, failed: bool
) -> Answer:
    options = invocation.options
    error: HandrailError = RefusedError("Not run, as an earlier line failed", code="not_run")
    if not (failed and options.writes(invocation.effect)):
        try:
            with session.running(invocation, host, line) as result:
                out = "".join(render.render(result, options, host.screen))
            out += "" if out.endswith("\n") or not out else "\n"
            return Answer(out, render.remarks(result, options), render.exit_code(result, options))
        except Exception as raised:  # noqa: BLE001  # one line's failure is its own answer
            error = as_error(raised)
    return Answer("", [render.error_text(error, as_json=options.json)], error.exit_code)


def _data(answer: Answer) -> Json:
    if answer.code and not answer.out:
        return dict(json.loads(answer.remarks[-1]))
    try:
        return {"result": json.loads(answer.out)}
    except ValueError:  # a stream has an object a line
        return {"result": [json.loads(line) for line in answer.out.splitlines()]}
