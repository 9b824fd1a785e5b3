"""Tables that fit the terminal."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.table import Table
from rich.text import Text

from .canvas import Canvas

_GAP = 2
_NAME_WIDTH = 12
_LONGEST_NAME = 60
_MESSAGE_WIDTH = 40
_LONGEST_WORD = 40
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d( \S+)?")
# Wrapping takes about a millisecond a row, so in a longer table a cell is cut instead.
_WRAPPED_ROWS = 150
# What is typed into the next command stays whole.
_COPIED = ("ID", "HOME")
_STYLES = {
    **dict.fromkeys(("unavailable", "error", "failed", "critical", "denied", "ERROR"), "red"),
    **dict.fromkeys(("unknown", "warning", "pending", "rolled_back", "WARNING"), "yellow"),
    **dict.fromkeys(("on", "done", "started", "loaded"), "green"),
}


def table(canvas: Canvas, head: list[str], rows: list[list[str]], *, styled: bool) -> list[str]:
    """The header and the rows. Columns that do not fit go below their row."""
    shown = len(head)
    while (widths := _widths(head[:shown], rows, canvas.width)) is None:
        shown -= 1
    if shown < len(head) or len(rows) > _WRAPPED_ROWS:
        return _line_by_line(canvas, head, rows, widths, styled=styled)
    drawn = Table(box=None, pad_edge=False, padding=(0, _GAP // 2), header_style="")
    for name, width in zip(head, widths, strict=True):
        drawn.add_column(
            Text.assemble((name, "bold" if styled else "")), width=width, overflow="fold"
        )
    for row in rows:
        drawn.add_row(*(_cell(value, styled=styled) for value in row))
    return canvas.lines(drawn)


def _cell(value: str, *, styled: bool) -> Text:
    return Text.assemble((value, _STYLES.get(value, "") if styled else ""))


def _widths(head: list[str], rows: list[list[str]], room: int) -> list[int] | None:
    """Each column's width: the widest give way first. None if they would get too narrow."""
    columns = [[name, *(row[number] for row in rows)] for number, name in enumerate(head)]
    wanted = [max(map(cell_len, column)) for column in columns]
    if len(head) == 1:
        return [min(wanted[0], room)]
    least = list(map(_least_width, columns, wanted))
    room -= _GAP * (len(head) - 1)
    for most in range(room, 0, -1):
        widths = [max(low, min(high, most)) for low, high in zip(least, wanted, strict=True)]
        if sum(widths) <= room:
            return widths
    return None


def _least_width(column: list[str], wanted: int) -> int:
    """No id, time or single word is broken, and a message gets room to be read."""
    if len(column) > _WRAPPED_ROWS and column[0] in _COPIED:
        # A few long ones may push their row aside.
        return sorted(map(cell_len, column))[len(column) * 9 // 10]
    if column[0] in _COPIED or any(map(_TIME.fullmatch, column)):
        return wanted
    if not any(" " in value for value in column):
        return min(wanted, _LONGEST_WORD)
    return min(wanted, _MESSAGE_WIDTH if wanted > _LONGEST_NAME else _NAME_WIDTH)


def _line_by_line(
    canvas: Canvas, head: list[str], rows: list[list[str]], widths: Sequence[int], *, styled: bool
) -> list[str]:
    """A line for each row, and below it the cells that have no column."""
    # Drawing each cell would take seconds for a whole home, so the few coloured ones are reused.
    coloured = {}
    if styled:
        coloured = {word: canvas.lines(_cell(word, styled=True))[0] for word in _STYLES}
    header = Text(_line(head, head, widths, {}, canvas.width), "bold" if styled else "")
    lines = canvas.lines(header, wrap=False)
    for row in rows:
        lines.append(_line(head, row, widths, coloured, canvas.width))
        below = " " * _GAP + (" " * _GAP).join(filter(None, row[len(widths) :]))
        if cell_len(below) > canvas.width:
            lines += canvas.paragraph(Text(below))
        elif below.strip():
            lines.append(below)
    return lines


def _line(
    head: list[str], row: list[str], widths: Sequence[int], coloured: dict[str, str], room: int
) -> str:
    cells = []
    for name, value, width in zip(head, row, widths, strict=False):
        shown = value
        fitting = max(1, min(width, room))
        if cell_len(value) > fitting and name not in _COPIED:
            shown = set_cell_size(value, fitting - 1) + "…"
        spare = max(0, width - cell_len(shown))
        cells.append(coloured.get(shown, shown) + " " * spare)
        room -= cell_len(shown) + spare + _GAP
    return (" " * _GAP).join(cells).rstrip()
