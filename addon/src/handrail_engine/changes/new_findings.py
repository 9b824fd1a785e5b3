"""What the checks find in a change, and did not find before it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from handrail_engine.checks import (
    Finding,
    Subject,
    Surroundings,
    check,
    check_dashboards,
    check_entries,
)
from handrail_engine.journal.steps import ApiWrite, FileEdit
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.references.known import Known
from handrail_engine.references.sources import blueprint_file
from handrail_engine.tree import Entry

from .draft import Draft
from .file_plan import FilePlan
from .notices import Loss
from .validation import coming_entities

# `validation` names these for the entries in the files.
_TOLD_ELSEWHERE = ("missing_entity", "missing_action")
# A finding, and the name of what it is in.
_Named = tuple[str, Finding]


def note_findings(
    draft: Draft, files: Sequence[FileEdit], writes: Sequence[ApiWrite], plan: FilePlan | None
) -> None:
    """Make a loss of what can never work, and a warning of what is suspect."""
    home = draft.home
    known = Known(home, plan.services) if plan and plan.services else None
    before = Surroundings(home, known)
    after = before
    if files:
        after = Surroundings(home, known, draft.tree)
    before.unsettled = after.unsettled = _unsettled(draft, writes, plan)
    for write in writes:
        old = _in_resource(write, write.before, before)
        for name, finding in _added(old, _in_resource(write, write.after, after)):
            _tell(draft, name, finding)
    if plan:
        _note_in_files(draft, files, plan, before, after)


def _note_in_files(
    draft: Draft,
    files: Sequence[FileEdit],
    plan: FilePlan,
    before: Surroundings,
    after: Surroundings,
) -> None:
    old_entries, new_entries = _touched(plan, files)
    # What a broken file hid only looks new.
    was_broken = any(problem.fatal for problem in draft.home.tree.skipped)
    # A dashboard's files are outside what configuration.yaml includes.
    boards = any(edit.name not in draft.tree.files for edit in files)
    old = _in_files(old_entries, before, boards=boards)
    for name, finding in _added(old, _in_files(new_entries, after, boards=boards)):
        if finding.code not in _TOLD_ELSEWHERE:
            _tell(draft, name, finding, is_doubted=was_broken)


def _unsettled(draft: Draft, writes: Sequence[ApiWrite], plan: FilePlan | None) -> set[str]:
    """The entities that the change makes or redefines."""
    entity_ids = set(draft.new_entities)
    for write in writes:
        if write.resource == ResourceName.STORED_HELPER:
            entity_ids.add(write.key)
    if plan and plan.running:
        entity_ids |= coming_entities(plan.impact)
        for entry in plan.impact.changed:
            entity_ids.update(plan.running.candidates(entry))
    return entity_ids


def _touched(plan: FilePlan, files: Sequence[FileEdit]) -> tuple[list[Entry], list[Entry]]:
    """The entries that differ, as they were and as they will be."""
    impact = plan.impact
    edited = {edit.name for edit in files}
    written = set(impact.written)
    old = list(impact.removed)
    new = []
    for key, entry in impact.new.items():
        if entry in written or blueprint_file(entry) in edited:
            new.append(entry)
            if key in impact.old:
                old.append(impact.old[key])
    return old, new


def _in_files(entries: list[Entry], around: Surroundings, *, boards: bool) -> Iterator[_Named]:
    for block in around.legacy_blocks():
        # One for each entity, so that a block which only loses some is no new finding.
        for entity_id in block.entity_ids or [""]:
            yield f"{block.file}:{block.line}", replace(block.finding, value=entity_id)
    findings = check_entries(entries, around)
    if boards:
        findings += check_dashboards(around)
    for located in findings:
        place = f"{located.file}:{located.line}"
        yield (f"{located.entry.id} ({place})" if located.entry else place), located.finding


def _in_resource(write: ApiWrite, value: object, around: Surroundings) -> Iterator[_Named]:
    if not isinstance(value, dict):
        return
    if write.resource == ResourceName.DASHBOARD_CONFIG:
        subject = Subject("dashboard", value)
    elif write.resource == ResourceName.TEMPLATE_HELPER:
        subject = Subject("template", _out_of_sections(value["options"]), value["domain"])
    else:
        return
    for finding in check(subject, around):
        yield write.label, finding


def _out_of_sections(options: dict[str, object]) -> dict[str, object]:
    """A UI helper's options, as its YAML would be."""
    flat: dict[str, object] = {}
    for key, value in options.items():
        if key.endswith("_options") and isinstance(value, dict):
            flat |= value
        else:
            flat[key] = value
    return flat


def _added(old: Iterable[_Named], new: Iterable[_Named]) -> list[_Named]:
    """A finding stays the same one when its entry is moved or renamed, or its entity is."""
    candidates = list(new)
    if not candidates:
        return []
    had = Counter[tuple[str, str]]()
    messages = set()
    for _, finding in old:
        had[finding.code, finding.value] += 1
        messages.add(finding.message)
    added = []
    # Those that read as before are the first to count as old.
    for name, finding in sorted(candidates, key=lambda named: named[1].message not in messages):
        if had[finding.code, finding.value]:
            had[finding.code, finding.value] -= 1
        else:
            added.append((name, finding))
    return added


def _tell(draft: Draft, name: str, finding: Finding, *, is_doubted: bool = False) -> None:
    message = f"{name}: {finding.message}"
    if finding.certain and not is_doubted:
        path = ".".join(map(str, finding.path))
        draft.losses.append(Loss("never_works", f"{name} {path} {finding.code}", message))
    else:
        draft.warn(finding.code, message)
