"""The journal's reads, and undo."""

import json

from handrail_engine.changes.aftercare import LATER_FAULTS
from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import resource_named
from handrail_engine.changes.rollback import holds
from handrail_engine.changes.step_diffs import diff_of
from handrail_engine.errors import ConflictError, NotFoundError, RefusedError
from handrail_engine.home import Home
from handrail_engine.journal.steps import ApiWrite, FileEdit, outline
from handrail_engine.journal.store import Record
from handrail_engine.protocol.changes import (
    ChangeDetails,
    ChangeRow,
    ListChanges,
    ShowChange,
    UndoChange,
)
from handrail_engine.protocol.reports import ChangeStatus, Ending
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.names import pick
from handrail_engine.util.prose import some


def visible(home: Home) -> list[Record]:
    """The changes that the caller may see, newest first: an agent sees only its own."""
    actor = home.actor
    records = home.journal.records()
    if not actor.agent:
        return list(records)
    return [record for record in records if record.agent and record.actor == actor.name]


def _row(record: Record) -> ChangeRow:
    row: ChangeRow = {
        "id": record.id,
        "time": record.time,
        "kind": record.kind,
        "status": "undone" if record.undone_by else record.status,
        "title": record.title,
        "actor": record.actor,
        "undoable": record.undoable and record.status == ChangeStatus.DONE and not record.undone_by,
        "in_force": record.in_force,
        "note": record.error["message"] if record.error.get("code") in LATER_FAULTS else "",
    }
    ending = record.outcome.get("ending", Ending.COMPLETE)
    if row["status"] == ChangeStatus.DONE and ending != Ending.COMPLETE:
        row["ending"] = ending
    return row


def _find(home: Home, change: str) -> Record:
    hint = "See `handrail change ls`."
    return pick("change", change, visible(home), lambda record: [record.id], hint)


@ListChanges.handler
def ls(home: Home, _request: ListChanges) -> list[ChangeRow]:
    """Every change in this journal, newest first."""
    return [_row(record) for record in visible(home)]


@ShowChange.handler
def show(home: Home, request: ShowChange) -> ChangeDetails:
    """One change with its diff."""
    record = _find(home, request.change)
    steps = home.journal.steps(record.id)
    return {
        **_row(record),
        "plan": record.plan,
        "undoes": record.undoes or None,
        "undone_by": record.undone_by or None,
        "steps": [outline(step) for step in steps],
        "diff": diff_of(home, steps),
        "error": record.error or None,
    }


@UndoChange.handler
def undo(draft: Draft, request: UndoChange) -> None:
    """Take back one change, by default the newest that is still in force."""
    if not request.change and not draft.home.has_files and draft.home.no_folder.code == "stopped":
        raise draft.home.no_folder  # the newest change may be in its journal
    if request.change:
        record = _find(draft.home, request.change)
    elif in_force := [record for record in visible(draft.home) if record.in_force]:
        record = in_force[0]
    else:
        raise NotFoundError("There is no change to undo", "See `handrail change ls`.")
    take_back(draft, record)


def take_back(draft: Draft, record: Record) -> None:
    """Add the inverse of a change's steps to a draft."""
    _require_undoable(record)
    draft.titles.append(f"Undo {record.id} ({record.title})")
    draft.undoes = record.id
    draft.is_copy = "copied_into" in record.outcome.get("details", {})
    excuse(draft, record)
    steps = draft.home.journal.steps(record.id)
    if files := [step for step in steps if isinstance(step, FileEdit)]:
        _undo_files(draft, files)
    moves = key_moves(draft.home)
    gone: set[str] = set()
    for step in reversed(steps):
        if isinstance(step, ApiWrite):
            step.key = json.loads(followed(moves, step.ref).partition(":")[2])
            if step.resource == ResourceName.REGISTRY_FIELDS:
                _follow_rows(draft.home, step, moves)
            _undo_write(draft, step)
            made = step.observed or step.after
            gone.update(resource_named(draft.home, step.resource).provides(step.key, made))
    if gone := gone - draft.new_entities:
        from handrail_engine.changes.lost_entities import warn_of_users

        warn_of_users(draft, gone, " To move those too, use `handrail ent rename` instead.")


def _follow_rows(home: Home, step: ApiWrite, moves: dict[str, str]) -> None:
    """Point a step at the new registry entries of UI helpers that an undo made again."""
    made_again = set()
    for ref in moves.values():
        if ref.startswith(("ui.TEMPLATE:", "ui.FLOW:")):
            made_again.add(json.loads(ref.partition(":")[2]))
    if step.key["kind"] != "entity" or not made_again:
        return
    present = {row["id"] for row in home.registry}
    successors = {}
    for row in home.registry:
        if row["config_entry_id"] in made_again:
            successors[row["entity_id"]] = row["id"]
    for title, row_id in step.key["rows"].items():
        entity_id = step.after[title] if step.key["field"] == "entity_id" else title
        if row_id not in present and entity_id in successors:
            step.key["rows"][title] = successors[entity_id]


def key_moves(home: Home) -> dict[str, str]:
    """Where the resources went that an undo made again under a new key."""
    moves: dict[str, str] = {}
    for record in reversed(home.journal.records()):
        if record.status == ChangeStatus.DONE:
            moves.update(record.moved)
    return moves


def followed(moves: dict[str, str], ref: str) -> str:
    """A resource's reference after all the moves of its key."""
    seen = {ref}
    while ref in moves and moves[ref] not in seen:
        ref = moves[ref]
        seen.add(ref)
    return ref


def excuse(draft: Draft, record: Record) -> None:
    """Let a draft bring back what was wrong before a change."""
    draft.is_undo = True
    draft.known_faults += record.old_faults
    draft.excused.update(record.idle)
    draft.registered += record.registered


def _require_undoable(record: Record) -> None:
    if record.undone_by:
        reason = f"was undone already, by {record.undone_by}"
    elif record.status != ChangeStatus.DONE:
        reason = f"is not in force: its status is {record.status}"
    elif not record.undoable:
        reason = "cannot be undone"
    else:
        return
    raise RefusedError(
        f"Change {record.id} ({record.title}) {reason}",
        "Name another change from `handrail change ls`.",
        code="not_undoable",
    )


def _undo_files(draft: Draft, steps: list[FileEdit]) -> None:
    from handrail_engine.splice import restore_all

    if all(draft.read_file(step.name) == step.after for step in steps):
        draft.edit_files({step.name: step.before for step in steps})
        return
    versions = {}
    for step in steps:
        versions[step.name] = (step.before, step.after)
    edit = restore_all(draft.tree, versions)
    draft.edit_files(edit.files)
    draft.notes += ["Later edits to other entries are kept.", *edit.notes]


def _undo_write(draft: Draft, step: ApiWrite) -> None:
    resource = resource_named(draft.home, step.resource)
    name = ResourceName(step.resource)
    now = draft.read(name, step.key)
    if now != step.observed and not holds(resource, now, step.before):
        what = step.label
        if name == ResourceName.REGISTRY_FIELDS:
            left = step.observed or step.after
            changed = [title for title in step.key["rows"] if now.get(title) != left.get(title)]
            what += f" of {some(changed)}"
        raise ConflictError(
            f"{what} has been changed since; an undo would discard that",
            "Undo the later change first, or set the value that you want.",
        )
    draft.new_entities.update(resource.provides(step.key, step.before))
    draft.write(name, step.key, step.before, label=step.label, before=now)
