"""Entries (automations, scripts, scenes, template entities, helpers): read and edit one."""

from typing import Literal, TypedDict

from .requests import Edit, Holds, Query

EntryKind = Literal["automation", "script", "scene", "template", "helper"]


class EntryText(TypedDict):
    """An entry's YAML. One that was made in the UI has no file."""

    id: str
    file: str | None
    line: int | None
    text: str


class GetEntryText(Query[EntryText]):
    """An entry's YAML, as it is written."""

    op = "entries.cat"
    agents = True
    holds = Holds.STORED_TEXT

    kind: EntryKind
    target: str
    file: str | None = None
    block: bool = False


class ReplaceEntry(Edit):
    """Give an entry a new text."""

    op = "entries.apply"
    agents = True

    kind: EntryKind
    target: str
    text: str
    file: str | None = None


class SetEntryValue(Edit):
    """Set one value in an entry."""

    op = "entries.set_value"
    agents = True

    kind: EntryKind
    target: str
    path: str
    value: str
    file: str | None = None


class UnsetEntryValue(Edit):
    """Remove one value from an entry."""

    op = "entries.unset_value"
    agents = True

    kind: EntryKind
    target: str
    path: str
    file: str | None = None


class DeleteEntry(Edit):
    """Delete an entry."""

    op = "entries.delete"
    agents = True

    kind: EntryKind
    target: str
    file: str | None = None


class CreateEntry(Edit):
    """Add an entry."""

    op = "entries.create"
    agents = True

    kind: EntryKind
    text: str
    domain: str | None = None
    key: str | None = None
    into: str | None = None
    ui: bool = False


class MoveEntry(Edit):
    """Move an entry to another file."""

    op = "entries.move"
    agents = True

    kind: EntryKind
    target: str
    into: str
    file: str | None = None


class AssignIds(Edit):
    """Give an id to each entry that has none."""

    op = "entries.assign_ids"
    agents = True

    kind: EntryKind


class RollBackEntry(Edit):
    """Put one entry back as it was before its last change."""

    op = "entries.rollback"
    agents = True

    kind: EntryKind
    target: str
    file: str | None = None
