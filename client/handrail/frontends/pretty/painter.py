"""Colour, tables and line breaks for each kind of answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.text import Text

from handrail_commands.framework.results import Look
from handrail_engine.protocol.backtests import Backtest

from .canvas import Canvas, highlighted

_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}
_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "info": "blue"}
_HEADING = re.compile(r"\[(\w+) (error|warning|info)\]")
# A line that ends in a command is not broken.
_COMMAND = re.compile(r"(: |^ +)handrail .*$|--confirm --plan \S+$")


class RichPainter:
    """All text that it is given has had its control codes spelled out."""

    def __init__(self, *, colour: bool) -> None:
        self._canvas = Canvas(colour=colour)
        self._colour = colour

    def table(self, head: list[str], rows: list[list[str]], *, styled: bool = True) -> list[str]:
        """A table that fits the width."""
        from .tables import table

        return table(self._canvas, head, rows, styled=styled and self._colour)

    def diff(self, diff: str) -> list[str]:
        """A unified diff."""
        text = Text(tab_size=8)
        for line in diff.removesuffix("\n").split("\n"):
            styles = (style for start, style in _DIFF_STYLES.items() if line.startswith(start))
            text.append(line, next(styles, "")).append("\n")
        return self._canvas.lines(text, wrap=False)[:-1]

    def sentences(self, lines: Iterable[str]) -> Iterator[str]:
        """Prose, broken between words."""
        for line in _single(lines):
            if _COMMAND.search(line):
                yield from self._canvas.lines(highlighted(line), wrap=False)
            else:
                yield from self._canvas.paragraph(highlighted(line))

    def timeline(self, backtest: Backtest) -> Iterator[str]:
        """A backtest's runs along its days."""
        from .timeline import timeline

        return timeline(self._canvas, backtest)

    def report(self, look: Look, data: Any, lines: Sequence[str]) -> Iterator[str]:
        """A report's lines, as its kind is best read."""
        if look is Look.PLAIN:
            yield from lines
        elif look is Look.FINDINGS:
            yield from self._findings(list(_single(lines)))
        elif look is Look.BACKTEST:
            yield from self.sentences(lines[:1])
            yield from self.timeline(data)
            yield from self.sentences(lines[1:])
        elif look is Look.CHANGES:
            yield from self._changes(lines)
        else:
            yield from self.sentences(lines)

    def _changes(self, blocks: Sequence[str]) -> Iterator[str]:
        for block in blocks:
            yield from self.diff(block) if block.startswith("--- ") else self.sentences([block])

    def _findings(self, lines: list[str]) -> Iterator[str]:
        """The doctor's findings under coloured headings, and then its summary."""
        canvas = self._canvas
        summary, *rest = lines
        severities = []
        for line in rest:
            if heading := _HEADING.fullmatch(line):
                severities.append(heading[2])
                yield from [""] if len(severities) > 1 else []
                style = f"bold {_SEVERITY_STYLES[heading[2]]}"
                yield from canvas.lines(Text(f"{heading[2].upper()}: {heading[1]}", style))
            elif line.startswith("  > "):
                yield from canvas.lines(Text(f"  {line}", "cyan"), wrap=False)
            elif line.startswith(("Checked: ", "Not checked: ")):
                yield from canvas.paragraph(Text(line, "dim"))
            elif line.startswith(" "):
                yield from canvas.paragraph(highlighted(f"  {line}"))
            else:
                finding = Text.assemble(
                    ("  ● ", _SEVERITY_STYLES[severities[-1]]), highlighted(line)
                )
                finding.highlight_regex(r"(?<=^  ● )\S+(?=: )", "bold")
                yield from canvas.paragraph(finding, 4)
        style = _SEVERITY_STYLES[severities[0]] if severities else "green"
        yield ""
        yield from canvas.paragraph(Text(summary, f"bold {style}"))


def _single(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        yield from block.split("\n")
