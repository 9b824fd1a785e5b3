"""Turns what `rich` draws into lines of text."""

import io
import re

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

# What a line begins with -> the style of that beginning.
_OPENINGS = {
    r"(error|FAILED|loss|LEFT OUT)\b:?": "bold red",
    r"(warning|skipped|Cannot tell|Could not check|Not checked|Still open)\b:?": "yellow",
    r"(Done in part|Written)[^:]*:": "bold yellow",
    r"(Done|Done on):": "bold green",
    r"(Preview|No change|Pending|Running):": "bold",
    r"== .*": "bold underline",
    r"(Checked:|HA |\.\.\. ).*": "dim",
}
_PHRASES = {
    r"there is a problem": "bold red",
    r"no fault found(?!, but)": "green",
    r"no fault found, but this may be the cause": "yellow",
    r"[\w./-]+\.(ya?ml|jinja):\d+": "dim",
    r"(?<=`)handrail [^`]+|(?<=: )handrail .*|--confirm --plan \S+": "cyan",
}
_BULLET = re.compile(r" *(?:- |> )?")


class Canvas:
    """As wide as the terminal. Text is never read as markup."""

    def __init__(self, *, colour: bool) -> None:
        self.width = Console().width
        self._buffer = io.StringIO()
        self.console = Console(
            file=self._buffer,
            width=self.width,
            force_terminal=True,
            color_system="standard" if colour else None,
            markup=False,
            emoji=False,
            highlight=False,
            legacy_windows=False,
        )

    def lines(self, drawing: RenderableType, *, wrap: bool = True) -> list[str]:
        """A drawing's lines. Without `wrap`, a long one stays whole, so that it can be copied."""
        self.console.print(drawing, soft_wrap=not wrap)
        drawn = self._buffer.getvalue()
        self._buffer.seek(0)
        self._buffer.truncate()
        return [line.rstrip(" ") for line in drawn.removesuffix("\n").split("\n")]

    def paragraph(self, text: Text, indent: int | None = None) -> list[str]:
        """Text that is broken between words, with the later lines indented."""
        if indent is None:
            bullet = _BULLET.match(text.plain)
            indent = max(2, bullet.end() if bullet else 0)
        lines = []
        while text.cell_len > self.width:
            end = text.plain.rfind(" ", indent + 1, self._fitting(text) + 1)
            if end < 0:  # one long word: the terminal breaks it
                end = text.plain.find(" ", indent + 1)
            if end < 0:
                break
            lines.append(text[:end])
            text = Text(" " * indent) + text[end + 1 :]
        return self.lines(Text("\n").join([*lines, text]), wrap=False)

    def _fitting(self, text: Text) -> int:
        """How many of a text's characters fit on a line."""
        start = text.plain[: self.width]
        while cell_len(start) > self.width:
            start = start[:-1]
        return len(start)


def highlighted(line: str) -> Text:
    """A line of a report, with its verdict, places and commands in colour."""
    text = Text(line)
    for pattern, style in _OPENINGS.items():
        if opening := re.match(pattern, line):
            text.stylize(style, 0, opening.end())
    for pattern, style in _PHRASES.items():
        text.highlight_regex(pattern, style)
    return text
