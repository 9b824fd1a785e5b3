"""Merges the folder's config and the home's, entry by entry, against their last sync."""

import posixpath
from collections.abc import Callable
from functools import cached_property

from handrail_engine import splice
from handrail_engine.errors import HandrailError
from handrail_engine.tree import Document, Entry, Tree
from handrail_engine.tree.layout import comments
from handrail_engine.tree.parser import parse
from handrail_engine.tree.values import same

from .remarks import with_comments
from .values import ABSENT, ValueMerge
from .version import Side, Version, label, same_entry
from .wording import by_lines, reshaped, text_for, was_stripped


class Merge:
    """What the `target` side is to hold once the other side's changes are brought in.

    `winner` settles conflicts. `was_in_folder` says of the home's version of an entry that the
    folder has had it before, so that the folder's is the later one.
    """

    def __init__(
        self,
        base: Version,
        sides: dict[Side, Version],
        target: Side,
        winner: Side | None = None,
        was_in_folder: Callable[[str, Entry], bool] = lambda _key, _entry: False,
    ) -> None:
        self._base = base
        self._sides = sides
        self._folder = sides[Side.FOLDER]
        self._home = sides[Side.HOME]
        self._target = target
        self._winner = winner
        self._was_in_folder = was_in_folder
        # What both sides changed, and those of them that `winner` could not settle.
        self.conflicts: list[str] = []
        self.unsettled: list[str] = []
        # The comments that one side has added and that would be lost, each with its file.
        self.lose_comments: list[str] = []
        # The files whose text is made of both sides': the base's, the folder's and the home's.
        self._woven: dict[str, tuple[Document, Document, Document]] = {}

    def run(self) -> Version:
        """The merged config. It may be used only if nothing is `unsettled`."""
        source = self._sides[self._target.other]
        target = self._sides[self._target]
        if source.texts == target.texts:
            return target
        if self._target is Side.HOME and target.texts == self._base.texts:
            return source
        wanted = self._wanted_entries
        texts: dict[str, str | None] = dict.fromkeys(target.texts)
        for name, (base_name, folder_name, home_name) in self._file_histories().items():
            texts[name] = self._merge_file(name, base_name, folder_name, home_name)
        merged = target.with_texts(texts)
        if wanted is not None and not self.unsettled:
            merged = self._set_entries_right(merged, wanted)
        if not self.unsettled:
            merged = self._keep_comments(merged)
        return merged

    def _keep_comments(self, merged: Version) -> Version:
        """A comment stays with its part, unless a person has deleted it."""
        for base, folder, home in self._woven.values():
            old = comments(base)
            ours = comments(folder)
            theirs = comments(home)
            dropped = ours - theirs if was_stripped(base, home) else set()
            keep = dropped | (ours - old) | (ours & theirs)
            merged = with_comments(merged, self._folder, folder.name, keep, dropped)
            merged = with_comments(merged, self._home, home.name, theirs - old)
        for name, (base, folder, home) in self._woven.items():
            if merged.texts.get(name) == self._sides[self._target].texts.get(name):
                continue
            for comment in sorted((comments(folder) | comments(home)) - comments(base)):
                if not any(comment in text for text in merged.texts.values()):
                    self.lose_comments.append(f"`{comment}` in {name}")
        return merged

    def _conflict(self, what: str, *, can_be_settled: bool = True) -> None:
        if what not in self.conflicts:
            self.conflicts.append(what)
        if not (self._winner and can_be_settled) and what not in self.unsettled:
            self.unsettled.append(what)

    @cached_property
    def _wanted_entries(self) -> dict[str, Entry | None] | None:
        """The version that each entry is to have; None if a broken file hides entries."""
        if not self._base.faults == self._folder.faults == self._home.faults:
            return None
        wanted = {}
        for key in self._folder.entries | self._home.entries:
            old = self._base.entries.get(key)
            ours = self._folder.entries.get(key)
            theirs = self._home.entries.get(key)
            is_settled = same_entry(old, theirs) or same_entry(ours, theirs)
            if is_settled or (theirs and self._was_in_folder(key, theirs)):
                wanted[key] = ours
            elif same_entry(old, ours):
                wanted[key] = theirs
            else:
                self._conflict(_described(ours, theirs))
                wanted[key] = theirs if self._winner is Side.HOME else ours
        return wanted

    def _file_histories(self) -> dict[str, tuple[str, str, str]]:
        """For each file of the result, its names in the base, the folder and the home."""
        names = sorted({*self._base.texts, *self._folder.texts, *self._home.texts})
        histories = {name: (name, name, name) for name in names}
        for side, version in self._sides.items():
            other = self._sides[side.other]
            for old, new in moved_files(self._base, version).items():
                is_edited = other.texts.get(old) not in (None, self._base.texts[old])
                if not is_edited or new in other.texts:
                    continue
                del histories[old]
                histories[new] = (old, new, old) if side is Side.FOLDER else (old, old, new)
        return histories

    def _merge_file(
        self, name: str, base_name: str, folder_name: str, home_name: str
    ) -> str | None:
        base = self._base.texts.get(base_name)
        texts = {
            Side.FOLDER: self._folder.texts.get(folder_name),
            Side.HOME: self._home.texts.get(home_name),
        }
        ours = texts[Side.FOLDER]
        theirs = texts[Side.HOME]
        if texts[self._target.other] in (base, texts[self._target]):
            return texts[self._target]
        if theirs == base:
            return ours
        if ours == base and None in (ours, theirs):
            return theirs
        documents = [
            _document(self._base, base_name),
            _document(self._folder, folder_name),
            _document(self._home, home_name),
        ]
        old, folder, home = documents
        if old and folder and home and (ours == base or self._wanted_entries is not None):
            exists = {side: text is not None for side, text in texts.items()}
            return self._merge_yaml(name, old, folder, home, exists)
        return theirs if ours == base else self._merge_text(name, base, ours, theirs)

    def _merge_text(
        self, name: str, base: str | None, ours: str | None, theirs: str | None
    ) -> str | None:
        """Jinja is merged by lines. YAML that cannot be read is not merged at all."""
        is_text = not name.lower().endswith((".yaml", ".yml"))
        if is_text and base and ours and theirs and (text := by_lines(base, ours, theirs)):
            return text
        self._conflict(name)
        return theirs if self._winner is Side.HOME else ours

    def _merge_yaml(
        self, name: str, base: Document, folder: Document, home: Document, exists: dict[Side, bool]
    ) -> str | None:
        values = ValueMerge(self._entry_values, self._winner)
        ours = folder.root.value if exists[Side.FOLDER] else ABSENT
        theirs = home.root.value if exists[Side.HOME] else ABSENT
        wanted = values.merge(base.root.value if base.text else ABSENT, ours, theirs)
        for path in values.conflicts:
            self._conflict(f"{name}: {path}" if path else name)
        if wanted is ABSENT:
            text = None
        elif ours is ABSENT:
            text = home.text
        elif theirs is ABSENT:
            text = folder.text
        elif (text := text_for(wanted, base, folder, home)) is None:
            self._conflict(name)
            return home.text if self._winner is Side.HOME else folder.text
        if not values.conflicts:
            self._woven[name] = (base, folder, home)
        return text

    @cached_property
    def _entry_values(self) -> dict[int, bool]:
        """What `ValueMerge` needs to know of the entries."""
        wanted = self._wanted_entries
        if wanted is None:
            return {}
        stays = {id(entry.spot.node.value): False for entry in self._base.entries.values()}
        for side, version in self._sides.items():
            for key, entry in version.entries.items():
                is_elsewhere = key in self._sides[side.other].entries
                stays[id(entry.spot.node.value)] = wanted[key] is not None and not is_elsewhere
        return stays

    def _set_entries_right(self, merged: Version, wanted: dict[str, Entry | None]) -> Version:
        """Give each entry its wanted version, wherever it now stands, and prove that it has it."""
        if self._winner:
            merged = self._without_twins(merged, self._winner)
        for key, entry in wanted.items():
            present = merged.entries.get(key)
            if present and not same_entry(present, entry):
                merged = merged.with_texts(_corrected(merged, present, entry))
        for key, entry in wanted.items():
            present = merged.entries.get(key)
            if not same_entry(present, entry):
                self._conflict(_described(entry, present), can_be_settled=False)
        known = duplicate_ids(self._folder.tree) | duplicate_ids(self._home.tree)
        for duplicate in sorted(duplicate_ids(merged.tree) - known):
            self._conflict(f"{duplicate}, which would be in two files", can_be_settled=False)
        return merged

    def _without_twins(self, merged: Version, winner: Side) -> Version:
        """Where both sides have put one entry into different files, the winner's stays."""
        for key, loser in self._sides[winner.other].entries.items():
            own = self._sides[winner].entries.get(key)
            if own is None or own.key is None or own.file == loser.file:
                continue
            copies = {}
            for entry in merged.tree.entries(own.kind):
                if (entry.domain, entry.key) == (own.domain, own.key):
                    copies[entry.file] = entry
            if own.file in copies and loser.file in copies:
                self._conflict(_described(self._folder.entries[key], None))
                merged = merged.with_texts(_corrected(merged, copies[loser.file], None))
        return merged


def _document(version: Version, name: str) -> Document | None:
    """A file's parse, which is empty if the file is not there."""
    if name not in version.texts and name.lower().endswith((".yaml", ".yml")):
        return parse("", name)
    return version.document(name)


def _described(one: Entry | None, other: Entry | None) -> str:
    entry = one or other
    assert entry  # noqa: S101
    return f"{label(entry)} in {entry.file}"


def _corrected(merged: Version, present: Entry, wanted: Entry | None) -> dict[str, str | None]:
    """The files that change if an entry takes this version; none if that cannot be done."""
    if wanted is None:
        try:
            files = splice.delete(merged.tree, present).files
        except HandrailError:
            return {}
        return {name: data if data is None else data.decode() for name, data in files.items()}
    spot = present.spot
    value = wanted.spot.node.value
    if same(spot.node.value, value):
        return {}
    text = reshaped(spot, value, wanted.spot.doc)
    return {} if text is None else {spot.doc.name: text}


def duplicate_ids(tree: Tree) -> set[str]:
    """The ids that several entries have, each as `id porch`."""
    ids = set()
    for problem in tree.warnings:
        if problem.message.startswith("duplicate id "):
            ids.add(problem.message.partition(": ")[0].removeprefix("duplicate "))
    return ids


def moved_files(base: Version, later: Version) -> dict[str, str]:
    """The new names of the files that have moved: each has most of the lines of the old one."""
    added = {}
    for name, text in later.texts.items():
        if name not in base.texts:
            added[name] = set(text.splitlines())
    by_text = {later.texts[name]: name for name in added}
    moves = {}
    for old, text in base.texts.items():
        if old in later.texts:
            continue
        new = by_text.get(text)
        if new not in added:
            new = _most_alike(old, set(text.splitlines()), added)
        if new:
            moves[old] = new
            del added[new]
    return moves


def _most_alike(name: str, lines: set[str], candidates: dict[str, set[str]]) -> str | None:
    best = None
    best_share = 0.0
    for candidate, other in candidates.items():
        share = len(lines & other) / max(len(lines), len(other), 1)
        has_same_name = posixpath.basename(candidate) == posixpath.basename(name)
        if share > max(best_share, 0.5 if has_same_name else 0.8):
            best = candidate
            best_share = share
    return best
