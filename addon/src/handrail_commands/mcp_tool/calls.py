"""What one call of the MCP tool may do, and the text that it gets back."""

import time
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple, Protocol, TypeGuard

from handrail_commands.dispatch.help import help_text
from handrail_commands.dispatch.parser import Help, parse_line
from handrail_commands.dispatch.runner import as_error, require_same_home
from handrail_commands.framework.command import Effect
from handrail_commands.framework.command_table import CommandTable
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import Options
from handrail_commands.framework.previews import Previews
from handrail_commands.framework.results import (
    Answer,
    ChangeResult,
    Listing,
    RawText,
    Report,
    Result,
)
from handrail_commands.manual import delivery
from handrail_commands.output import render
from handrail_commands.output.narrow import BYTES_PER_TOKEN, tokens
from handrail_commands.verbs.views import short
from handrail_engine.errors import HandrailError, LimitError, NotFoundError, RefusedError
from handrail_engine.protocol.reports import Outcome, ReportStatus, as_outcome, has_ended

from .lines import reworded, split_lines

# What cannot be cut is refused beyond this; MCP hosts drop larger answers.
MAX_TOKENS = 20_000
_ALLOW_WRITES = "the user must start this server with --allow-writes"
_ECHOED = 60

# The blocks to answer with, and whether the call failed.
Reply = tuple[list[str], bool]


class Session(Protocol):
    """Runs command lines against one home."""

    commands: CommandTable
    # Whether the caller is an agent behind the gateway.
    is_agent: bool

    def running(
        self, invocation: Invocation, host: Host, line: str
    ) -> AbstractContextManager[Result]:
        """Run an admitted line. Render the result inside the block."""


class _Ran(NamedTuple):
    answer: Answer
    # Its request has not ended, so that what follows cannot count on it.
    is_open: bool = False


class Calls:
    """What one caller has been shown, and may do.

    Without a session, a pause of `forgets_after` seconds is taken to begin a new conversation.
    """

    def __init__(
        self,
        session: Session,
        *,
        allow_writes: bool,
        manual: bool,
        forgets_after: float = float("inf"),
    ) -> None:
        self.commands = session.commands
        self.is_agent = session.is_agent
        self._session = session
        self._allow_writes = allow_writes
        # Behind a gateway, --confirm can hand a change straight to a person.
        self._takes_confirm = allow_writes and session.is_agent
        self._manual = delivery.mode() if manual else "off"
        self._sent: list[str] = []
        self._forgets_after = forgets_after
        self._last_call = time.monotonic()
        self._previews = Previews()

    def call(self, text: str, host: Host, *, read_only: bool = False) -> Reply:
        """Run a call's lines. After a failure or an open request, reads go on and writes do not."""
        host.for_model = True
        host.previews = self._previews if self._allow_writes else None
        families: list[str] = []
        try:
            lines = self._parsed(text, families, read_only=read_only)
        except Exception as raised:  # noqa: BLE001  # the boundary: one call must not end the server
            return [self._failure(raised, text).out, *self._pages(families)], True
        blocks = []
        failed = False
        writes_go_on = True
        room = MAX_TOKENS
        for line, parsed in lines:
            answer, is_open = self._run(line, parsed, host, room, writes_go_on=writes_go_on)
            failed |= answer.code != 0
            writes_go_on = writes_go_on and not failed and not is_open
            # What is left must always hold a write's outcome.
            room = max(room - tokens(answer.out), MAX_TOKENS // 20)
            out = answer.out or "(nothing)"
            if len(lines) > 1:
                out = f"$ {short(line.strip(), _ECHOED)}\n{out}"
            blocks += [out, self._reworded("\n".join(answer.remarks))]
        return [*filter(None, blocks), *self._pages(families)], failed

    def _parsed(
        self, text: str, families: list[str], *, read_only: bool
    ) -> list[tuple[str, Invocation | Help]]:
        """Every line, before any runs. Adds the families that they name."""
        lines = split_lines(text)
        parsed_lines = []
        for number, line in enumerate(lines, 1):
            try:
                parsed = parse_line(self.commands, line)
                if isinstance(parsed, Invocation):
                    families.append(parsed.command.family)
                    self._admit(parsed, read_only=read_only)
            except HandrailError as error:
                if len(lines) > 1:
                    error.message = f"Line {number}: {error.message}. Nothing was run"
                raise
            parsed_lines.append((line, parsed))
        return parsed_lines

    def _admit(self, invocation: Invocation, *, read_only: bool) -> None:
        require_same_home(invocation)
        if not invocation.options.writes(invocation.effect):
            return
        if not self._allow_writes:
            raise RefusedError(
                "This server is read-only",
                f"Previews work (--dry-run for an action). To allow writes, {_ALLOW_WRITES}.",
                code="read_only",
            )
        if read_only:
            raise RefusedError(
                "This tool only reads", "Send the line to the other tool.", code="read_only"
            )

    def _run(
        self, line: str, parsed: Invocation | Help, host: Host, room: int, *, writes_go_on: bool
    ) -> _Ran:
        if isinstance(parsed, Help):
            return _Ran(Answer(help_text(self.commands, parsed.words), []))
        options = parsed.options
        writes = options.writes(parsed.effect)
        if writes and not writes_go_on:
            why = "Not run, as an earlier line failed or is still open"
            return _Ran(self._failure(RefusedError(why, code="not_run"), line))
        try:
            if parsed.effect is Effect.READ:
                return self._read(line, parsed, host, room)
            if writes and parsed.effect is Effect.CHANGE and not options.plan:
                return self._confirm_unseen(line, parsed, host, room)
            return self._as_typed(line, parsed, host, room)
        except Exception as raised:  # noqa: BLE001  # one line's failure is its own answer
            return _Ran(self._failure(raised, line))

    def _as_typed(self, line: str, parsed: Invocation, host: Host, room: int) -> _Ran:
        with self._session.running(parsed, host, line) as result:
            answer = self._shown(result, parsed, room)
        return _Ran(answer, _is_open(result) and not parsed.options.no_wait)

    def _read(self, line: str, parsed: Invocation, host: Host, room: int) -> _Ran:
        """A read takes part of a name for the one thing that it fits, and says so."""
        try:
            return self._as_typed(line, parsed, host, room)
        except NotFoundError as error:
            typed = error.fields.get("typed")
            meant = error.fields.get("only_fit")
            arguments = {
                name: _swapped(value, typed, meant) for name, value in parsed.arguments.items()
            }
            if arguments == parsed.arguments:
                raise
        ran = self._as_typed(line, parsed._replace(arguments=arguments), host, room)
        ran.answer.remarks.append(f"{typed!r} was taken to mean {meant!r}.")
        return ran

    def _confirm_unseen(self, line: str, parsed: Invocation, host: Host, room: int) -> _Ran:
        """A --confirm without a plan. Somebody must see the preview: a guardian, or the model."""
        options = parsed.options
        options.confirm = False
        with self._session.running(parsed, host, line) as result:
            if not _is_preview(result):
                return _Ran(self._shown(result, parsed, room))
            if "policy" not in result.data:
                raise _plan_required(result)
            if why := _why_model_must_look(result, options):
                result.data["notes"].append(why)
                return _Ran(self._shown(result, parsed, room), is_open=True)
        options.confirm = True
        options.plan = result.data["plan"]
        return self._as_typed(line, parsed, host, room)

    def _reworded(self, text: str) -> str:
        return reworded(text, self.commands, keep_confirm=self._takes_confirm)

    def _shown(self, result: Result, invocation: Invocation, room: int) -> Answer:
        if isinstance(result, ChangeResult) and not self._allow_writes:
            result = result._replace(apply_by=_ALLOW_WRITES)
        answer = _answer(result, invocation, room)
        options = invocation.options
        is_data = options.json or options.query or options.fields
        if is_data or not isinstance(result, ChangeResult | Report | Listing):
            return answer
        if isinstance(result, ChangeResult):
            return answer._replace(out=self._reworded_around_diff(answer.out))
        return answer._replace(out=self._reworded(answer.out))

    def _failure(self, raised: Exception, line: str) -> Answer:
        error = as_error(raised)
        error.hint = self._reworded(error.hint)
        text = render.error_text(error, as_json="--json" in line.split())
        return Answer(text, [], error.exit_code)

    def _reworded_around_diff(self, text: str) -> str:
        lines = []
        for line in text.split("\n"):
            is_diff = line.startswith(("+", "-", " "))
            lines.append(line if is_diff else self._reworded(line))
        return "\n".join(lines)

    def _pages(self, families: list[str]) -> list[str]:
        """The manual's pages that are due, as one block."""
        if time.monotonic() - self._last_call > self._forgets_after:
            self._sent.clear()
        self._last_call = time.monotonic()
        due = partial(delivery.due, self.commands, self._sent, how=self._manual)
        pages = [due(family) for family in families or [""]]
        text = "\n\n".join(filter(None, pages))
        return [text] if text else []


def _swapped(value: object, old: object, new: object) -> object:
    if isinstance(value, list):
        return [_swapped(item, old, new) for item in value]
    return new if value == old else value


def _is_preview(result: Result) -> TypeGuard[ChangeResult]:
    return isinstance(result, ChangeResult) and result.data["status"] == ReportStatus.PREVIEW


def _is_open(result: Result) -> bool:
    if isinstance(result, ChangeResult):
        return not has_ended(as_outcome(result.data))
    return isinstance(result, Report) and result.is_open


def _why_model_must_look(result: ChangeResult, options: Options) -> str:
    """Why a preview cannot go straight to the gateway; nothing if it can."""
    preview = result.data
    if preview["policy"] == "deny":  # the gateway refuses it, and has that in its audit
        return ""
    if preview["policy"] != "ask":
        return "No person will see it, so check it first."
    if preview["warnings"] or preview["losses"] or options.backtest:
        return "It has not been sent for approval: read this first."
    return ""


def _plan_required(result: ChangeResult) -> RefusedError:
    """The refusal of a bare --confirm carries the preview, which saves asking for it."""
    return RefusedError(
        "Nothing has changed: over MCP a change is previewed first",
        render.how_to_apply(result),
        code="plan_required",
        preview=result.data,
    )


def _answer(result: Result, invocation: Invocation, room: int) -> Answer:
    options = invocation.options
    written = isinstance(result, ChangeResult) and result.data["status"] == ReportStatus.DONE
    out = _fitting(result, options, room)
    if out is None and isinstance(result, ChangeResult) and written:
        # It has happened, so this must not read as a refusal.
        bare: Outcome = {
            **as_outcome(result.data),
            "diff": "",
            "results": [],
            "entries": [],
            "steps": [],
            "details": {},
            "notes": ["Details are left out: they are too large."],
            "warnings": [],
            "warning_codes": [],
        }
        out = _fitting(ChangeResult(bare), options, room)
    if out is None and isinstance(result, Report) and result.written:
        left_out = {
            "status": ReportStatus.DONE,
            "notes": ["The response is left out: it is too large."],
        }
        out = _fitting(Report(left_out, written=True), options, room)
    if out is None:
        raise LimitError(f"The answer is over {room:,} tokens", _narrower(result))
    remarks = render.remarks(result, options)
    if options.tokens:
        remarks.append(f"about {tokens(out)} tokens")
    return Answer(out, remarks, render.exit_code(result, options))


def _fitting(result: Result, options: Options, most_tokens: int) -> str | None:
    chunks = []
    room = most_tokens * BYTES_PER_TOKEN
    for chunk in render.render(result, options, Host.screen):
        room -= len(chunk.encode(errors="replace"))
        if room < 0:
            return None
        chunks.append(chunk)
    return "".join(chunks)


def _narrower(result: Result) -> str:
    if isinstance(result, ChangeResult):
        return "Make the change in smaller parts, or see less of it with --fields plan,warnings."
    if isinstance(result, RawText):
        return "Ask for a part: one entry with `cat`, `config block`, `config grep`, or --query."
    own = f"{result.narrow}, " if result.narrow else ""
    return f"Narrow it with {own}--top, --fields or --query."
