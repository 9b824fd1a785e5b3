"""The entries that a file's new text leaves out. In a long diff they are easily missed."""

from collections import Counter, defaultdict

from handrail_engine.tree import Entry
from handrail_engine.tree.entries import integration
from handrail_engine.util.prose import some

from .draft import Draft
from .impact import Impact
from .notices import Loss


def name_deletions(draft: Draft, impact: Impact) -> None:
    """Warn of each. To lose most of a file or of a kind, as when one is saved empty, is a loss."""
    gone = _gone(impact)
    by_file: dict[str, list[Entry]] = defaultdict(list)
    for entry in gone:
        by_file[entry.file].append(entry)
    in_file = Counter(entry.file for entry in impact.old.values())
    had = Counter(map(integration, impact.old.values()))
    lost = Counter(map(integration, gone))
    few: list[Entry] = []
    for file, entries in by_file.items():
        # Where each entry has a file of its own, that is how one is deleted.
        is_own_file = in_file[file] == 1 and draft.tree.read(file) is None
        most_of_file = 2 * len(entries) > in_file[file] and not is_own_file
        most_of_kind = any(2 * lost[kind] > had[kind] for kind in map(integration, entries))
        if most_of_file or most_of_kind:
            message = (
                f"This deletes {len(entries)} of {in_file[file]} in {file}: {_names(entries)}."
            )
            draft.losses.append(Loss("deletes_entries", file, message))
        else:
            few += entries
    if few:
        draft.warn("deletes_entries", f"This deletes {_names(few)}.")


def _gone(impact: Impact) -> list[Entry]:
    """One without an id may only have moved, or have been given another name or an id."""
    arrivals = Counter(entry.domain for entry in impact.added)
    gone = []
    for entry in impact.removed:
        if not entry.key and arrivals[entry.domain]:
            arrivals[entry.domain] -= 1
        else:
            gone.append(entry)
    return gone


def _names(entries: list[Entry]) -> str:
    return some(f"{entry.kind} {entry.id}" for entry in entries)
