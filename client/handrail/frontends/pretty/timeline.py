"""A backtest's runs, drawn along its days."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from handrail_engine.protocol.backtests import Backtest
from handrail_engine.util.times import brief, epoch, iso

from .canvas import Canvas

_LABEL = 11
_AXIS_STEP = 18
_TWO_DAYS = 2 * 86400
# Where several runs share a column, the last of these shows.
_MARKS = {
    "same": ("●", ""),
    "different": ("◆", "yellow"),
    "gained": ("+", "bold green"),
    "lost": ("x", "bold red"),
}


def timeline(canvas: Canvas, backtest: Backtest) -> Iterator[str]:
    """A row for the config as it is, one for the edit if there is one, and the times below."""
    runs = backtest["runs"] + backtest["lost"]
    if not runs:
        return
    start = epoch(backtest["since"])
    seconds = max(1.0, epoch(backtest["until"]) - start)
    width = max(_AXIS_STEP, canvas.width - _LABEL - 1)
    now: dict[int, str] = {}
    edited: dict[int, str] = {}
    for run in sorted(runs, key=lambda run: list(_MARKS).index(run["change"])):
        column = min(width - 1, max(0, int((epoch(run["time"]) - start) / seconds * width)))
        edited[column] = run["change"]
        if run["change"] != "gained":
            now[column] = "same"
    yield ""
    yield from canvas.lines(_row("as it is", now, width), wrap=False)
    if backtest["edited"]:
        yield from canvas.lines(_row("with edit", edited, width), wrap=False)
    yield from canvas.lines(Text(" " * _LABEL + _axis(start, seconds, width), "dim"), wrap=False)
    if backtest["edited"]:
        legend = Text(" " * _LABEL)
        for change, count in Counter(run["change"] for run in runs).items():
            legend.append(*_MARKS[change]).append(f" {count} {change}   ")
        yield from canvas.lines(legend, wrap=False)
    yield ""


def _row(label: str, marks: dict[int, str], width: int) -> Text:
    row = Text(label.ljust(_LABEL))
    for column in range(width):
        row.append(*(_MARKS[marks[column]] if column in marks else ("─", "dim")))
    return row


def _axis(start: float, seconds: float, width: int) -> str:
    labels = []
    previous = ""
    for column in range(0, width - _AXIS_STEP + 4, _AXIS_STEP):
        day, clock, *_ = brief(iso(start + seconds * column / width)).split()
        label = f"{day[5:]} {clock[:5]}" if seconds > _TWO_DAYS / 4 else clock
        labels.append(("" if label == previous else f"╵{label}").ljust(_AXIS_STEP))
        previous = label
    return "".join(labels).rstrip()
