"""Find everything that is wrong with the home."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing, Look, Report
from handrail_commands.verbs.views import at, place, readable, short
from handrail_engine.protocol.doctor import (
    Examination,
    ExamineHome,
    Finding,
    Group,
    IgnoreFinding,
    ListIgnored,
    UnignoreFinding,
)

_MESSAGE_SIZE = 320
_FULL_SIZE = 2000
_SYMPTOMS_SHOWN = 4


class _Shown(Examination):
    """The findings cut to `--top`, with the counts of all by group and severity."""

    total: int
    counts: dict[str, int]


@command("doctor", Effect.READ, "doctor", "doctor --exit-code", timeout=120)
def doctor(
    ctx: Context,
    *,
    only: Annotated[Group | None, "one group of findings, and the causes of faults in it"] = None,
) -> Report:
    """Sweep the home for root causes, the gravest first, each with what it breaks.

    --exit-code fails on an error or a warning that is not ignored, and not on `info`.
    """
    found = ctx.query(ExamineHome())
    items = _in_group(found["items"], only)
    data: _Shown = {
        "items": items[: ctx.options.top],
        "total": len(items),
        "skipped": [],
        "counts": Counter(map(_heading, items)),
        "ignored": _in_group(found["ignored"], only),
        "checked": found["checked"],
        "unchecked": found["unchecked"],
    }
    serious = any(item["severity"] != "info" for item in items)
    lines = partial(_lines, full=ctx.options.full)
    return Report(data, lines, found["skipped"], "--only", findings=serious, look=Look.FINDINGS)


def _in_group(items: list[Finding], group: str | None) -> list[Finding]:
    """A fault of Core itself may be behind that of any group."""
    kept = []
    for item in items:
        groups = {item["group"], *(symptom["group"] for symptom in item["breaks"])}
        if group is None or group in groups or item["group"] == "core":
            kept.append(item)
    return kept


def _heading(item: Finding) -> str:
    return f"{item['group']} {item['severity']}"


def _lines(data: _Shown, *, full: bool) -> Iterator[str]:
    yield _headline(data)
    heading = None
    for item in data["items"]:
        lines = list(_finding_lines(item, full=full))
        if _heading(item) != heading:
            heading = _heading(item)
            lines.insert(0, f"[{heading}]")
        yield "\n".join(lines)
    if all(name.endswith(" info") for name in data["counts"]):
        yield f"Checked: {', '.join(data['checked'])}."
        yield f"Not checked: {'; '.join(data['unchecked'])}."


def _headline(data: _Shown) -> str:
    counts = []
    for name, count in data["counts"].items():
        counts.append(f"{count} {name}s" if count > 1 else f"{count} {name}")
    headline = f"Found: {', '.join(counts)}" if counts else "No fault was found"
    if data["ignored"]:
        headline += f"; {len(data['ignored'])} ignored (`handrail doctor ignored`)"
    return f"{headline}."


def _finding_lines(item: Finding, *, full: bool) -> Iterator[str]:
    size = _FULL_SIZE if full or item["group"] == "core" else _MESSAGE_SIZE
    text = f"{short(item['message'], size)}{at(item)}"
    if item["group"] in ("repair", "log"):
        # Such an id says less than the message.
        yield f"{text} ({item['id']})"
    elif item["id"] == place(item):
        yield text
    else:
        yield f"{item['id']}: {text}"
    if "reason" in item:
        yield f"  It has changed since it was ignored ({short(item['reason'])})."
    symptoms = item["breaks"] if full else item["breaks"][:_SYMPTOMS_SHOWN]
    for symptom in symptoms:
        yield f"  - {symptom['id']}: {short(symptom['message'], size)}{at(symptom)}"
    if more := len(item["breaks"]) - len(symptoms):
        yield f"  - and {more} more; --full lists them"
    if full:
        for line in item["log"]:
            yield f"  HA {short(line['text'], size)}"
    yield f"  > {item['next']}"


@command(
    "doctor ignore",
    Effect.CHANGE,
    "doctor ignore sensor.pool_temperature --reason 'Unplugged for the winter'",
)
def ignore(
    _ctx: Context,
    finding: Annotated[str, "its id, from `doctor`"],
    *,
    reason: Annotated[str, Arg("why it is accepted", metavar="TEXT")],
) -> Change:
    """Accept a finding, so that `doctor --exit-code` passes. It shows again if it gets worse."""
    return Change([IgnoreFinding(target=finding, reason=reason)])


@command("doctor ignored", Effect.READ, "doctor ignored", timeout=120)
def ignored(ctx: Context) -> Listing:
    """List the accepted findings, each with its reason and how it stands now."""
    items = ctx.query(ListIgnored())["items"]
    columns = ["id", "status", "reason", "message"]
    return Listing(readable(ctx, items), columns, empty="No finding is ignored.")


@command("doctor unignore", Effect.CHANGE, "doctor unignore unavailable:sensor.pool_temperature")
def unignore(_ctx: Context, finding: Annotated[str, "its id, from `doctor ignored`"]) -> Change:
    """Have `doctor` report a finding again."""
    return Change([UnignoreFinding(target=finding)])
