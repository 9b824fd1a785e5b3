"""A piece of YAML on its way into a file."""

import json
import re
from dataclasses import dataclass
from typing import Any

from handrail_engine.errors import LimitError

from . import layout, limits
from .document import BOM, Document, Node, check_size
from .parser import parse
from .spot import Spot
from .values import copy, dump, inline, quote

TEXT = "the text"


@dataclass(frozen=True)
class Fragment:
    """Text at the left margin with LF endings, and its parse."""

    doc: Document
    # Made by `under`: leading comments are about the entry inside, and do not rise above a key.
    is_wrapper: bool = False

    @classmethod
    def of(cls, text: str) -> "Fragment":
        """A fragment from clean text."""
        return cls(parse(text if text.endswith("\n") else text + "\n", TEXT, loose=True))

    @classmethod
    def at(cls, spot: Spot) -> "Fragment":
        """A fragment from the text of a node."""
        return cls(parse(layout.text_of(spot), TEXT, loose=True))

    @property
    def root(self) -> Node:
        """The top node."""
        return self.doc.root

    @property
    def spot(self) -> Spot:
        """The top node, to walk or edit from."""
        return Spot(self.doc, self.root)

    @property
    def text(self) -> str:
        """The text without its last line ending."""
        return self.doc.text.removesuffix("\n")

    def split_lead(self) -> tuple[str, str]:
        """The comment lines above the value, and the rest."""
        at = self.doc.line_start(self.root.start) if not self.doc.is_empty else 0
        return self.text[:at], self.text[at:]

    def flow(self) -> str:
        """The value in a form that can stand inside [] or {}."""
        source = self.doc.source(self.root)
        if self.root.style in {"flow", "'", '"'} and "\n" not in source:
            return source
        anchor = self.root.anchor if self.root.kind != "alias" else None
        return (f"&{anchor} " if anchor else "") + inline(self.root.shape(), flow=True)

    def attach(self, marker: str, column: int, *, step: int = 2, comment: str = "") -> str:
        """The text after a dash or `key:` in the given column, that marker included."""
        lead, rest = self.split_lead()
        root = self.root
        lines = rest.split("\n")
        lead_lines = lead.split("\n")[:-1]
        if root.is_block_scalar:
            step = 0
            first = f"{marker} {lines.pop(0)}{comment}"
        elif not root.is_block:
            step = 2
            lines[-1] += comment
            first = f"{marker} {lines.pop(0)}" if rest else marker + lines.pop(0)
            lines += lead_lines
        elif marker.endswith("-") and not lead and not comment:
            first = marker + " " * (step - 1) + lines.pop(0)
        else:
            first = marker
            # An anchor on a line of its own moves up to the marker.
            if root.anchor and re.fullmatch(r"&\S+\s*(#.*)?", lines[0]):
                first += f" {lines.pop(0)}"
            first += comment
            lines = lead_lines + lines
        return "\n".join([first, *(layout.indent(line, column + step) for line in lines)])

    def entry(self, key: Any, column: int = 0, step: int = 2) -> str:
        """Whole lines for a list item (key None) or a pair, with leading comments above."""
        lead, rest = self.split_lead()
        marker = "-" if key is None else f"{inline(key)}:"
        if self.is_wrapper and key is not None:
            lead = ""
        text = (Fragment.of(rest) if lead else self).attach(marker, column, step=step)
        return layout.indent(lead, column) + " " * column + text

    def under(self, *keys: Any) -> "Fragment":
        """The value wrapped in a mapping for each key, and in a list for each None."""
        fragment = self
        for key in reversed(keys):
            fragment = Fragment(Fragment.of(f"{fragment.entry(key)}\n").doc, is_wrapper=True)
        return fragment

    def anchored(self, name: str | None) -> "Fragment":
        """The value carrying an anchor, unless it has one."""
        if not name or self.root.anchor:
            return self
        lead, rest = self.split_lead()
        gap = "\n" if self.root.is_block else " "
        return Fragment.of(f"{lead}&{name}{gap}{rest}\n")


def clean(text: str) -> str:
    """Pasted text without byte order mark, CRLF or common indentation."""
    check_size(len(text), TEXT)
    lines = text.lstrip(BOM).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    columns = _common_indent(lines)
    return "\n".join(layout.dedent(line, columns) for line in lines)


def _common_indent(lines: list[str]) -> int:
    """The least indentation of the lines that are neither blank nor comments."""
    code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return min((len(line) - len(line.lstrip(" ")) for line in code), default=0)


def read(text: str, *, loose: bool = False) -> Document:
    """Parse what a user gave as YAML or JSON; JSON comes back as block YAML."""
    text = clean(text)
    if text.lstrip().startswith(("{", "[", '"')):
        # YAML 1.1 misreads some JSON: tabs, 1e3, escaped emoji.
        try:
            value = json.loads(text)
            text = quote(value, '"') if isinstance(value, str) else dump(value)
        except RecursionError:
            raise LimitError(
                f"{TEXT} is nested deeper than the limit of {limits.NESTING}"
            ) from None
        except ValueError:
            pass
    return parse(text, TEXT, loose=loose)


def parse_value(text: str) -> Any:
    """A user's YAML or JSON text as plain data."""
    return copy(read(text).root.value)
