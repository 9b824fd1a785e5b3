"""What a command returns. It never prints: the front end renders these."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from handrail_engine.protocol.reports import Outcome, Preview
from handrail_engine.protocol.requests import Edit, Where
from handrail_engine.util.json import Json

from .previews import Previewed

# A typed reply, or any other JSON object.
Row = Mapping[str, Any]


class Look(enum.Enum):
    """What kind of lines a report has, by which a terminal colours and breaks them."""

    PLAIN = enum.auto()
    PROSE = enum.auto()
    FINDINGS = enum.auto()
    BACKTEST = enum.auto()
    CHANGES = enum.auto()


class Listing(NamedTuple):
    """Rows, the most important first. Each has an `id` that the family's commands accept."""

    items: Sequence[Row]
    # The keys shown as text; one that is empty in every row is left out.
    columns: Sequence[str]
    # Sources that could not be read, each `{"source", "reason"}`.
    skipped: Sequence[Row] = ()
    # The options that narrow the listing, named when it is cut.
    narrow: str = ""
    empty: str = "None."
    # Whether --exit-code fails.
    findings: bool = False
    # More keys for the JSON form.
    extra: Row | None = None
    warnings: Sequence[str] = ()
    # A key that divides the rows into parts, each of which is cut by itself.
    parted_by: str = ""


class Report(NamedTuple):
    """An object. As text it is `render(data)`, or else its fields; it is cut between lines."""

    data: Row
    # Takes the type of `data`, which it gets masked.
    render: Callable[[Any], Iterable[str]] | None = None
    skipped: Sequence[Row] = ()
    narrow: str = ""
    findings: bool = False
    # Non-zero for a report that is itself a failure, with or without --exit-code.
    exit_code: int = 0
    warnings: Sequence[str] = ()
    # For a log: when it is cut, the last lines stay.
    keep_end: bool = False
    # It answers a write, so a failure to show it must not read as a failure to make it.
    written: bool = False
    # It tells of a request that has not ended.
    is_open: bool = False
    # It is never cut: it holds previews or outcomes, or answers that have been cut already.
    is_whole: bool = False
    look: Look = Look.PLAIN


class RawText(NamedTuple):
    """Text that is printed exactly, never cut or masked. As JSON: `data`, plus `text`."""

    text: str
    data: Row | None = None
    is_diff: bool = False
    warnings: Sequence[str] = ()
    exit_code: int = 0


class Stream(NamedTuple):
    """Items that are printed as they arrive: `line(item)`, or one JSON object a line."""

    items: Iterable[Json]
    line: Callable[[Json], str]
    narrow: str = ""


class Change(NamedTuple):
    """Edits for the engine, which the runner previews or applies."""

    edits: Sequence[Edit]
    # Lines that say what the actions returned, from the list `results` of the outcome.
    render: Callable[[list[Any]], Iterable[str]] | None = None
    # Entered for as long as the change is being applied.
    meanwhile: Callable[[], AbstractContextManager[None]] = nullcontext
    # What to print in place of the outcome.
    answer: Callable[[Outcome], "Result"] | None = None
    # For `confirm`: the preview that it applies.
    previewed: Previewed | None = None
    # A local folder that it changes, in place of the home.
    folder: Path | None = None
    # Whether the lines of `render` are sentences, which a terminal may break between words.
    is_prose: bool = False

    @property
    def runs_in(self) -> Where:
        """Where it runs. One edit that only the add-on or the client can plan decides that."""
        for edit in self.edits:
            if edit.runs_in is not Where.ADDON_FIRST:
                return edit.runs_in
        return Where.ADDON_FIRST

    def to_wire(self) -> list[Json]:
        """The edits as they are sent."""
        return [edit.to_wire() for edit in self.edits]


class ChangeResult(NamedTuple):
    """A change's preview or result. Only the runner makes one."""

    data: Preview | Outcome
    render: Callable[[list[Any]], Iterable[str]] | None = None
    # What applies this preview, where that is not --confirm --plan ID.
    apply_by: str = ""
    # The caller has had the diff, so the text leaves it out.
    seen: bool = False
    is_prose: bool = False


Result = Listing | Report | RawText | Stream | ChangeResult


class Answer(NamedTuple):
    """What the command line would have printed, and how it would have exited."""

    out: str
    remarks: list[str]
    code: int = 0
