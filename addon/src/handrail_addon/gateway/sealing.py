"""What an approval is for: a request may run only while its seal still holds."""

import hashlib
import hmac
from collections import Counter
from typing import Any

from handrail_addon.gateway.reach.configs import without_entities
from handrail_engine.changes.impact import Impact, shared_block
from handrail_engine.changes.planning import Plan
from handrail_engine.journal.steps import FileEdit
from handrail_engine.tree import Entry, Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN

from .deed import Deed
from .home_index import blocks_of, blocks_only_in
from .reach import Reach

# They come and go with a file's first or last entry.
_FILLERS = (b"", b"[]", b"{}")


def seal_of(plan: Plan, reach: Reach, shown: list[Deed]) -> str:
    """Two hashes with all that the plan sets off: of the exact plan, and of what it alters."""
    reached = sorted({(deed.kind, deed.action, deed.entity) for deed in shown})
    behind = reach.steps_behind(shown)
    exact = hashlib.sha256(repr([plan.digest, reached, behind]).encode()).hexdigest()
    if plan.file_plan is None:
        return exact
    altered = [_in_files(plan, plan.file_plan.impact), plan.writes, plan.actions, reached, behind]
    key = plan.draft.home.known_secrets.key
    return f"{exact} {hmac.new(key, repr(altered).encode(), 'sha256').hexdigest()}"


def holds(stored: str, now: str) -> bool:
    """Whether a request would still do what was shown."""
    return not set(stored.split()).isdisjoint(now.split())


def _in_files(plan: Plan, impact: Impact) -> list[Any]:
    """What file edits alter. It stays the same when other entries of those files change."""
    old = plan.draft.home.tree
    new = plan.draft.tree
    parts: list[Any] = []
    for edit in plan.files:
        is_loaded = edit.name in old.files or edit.name in new.files
        parts.append(_lines_of(edit) if is_loaded else edit)
    parts += [[_whole(impact.previous(entry)), _whole(entry)] for entry in impact.written]
    parts += [[_whole(entry), None] for entry in impact.removed]
    return parts + _outside_entries(old, new)


def _lines_of(edit: FileEdit) -> list[Any]:
    """The lines that go and those that come, wherever in the file they are."""
    before = _counted(edit.before)
    after = _counted(edit.after)
    return [edit.name, sorted((before - after).items()), sorted((after - before).items())]


def _counted(content: bytes | None) -> Counter[bytes]:
    return Counter(line for line in (content or b"").splitlines() if line.strip() not in _FILLERS)


def _whole(entry: Entry | None) -> list[Any] | None:
    if entry is None:
        return None
    return [entry.kind, entry.id, entry.file, entry.value, shared_block(entry)]


def _outside_entries(old: Tree, new: Tree) -> list[Any]:
    """An altered domain that has no entries counts whole, as does a template block's own part."""
    before = old.domains()
    after = new.domains()
    parts: list[Any] = []
    for domain in sorted(before.keys() | after.keys()):
        if domain in KIND_OF_DOMAIN and domain != "template":
            continue
        were = blocks_of(before, domain)
        are = blocks_of(after, domain)
        if domain == "template":
            parts.append(_shared_parts(blocks_only_in(were, are)))
            parts.append(_shared_parts(blocks_only_in(are, were)))
        elif repr(were) != repr(are):
            parts.append([domain, were, are])
    return parts


def _shared_parts(blocks: list[Any]) -> list[Any]:
    return [without_entities(block) if isinstance(block, dict) else block for block in blocks]
