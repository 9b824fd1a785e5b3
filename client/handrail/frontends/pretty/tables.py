"""Tables that fit the terminal. Nothing is cut, and every value has its column's name."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.table import Table
from rich.text import Text

from .canvas import Canvas

_GAP = "  "
_NAME_WIDTH = 12
_LONGEST_NAME = 60
_MESSAGE_WIDTH = 30
_LONGEST_WORD = 25
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d( \S+)?")
# rich takes about a millisecond a row, so a longer table is put together line by line.
_DRAWN_ROWS = 150
# What is typed into the next command stays whole.
_COPIED = ("ID", "HOME")
_STYLES = {
    **dict.fromkeys(("unavailable", "error", "failed", "critical", "denied", "ERROR"), "red"),
    **dict.fromkeys(("unknown", "warning", "pending", "rolled_back", "WARNING"), "yellow"),
    **dict.fromkeys(("on", "done", "started", "loaded"), "green"),
}


def table(canvas: Canvas, head: list[str], rows: list[list[str]], *, styled: bool) -> list[str]:
    """The header and the rows. Columns that do not fit go below their row, with their names."""
    columns = [[name, *(row[number] for row in rows)] for number, name in enumerate(head)]
    wanted = [max(map(cell_len, column)) for column in columns]
    least = [_least_width(column) for column in columns]
    widths = _widths(wanted, least, canvas.width)
    if widths and len(rows) <= _DRAWN_ROWS:
        return _drawn(canvas, head, rows, widths, styled=styled)
    if not widths:
        # A few long ids must not take the room of every row.
        for number, column in enumerate(columns):
            if column[0] in _COPIED:
                wanted[number] = least[number] = _id_width(column, canvas.width)
        shown = len(head)
        while not (widths := _widths(wanted[:shown], least[:shown], canvas.width)):
            shown -= 1
    return list(_Lines(canvas, head, widths, styled=styled).of(rows))


def _drawn(
    canvas: Canvas, head: list[str], rows: list[list[str]], widths: Sequence[int], *, styled: bool
) -> list[str]:
    drawn = Table(box=None, pad_edge=False, padding=(0, len(_GAP) // 2), header_style="")
    for name, width in zip(head, widths, strict=True):
        drawn.add_column(
            Text.assemble((name, "bold" if styled else "")), width=width, overflow="fold"
        )
    for row in rows:
        drawn.add_row(*(_cell(value, styled=styled) for value in row))
    return canvas.lines(drawn)


def _cell(value: str, *, styled: bool) -> Text:
    return Text.assemble((value, _STYLES.get(value, "") if styled else ""))


def _widths(wanted: list[int], least: list[int], room: int) -> list[int]:
    """Each column's width: the widest give way first. Empty if they would get too narrow."""
    if len(wanted) == 1:
        return [min(wanted[0], room)]
    room -= len(_GAP) * (len(wanted) - 1)
    for most in range(room, 0, -1):
        widths = [max(low, min(high, most)) for low, high in zip(least, wanted, strict=True)]
        if sum(widths) <= room:
            return widths
    return []


def _least_width(column: list[str]) -> int:
    """No id or time is broken, a word seldom, and a message gets room to be read."""
    name = column[0]
    values = list(filter(None, column))
    if name in _COPIED or any(map(_TIME.fullmatch, values)):
        return max(map(cell_len, values))
    usual = _usual(values)
    if usual > _LONGEST_NAME:
        return max(len(name), _MESSAGE_WIDTH)
    word = _usual([max(value.split(" "), key=len) for value in values])
    return max(len(name), min(usual, _NAME_WIDTH), min(word, _LONGEST_WORD))


def _usual(values: list[str]) -> int:
    """The width that holds nine in ten of them."""
    return sorted(map(cell_len, values))[len(values) * 9 // 10]


def _id_width(column: list[str], room: int) -> int:
    """The width of the longest id that leaves half of the line to the other columns."""
    short = [width for width in map(cell_len, column) if width <= room // 2]
    return max([len(column[0]), *short])


class _Lines:
    """Lays rows out where some columns, or some ids, do not fit."""

    def __init__(self, canvas: Canvas, head: list[str], widths: list[int], *, styled: bool) -> None:
        self._canvas = canvas
        self._head = head
        self._widths = widths
        self._styled = styled
        # Drawing each cell would take seconds for a whole home, so the coloured ones are reused.
        self._coloured = {word: self._painted(word, style) for word, style in _STYLES.items()}
        self._labels = [f"{name.lower()}:" for name in head[len(widths) :]]
        self._dim_labels = {label: self._painted(label, "dim") for label in self._labels}

    def of(self, rows: list[list[str]]) -> Iterator[str]:
        """The header, and each row with what goes below it."""
        shown = len(self._widths)
        yield self._painted(self._line(self._head[:shown]), "bold")
        for row in rows:
            yield from self._in_columns(row[:shown])
            yield from self._below(row[shown:])

    def _painted(self, text: str, style: str) -> str:
        return self._canvas.lines(Text(text, style if self._styled else ""), wrap=False)[0]

    def _in_columns(self, cells: list[str]) -> Iterator[str]:
        """After an id that is wider than its column, the row goes on in the next line."""
        for number, width in enumerate(self._widths):
            if self._head[number] in _COPIED and cell_len(cells[number]) > width:
                yield self._line(cells[: number + 1])
                cells[: number + 1] = [""] * (number + 1)
        if any(cells):
            wrapped = map(_wrapped, cells, self._widths)
            yield from map(self._line, zip_longest(*wrapped, fillvalue=""))

    def _line(self, cells: Sequence[str]) -> str:
        padded = []
        for value, width in zip(cells, self._widths, strict=False):
            padded.append(self._coloured.get(value, value) + " " * (width - cell_len(value)))
        return _GAP.join(padded).rstrip()

    def _below(self, cells: list[str]) -> Iterator[str]:
        named = [(label, value) for label, value in zip(self._labels, cells, strict=True) if value]
        if not named:
            return
        if sum(cell_len(f"{_GAP}{label} {value}") for label, value in named) <= self._canvas.width:
            yield "".join(f"{_GAP}{self._dim_labels[label]} {value}" for label, value in named)
            return
        for label, value in named:
            text = Text.assemble(_GAP, (label, "dim" if self._styled else ""), " ", value)
            yield from self._canvas.paragraph(text, 2 * len(_GAP))


def _wrapped(value: str, width: int) -> list[str]:
    """A cell's lines, broken between words where that is enough."""
    if cell_len(value) <= width:
        return [value]
    lines: list[str] = []
    for word in value.split():
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines
