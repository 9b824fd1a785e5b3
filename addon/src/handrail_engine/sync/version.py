"""One version of a config: the folder's, the home's, or that of their last sync."""

import enum
import json
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from handrail_engine.changes.impact import entries_of, shared_block
from handrail_engine.errors import HandrailError
from handrail_engine.tree import Document, Entry, Folder, Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.tree.values import same

from .texts import digest


class Side(enum.StrEnum):
    """The two places that are kept in step."""

    FOLDER = "folder"
    HOME = "home"

    @property
    def other(self) -> "Side":
        """The opposite one."""
        return Side.HOME if self is Side.FOLDER else Side.FOLDER


class Version:
    """Plain texts by file name. The files in `names` that it has no text for do not exist."""

    def __init__(self, folder: Folder, names: Collection[str], texts: Mapping[str, str]) -> None:
        self._folder = folder
        self._names = names
        self.texts = texts

    def with_texts(self, texts: Mapping[str, str | None]) -> "Version":
        """Another version, in which these files are replaced, added or (for None) deleted."""
        merged = {**self.texts, **texts}
        present = {name: text for name, text in merged.items() if text is not None}
        return Version(self._folder, self._names, present)

    @cached_property
    def tree(self) -> Tree:
        """The config as HA would load it."""
        overlay: dict[str, bytes | None] = dict.fromkeys(self._names)
        for name, text in self.texts.items():
            overlay[name] = text.encode()
        return Tree(self._folder, overlay)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Its entries, by an identity that holds across versions."""
        return entries_of(self.tree, KIND_OF_DOMAIN)

    @property
    def faults(self) -> set[str]:
        """What would keep HA from loading it, and so may hide entries."""
        return {f"{fault.file}: {fault.message}" for fault in self.tree.skipped if fault.fatal}

    def document(self, name: str) -> Document | None:
        """A file's parse; None if it is not there, or is not sound YAML."""
        if name not in self.texts or not name.lower().endswith((".yaml", ".yml")):
            return None
        if name not in self._documents:
            try:
                self._documents[name] = self.tree.document(name)
            except HandrailError:
                self._documents[name] = None
        return self._documents[name]

    @cached_property
    def _documents(self) -> dict[str, Document | None]:
        return {}


def content(entry: Entry | None) -> Any:
    """All that an entry means to HA."""
    if entry is None:
        return None
    return [entry.slot.value, shared_block(entry)]


def same_entry(one: Entry | None, other: Entry | None) -> bool:
    """Whether two versions of an entry mean the same; None is no entry."""
    return same(content(one), content(other))


def entry_digest(entry: Entry | None) -> str:
    """Stands for what an entry means."""
    return digest(json.dumps(_sorted(content(entry)), default=str))


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((str(key), repr(_sorted(item))) for key, item in value.items())
    if isinstance(value, list):
        return list(map(_sorted, value))
    return value


def label(entry: Entry) -> str:
    """An entry as a message names it."""
    if entry.name and entry.key and entry.key.isdecimal():
        return f"{entry.kind} {entry.id} ({entry.name})"
    return f"{entry.kind} {entry.id}"
