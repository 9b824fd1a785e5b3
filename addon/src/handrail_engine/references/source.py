"""A thing that holds references, and where each of them is written."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from handrail_engine.tree import Entry, Scalar, Spot

from .data import Found, Path, scan
from .mention import Mention

_FEW = 10
# Custom cards fill these in themselves, as in `entity_id: this.entity_id`.
_CARD_PLACEHOLDERS = ("this.", "config.", "entity.", "variables.")
SourceKind = Literal[
    "automation",
    "script",
    "scene",
    "template",
    "helper",
    "config",
    "blueprint",
    "macro",
    "dashboard",
    "ui_helper",
    "group",
    "person",
    "energy",
    "policy",
    "integration",
]


@dataclass(eq=False)
class Source:
    """With `spot` it is YAML, with only `file` a Jinja file, and with neither it is behind an API.

    `value` holds real secrets and is shared with caches: never show or modify it.
    """

    kind: SourceKind
    # An entry's id, a config key, a dashboard's url_path, a config entry's or a person's id.
    id: str
    name: str
    value: Any
    spot: Spot | None = None
    file: str | None = None
    entry: Entry | None = None
    # The integration of a UI helper.
    domain: str = ""
    entity_id: str | None = None
    _children: dict[Path, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def found(self) -> list[Found]:
        """Everything that it mentions."""
        found = scan(self.value)
        if self.kind == "dashboard":
            return [each for each in found if not each.mention.id.startswith(_CARD_PLACEHOLDERS)]
        return found

    @property
    def references(self) -> list["Reference"]:
        """The same, with their places. Not kept: the cycle would hold a whole tree in memory."""
        return [Reference(self, found) for found in self.found]

    def may_name(self, entity_ids: Collection[str]) -> bool:
        """False if none of a few ids can be in it, which is far quicker to see than `found`."""
        if len(entity_ids) > _FEW:
            return True
        text = repr(self.value).lower()
        return any(entity_id.partition(".")[2] in text for entity_id in entity_ids)

    def spot_at(self, path: Path) -> Spot | None:
        """Where the value at a path is written."""
        spot = self.spot
        for depth, step in enumerate(path):
            if spot is None:
                break
            if path[:depth] not in self._children:
                listing = isinstance(spot.value, list)
                children = dict(enumerate(spot.items())) if listing else spot.pairs()
                self._children[path[:depth]] = children
            spot = self._children[path[:depth]].get(step)
        return spot


@dataclass(frozen=True, slots=True)
class Reference:
    """A mention in a source. Its place is worked out only when asked for."""

    source: Source
    found: Found

    @property
    def mention(self) -> Mention:
        """What is named, and where within `found.text`."""
        return self.found.mention

    @property
    def path(self) -> str:
        """The keys and indexes that lead to it, joined by dots."""
        return ".".join(map(str, self.found.path))

    @property
    def scalar(self) -> Scalar | None:
        """The YAML scalar that holds it. Through an anchor, several references share one."""
        spot = self.source.spot_at(self.found.path)
        if spot is None:
            return None
        if self.found.is_key:
            if spot.key:
                return spot.describe(spot.key, self.found.path)
            return None
        spot = spot.follow()
        return spot.describe(spot.node, self.found.path)

    @property
    def span(self) -> tuple[int, int] | None:
        """The mention's `start:end` in its file's text (no BOM); None if escapes obscure it."""
        mention = self.mention
        text = self.found.text
        spot = self.source.spot_at(self.found.path)
        scalar = self.scalar
        if spot is None or scalar is None:
            if self.source.kind == "macro":
                return (mention.start, mention.end)
            return None
        document = (spot if self.found.is_key else spot.follow()).doc
        # Quoting and folding leave a name's letters alone, so its occurrences pair up in order.
        name = text[mention.start : mention.end]
        ours = _occurrences(name, text, 0, len(text))
        theirs = _occurrences(name, document.text, scalar.start, scalar.end)
        escaped = scalar.style == '"' and "\\" in document.text[scalar.start : scalar.end]
        if len(theirs) < len(ours) or (escaped and len(theirs) > len(ours)):
            return None
        # Any extra ones come first: in an anchor's name, or a comment after `>`.
        start = theirs[ours.index(mention.start) - len(ours)]
        return start, start + mention.end - mention.start

    @property
    def place(self) -> tuple[str | None, int | None]:
        """Its file and line."""
        if self.source.kind == "macro":
            return self.source.file, self.found.text.count("\n", 0, self.mention.start) + 1
        spot = self.source.spot_at(self.found.path)
        if spot is None:
            return None, None
        if not self.found.is_key:
            spot = spot.follow()
        if span := self.span:
            return spot.doc.name, spot.doc.line(span[0])
        return spot.doc.name, spot.line


def _occurrences(name: str, text: str, start: int, end: int) -> list[int]:
    """Each offset of a name in a stretch of text, overlapping ones too."""
    pattern = re.compile(f"(?={re.escape(name)})")
    return [match.start() for match in pattern.finditer(text, start, end)]
