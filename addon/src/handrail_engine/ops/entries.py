"""One set of verbs for automations, scripts, scenes, template entities and helpers."""

from collections.abc import Callable, Iterable

from handrail_engine import splice
from handrail_engine.changes.draft import Draft
from handrail_engine.editing import ui_entries
from handrail_engine.editing.find_entry import find_entry
from handrail_engine.editing.ui_entries import UiEntry
from handrail_engine.errors import ConflictError, NotFoundError, RefusedError, UsageError
from handrail_engine.home import Home
from handrail_engine.journal.steps import FileEdit
from handrail_engine.journal.store import Record
from handrail_engine.protocol.entries import (
    AssignIds,
    CreateEntry,
    DeleteEntry,
    EntryText,
    GetEntryText,
    MoveEntry,
    ReplaceEntry,
    RollBackEntry,
    SetEntryValue,
    UnsetEntryValue,
)
from handrail_engine.tree import Entry, Tree
from handrail_engine.tree.entries import ref
from handrail_engine.tree.secret_uses import secrets_in, source_of

from .changes import excuse, followed, key_moves, take_back, visible


def _find(draft: Draft, kind: str, target: str, file: str | None) -> Entry | UiEntry:
    return find_entry(draft.home, draft.tree if draft.home.has_files else None, kind, target, file)


def _add(draft: Draft, edit: splice.TextEdit) -> None:
    draft.edit_files(edit.files)
    draft.notes += edit.notes


def _edit(
    draft: Draft,
    entry: Entry | UiEntry,
    title: str,
    change: Callable[[Tree, Entry], splice.TextEdit],
) -> None:
    name = entry.label if isinstance(entry, UiEntry) else entry.id
    draft.titles.append(f"{title} {entry.kind} {name}")
    if isinstance(entry, UiEntry):
        ui_entries.edit(draft, entry, change)
    else:
        _add(draft, change(draft.tree, entry))


@GetEntryText.handler
def cat(home: Home, request: GetEntryText) -> EntryText:
    """An entry's stored text; with `block`, that of a template entity's whole list item."""
    entry = find_entry(
        home, home.tree if home.has_files else None, request.kind, request.target, request.file
    )
    if isinstance(entry, UiEntry):
        return {"id": entry.id, "file": None, "line": None, "text": ui_entries.text_of(home, entry)}
    text = entry.block_text if request.block else entry.text
    return {"id": entry.id, "file": entry.file, "line": entry.line, "text": text}


@ReplaceEntry.handler
def apply(draft: Draft, request: ReplaceEntry) -> None:
    """Give an entry new text."""
    entry = _find(draft, request.kind, request.target, request.file)
    _edit(draft, entry, "Edit", lambda tree, at: splice.replace(tree, at, request.text))


@SetEntryValue.handler
def set_value(draft: Draft, request: SetEntryValue) -> None:
    """Change or add one value."""
    entry = _find(draft, request.kind, request.target, request.file)
    _edit(
        draft,
        entry,
        f"Set {request.path} of",
        lambda tree, at: splice.set_value(tree, at, request.path, request.value),
    )


@UnsetEntryValue.handler
def unset_value(draft: Draft, request: UnsetEntryValue) -> None:
    """Remove one value."""
    entry = _find(draft, request.kind, request.target, request.file)
    _edit(
        draft,
        entry,
        f"Unset {request.path} of",
        lambda tree, at: splice.unset_value(tree, at, request.path),
    )


@DeleteEntry.handler
def delete(draft: Draft, request: DeleteEntry) -> None:
    """Remove an entry."""
    entry = _find(draft, request.kind, request.target, request.file)
    if isinstance(entry, UiEntry):
        draft.titles.append(f"Delete {request.kind} {entry.label}")
        ui_entries.delete(draft, entry)
    else:
        _edit(draft, entry, "Delete", splice.delete)


@CreateEntry.handler
def create(draft: Draft, request: CreateEntry) -> None:
    """Add the entries in a text, to the files or as UI helpers."""
    kind = request.kind
    home = draft.home
    if request.ui and request.into:
        raise UsageError("--ui and --into contradict each other")
    # A home that has no add-on keeps its helpers in the UI.
    only_ui = kind == "helper" and not home.has_files and home.no_folder.code != "stopped"
    if request.ui or (only_ui and not request.into):
        ids = ui_entries.create(draft, kind, request.text, request.domain, request.key)
    else:
        edit = splice.create(
            draft.tree,
            kind,
            request.text,
            domain=request.domain,
            key=request.key,
            into=request.into,
        )
        ids = edit.ids
        if kind == "helper":
            _require_no_ui_helper(home, ids)
        _add(draft, edit)
    draft.titles.append(f"Create {kind} {', '.join(ids)}")
    draft.details.setdefault("created", []).extend(ids)


def _require_no_ui_helper(home: Home, ids: Iterable[str]) -> None:
    taken = {entry.id for entry in ui_entries.ui_entries(home, "helper")}
    for name in ids:
        if name in taken:
            raise RefusedError(f"{name} exists already, as a UI helper", "Give another --id.")


@MoveEntry.handler
def move(draft: Draft, request: MoveEntry) -> None:
    """Move an entry to another file."""
    entry = _find(draft, request.kind, request.target, request.file)
    if isinstance(entry, UiEntry):
        raise RefusedError(f"{entry.label} was made in the UI, so it is in no file")
    into = draft.home.folder.resolve(request.into)
    _require_same_secrets(draft, entry, into)
    draft.titles.append(f"Move {entry.kind} {entry.id} into {into}")
    draft.spares_idle = True
    _add(draft, splice.move(draft.tree, entry, into))


def _require_same_secrets(draft: Draft, entry: Entry, into: str) -> None:
    """A folder may have a secrets file of its own."""
    names = secrets_in((entry.block_slot or entry.slot).included().node.value)
    secrets = draft.home.folder.secrets() if names else {}
    for name in names:
        if source_of(name, entry.file, secrets) != source_of(name, into, secrets):
            raise RefusedError(
                f"In {into}, the secret {name} would come from another file, or none"
            )


@AssignIds.handler
def assign_ids(draft: Draft, request: AssignIds) -> None:
    """Give an id to every entry that has none."""
    edit = splice.assign_ids(draft.tree, request.kind)
    draft.spares_idle = True
    noun = request.kind if len(edit.ids) == 1 else f"{request.kind}s"
    draft.titles.append(f"Give an id to {len(edit.ids)} {noun}")
    _add(draft, edit)


@RollBackEntry.handler
def rollback(draft: Draft, request: RollBackEntry) -> None:
    """Take back the newest change to one entry, which may have been its deletion."""
    target = request.target
    in_force = _in_force(draft.home, request.kind)
    try:
        entry = _find(draft, request.kind, target, request.file)
        refs = {entry.ref if isinstance(entry, UiEntry) else ref(entry)}
    except NotFoundError:
        entry = None
        refs = _deleted_refs(in_force, request.kind, target)
        if len(refs) != 1:
            raise
    (wanted,) = refs
    record = next((record for record in in_force if wanted in record.touched), None)
    if record is None:
        raise NotFoundError(f"No change to {target} is in force", "See `handrail change ls`.")
    if set(record.touched) == refs:
        take_back(draft, record)
    elif isinstance(entry, Entry):
        _roll_back_part(draft, record, entry)
    else:
        raise _only_whole(record, target)


def _in_force(home: Home, kind: str) -> list[Record]:
    """The changes in force, naming UI helpers by the keys that they have now."""
    records = [record for record in visible(home) if record.in_force]
    if kind in ("template", "helper"):
        moves = key_moves(home)
        for record in records:
            record.touched = [followed(moves, touched) for touched in record.touched]
    return records


def _deleted_refs(records: list[Record], kind: str, target: str) -> set[str]:
    refs: set[str] = set()
    for record in records:
        refs.update(touched for touched in record.touched if _names(touched, kind, target))
    return refs


def _names(touched: str, kind: str, target: str) -> bool:
    """Whether a journal reference is to the deleted entry that `target` names."""
    if touched.startswith("ui."):
        return kind in ("helper", "template") and touched.endswith(f':"{target}"')
    of_kind, domain, key = [*touched.split(":", 2), "", ""][:3]
    return of_kind == kind and target in (key.removeprefix("~"), f"{domain}.{key}")


def _only_whole(record: Record, target: str) -> RefusedError:
    return RefusedError(
        f"{target} changed as part of {record.id} ({record.title}), and cannot go back alone",
        f"Take all of it back with `handrail undo {record.id}`.",
    )


def _roll_back_part(draft: Draft, record: Record, entry: Entry) -> None:
    steps = draft.home.journal.steps(record.id)
    before = {}
    after = {}
    for step in steps:
        if not isinstance(step, FileEdit):  # such as a rename: its references must move together
            raise _only_whole(record, entry.id)
        before[step.name] = step.before
        after[step.name] = step.after

    def version(overlay: dict[str, bytes | None]) -> Entry | None:
        for other in draft.tree.after(overlay).entries(entry.kind):
            if ref(other) == ref(entry):
                return other
        return None

    was = version(before)
    became = version(after)
    if was is None or became is None:
        raise _only_whole(record, entry.id)
    if entry.text not in (was.text, became.text):
        raise ConflictError(f"{entry.id} has been edited since {record.id}; that would be lost")
    excuse(draft, record)
    _edit(draft, entry, "Roll back", lambda tree, at: splice.replace(tree, at, was.text))
