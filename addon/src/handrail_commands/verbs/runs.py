"""The reads that `auto` and `script` share."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from handrail_commands.framework.command import Command, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Listing, Look, Report
from handrail_commands.output.text import fields
from handrail_engine.protocol.diagnosis import (
    ConditionRow,
    ExplainRunnable,
    ListRunnables,
    RunnableKind,
    RunnableOutline,
    RunRow,
    ShowRunnable,
    TriggerRow,
    Verdict,
)
from handrail_engine.protocol.entities import EntityVerdict
from handrail_engine.util.times import brief

from .arguments import moment
from .entries import Kind, Pattern, Target
from .views import at, place, readable, short, without

Area = Annotated[str, "only in this area, by id or name"]
Label = Annotated[str, "only with this label, by id or name"]
Restored = Annotated[bool, "only ghosts, which nothing provides any more"]
At = Annotated[str, "ask about one moment: 07:30 in the home's zone, 2h (ago), or an ISO time"]
CAUSE_SIZE = 520
_RESULTS = {
    "failed_conditions": "was stopped by a condition",
    "failed_single": "was dropped (already running)",
    "failed_max_runs": "was dropped (already running)",
    "error": "failed",
    "aborted": "stopped early",
    "cancelled": "was cancelled",
    "not_triggered": "did not start",
    "running": "began",
}


def read_verbs(of: Kind) -> list[Command]:
    """`ls`, `show` and `why`."""

    @command(
        f"{of.family} ls",
        Effect.READ,
        f"{of.family} ls --failing",
        f"{of.family} ls --pattern {of.sample}",
        about=f"List each {of.noun} with its state, last run, file and line.",
    )
    def ls(
        ctx: Context,
        *,
        pattern: Pattern = "",
        failing: Annotated[bool, "only those with a fault, and what it is"] = False,
        area: Area = "",
        label: Label = "",
        restored: Restored = False,
    ) -> Listing:
        found = ctx.query(
            ListRunnables(
                kind=_runnable_kind(of),
                only_failing=failing,
                pattern=pattern,
                area=area,
                label=label,
                restored=restored,
            )
        )
        middle = ["problem"] if failing else ["state", "last_triggered"]
        return Listing(
            readable(ctx, found["items"], "last_triggered"),
            ["id", "name", *middle, "file", "line"],
            found["skipped"],
            "--pattern or --area" if failing else "--pattern, --area or --failing",
            findings=failing and bool(found["items"]),
            warnings=found["warnings"],
        )

    @command(
        f"{of.family} show",
        Effect.READ,
        f"{of.family} show {of.sample}",
        about=f"Outline one {of.noun}, with its stored runs.",
    )
    def show(ctx: Context, target: Target) -> Report:
        found = ctx.query(ShowRunnable(kind=_runnable_kind(of), target=target))
        return Report(without(found, "skipped"), _outline, found["skipped"])

    @command(
        f"{of.family} why",
        Effect.READ,
        f"{of.family} why {of.sample}",
        f"{of.family} why {of.sample} --at 07:30",
        about=f"Say why one {of.noun} did not do its work: the entity, its value, file and line.",
    )
    def why(ctx: Context, target: Target, *, at: At = "") -> Report:
        found = ctx.query(ExplainRunnable(kind=_runnable_kind(of), target=target, at=_moment(at)))
        data = without(found, "skipped")
        if at and of.kind == "automation":
            from .reconstruction import reconstructed

            if run := reconstructed(ctx, found):
                data["reconstructed"] = run
        return Report(data, _why_lines, found["skipped"], findings=found["broken"], look=Look.PROSE)

    return [ls, show, why]


def _outline(data: RunnableOutline) -> Iterator[str]:
    head = without(data, "triggers", "conditions", "actions", "runs", "line")
    yield from fields(head | {"file": place(data), "last_triggered": brief(data["last_triggered"])})
    for run in data["runs"]:
        yield short(
            f"run {run['id']} {brief(run['time'])} {run['result']} {run['error'] or ''}"
        ).strip()
    for trigger in data["triggers"]:
        yield short(f"trigger: {trigger}")
    for condition in data["conditions"]:
        yield short(f"condition: {condition}")
    for action in data["actions"]:
        yield short(f"action: {action}")


def _moment(text: str) -> str:
    if not text or re.fullmatch(r"\d\d?(:\d\d){1,2}", text):
        return text
    return moment(text, "--at")


def _why_lines(data: Any) -> Iterator[str]:
    """A verdict, with the run that the twin has worked out, if any, under its headline."""
    lines = verdict_lines(data)
    yield next(lines)
    if "reconstructed" in data:
        from handrail_engine.twin.backtest.wording import reconstruction_lines

        for line in reconstruction_lines(data["reconstructed"]):
            yield short(line, CAUSE_SIZE)
    yield from lines


def verdict_lines(data: Verdict) -> Iterator[str]:
    """The cause first. Beside a fault, what else was looked at would only distract."""
    yield _headline(data)
    yield from cause_lines(data)
    has_fault = any(cause["fault"] for cause in data["causes"])
    if not has_fault:
        yield from map(_run_line, data["runs"])
        yield from _trigger_lines(data["triggers"])
    yield from map(_condition_line, data["conditions"])
    if not data["broken"]:
        yield f"Checked: {'; '.join(data['checked'])}."
    if data["unchecked"] and not has_fault:
        yield f"Could not check: {short('; '.join(data['unchecked']), CAUSE_SIZE)}."


def cause_lines(data: Verdict | EntityVerdict) -> Iterator[str]:
    """A verdict's causes, notes and lines of the log."""
    for cause in data["causes"]:
        where = f" ({place(cause)})" if cause["file"] else ""
        yield f"- {short(cause['message'], CAUSE_SIZE)}{where}"
    for note in data["notes"]:
        yield short(note, CAUSE_SIZE)
    for line in data["log"]:
        yield f"HA {short(line['text'], CAUSE_SIZE)}"


def verdict_words(data: Verdict | EntityVerdict) -> str:
    """A verdict in a few words."""
    if data["broken"]:
        return "there is a problem"
    if data["causes"]:
        return "no fault found, but this may be the cause"
    return "no fault found"


def _trigger_lines(triggers: list[TriggerRow]) -> Iterator[str]:
    for trigger in triggers:
        if standing := short(trigger["standing"], CAUSE_SIZE):
            yield f"Trigger {short(trigger['trigger'], 100)}{at(trigger)}: {standing}"


def _condition_line(row: ConditionRow) -> str:
    outcome = row["note"] if row["result"] is None else str(row["result"]).lower()
    return f"Condition now: {short(row['condition'], 100)}{at(row)}: {outcome}"


def _headline(data: Verdict) -> str:
    name = data["entity_id"] or data["id"]
    which = "Its last run"
    if data["at"]:
        name += f" around {brief(data['at'])}"
        which = "The nearest run"
    head = f"{name}: {verdict_words(data)}."
    if run := data["run"]:
        head += f" {which} {_result(run)} at {brief(run['time'])} (trace {run['id']})."
    return head


def _result(run: RunRow) -> str:
    return _RESULTS.get(run["result"], run["result"])


def _run_line(run: RunRow) -> str:
    line = f"Run {run['id']} {_result(run)} at {brief(run['time'])}: {short(run['fired_by'])}"
    if run["no_real_change"]:
        line += " (no real change)"
    return line


def _runnable_kind(of: Kind) -> RunnableKind:
    return "automation" if of.kind == "automation" else "script"
