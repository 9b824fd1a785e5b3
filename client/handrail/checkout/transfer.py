"""A pull or a push: the merge as one change, and the record of it for the next sync."""

from functools import cached_property

from handrail_commands.framework.results import Change, ChangeResult
from handrail_engine.errors import ConflictError, RefusedError
from handrail_engine.protocol.reports import Outcome
from handrail_engine.protocol.sync import CopyFiles
from handrail_engine.splice.moving import EDITOR_FILES
from handrail_engine.sync.merging import Merge
from handrail_engine.sync.texts import digest
from handrail_engine.sync.version import Side, Version, entry_digest, label, same_entry
from handrail_engine.util.prose import some

from .comparison import Comparison
from .last_sync import LastSync, Step

_NAMED = 20


class Transfer:
    """Brings the other side's changes to `target`. `winner` settles conflicts."""

    def __init__(self, comparison: Comparison, target: Side, winner: Side | None) -> None:
        self._comparison = comparison
        self._is_pull = target is Side.FOLDER
        self._side = target
        self._winner = winner
        self._target = comparison.sides[target]
        self._source = comparison.sides[target.other]
        self._notes: list[str] = []
        self._losses: dict[str, str] = {}

    def change(self) -> Change:
        """The change that writes the merged files."""
        comparison = self._comparison
        if comparison.links and not self._is_pull:
            raise RefusedError(
                f"A symbolic link cannot be pushed: {some(comparison.links, _NAMED)}."
                " Nothing was written",
                "Put a copy of what it points to in its place.",
            )
        self._notes += comparison.idle_patterns
        self._handle_discarded_pulls()
        merged = self._merge()
        texts: dict[str, str | None] = {}
        for name in sorted({*self._target.texts, *merged.texts}):
            text = merged.texts.get(name)
            if text == self._target.texts.get(name):
                continue
            is_copy = text is not None and text == self._source.texts.get(name)
            texts[name] = comparison.stored[self._side.other][name] if is_copy else text
        self._note_the_rest(merged, texts)
        commit = None if self._is_pull else comparison.git.head
        edit = CopyFiles(
            title=self._title(len(texts)),
            texts=texts,
            expected={name: digest(self._target.texts.get(name)) for name in texts},
            notes=self._notes,
            losses=self._losses if texts else {},
            into=str(comparison.root) if self._is_pull else None,
            commit=commit,
            is_clean=bool(texts) and self._is_clean,
        )
        return Change(
            [edit],
            answer=lambda outcome: self._record(outcome, merged),
            folder=comparison.root if self._is_pull else None,
        )

    @cached_property
    def _base(self) -> Version:
        if self._comparison.base:
            return self._comparison.base
        # At a first sync the source is taken as it is, but only a push deletes, and no blueprint.
        spared: dict[str, None] = {}
        for name in self._target.texts.keys() - self._source.texts.keys():
            if self._is_pull or name.startswith("blueprints/"):
                spared[name] = None
        return self._target.with_texts(spared)

    def _merge(self) -> Version:
        comparison = self._comparison
        merge = Merge(
            self._base, comparison.sides, self._side, self._winner, comparison.was_committed
        )
        merged = merge.run()
        if merge.unsettled:
            hint = "Make them the same, or add `--keep folder` or `--keep home`."
            if self._winner:
                hint = "Make them the same by hand."
            raise ConflictError(
                f"Changed both in the folder and on the home: {some(merge.unsettled, _NAMED)}."
                " Nothing was written",
                f"`handrail config diff --text` shows both versions. {hint}",
                conflicts=merge.unsettled,
            )
        conflicts = some(merge.conflicts, _NAMED)
        if conflicts and self._winner is self._side:
            self._notes.append(f"Changed on both sides; the {self._side}'s stays: {conflicts}.")
        elif conflicts:
            self._losses["conflict"] = f"Overwrites the {self._side}'s own edits to {conflicts}."
        if merge.lose_comments:
            self._losses["comments"] = (
                f"The merged text has no place for a new comment: {some(merge.lose_comments)}."
            )
        return merged

    def _note_the_rest(self, merged: Version, texts: dict[str, str | None]) -> None:
        comparison = self._comparison
        overwritten = [name for name in texts if name in self._target.texts]
        if comparison.last is None and overwritten:
            message = (
                f"There has been no sync yet, so the {self._side}'s own edits cannot be told."
                f" This overwrites or deletes {some(overwritten, _NAMED)}"
            )
            entries = self._target.entries
            lost = [label(entries[key]) for key in self._replaced_entries(merged) if key in entries]
            if lost:
                message += f", and with that {some(lost, _NAMED)}"
            self._losses["first_sync"] = f"{message}."
        elif comparison.last is None and not texts:
            self._notes.append("With --confirm, this is recorded as the first sync.")
        if comparison.last and (own := self._own_edits(merged)):
            other_way = "push" if self._is_pull else "pull"
            self._notes.append(
                f"The {self._side} keeps its own edits to {some(own)}; see `config {other_way}`."
            )
        if comparison.left_out and not self._is_pull:
            self._notes.append(f"Left out, as HA does not read them: {some(comparison.left_out)}.")

    def _own_edits(self, merged: Version) -> list[str]:
        """The files in which the target will still differ from the source."""
        names = []
        for name in sorted({*merged.texts, *self._source.texts}):
            if merged.texts.get(name) == self._source.texts.get(name):
                continue
            ours = merged.document(name)
            theirs = self._source.document(name)
            if not (ours and theirs and ours.root.value == theirs.root.value):
                names.append(name)
        return names

    def _replaced_entries(self, merged: Version) -> list[str]:
        """The entries that this adds to the target, changes there or deletes."""
        old = self._target.entries
        new = merged.entries
        return [key for key in old | new if not same_entry(old.get(key), new.get(key))]

    def _handle_discarded_pulls(self) -> None:
        """A `git checkout` can take out what a pull brought, which must not read as an edit."""
        last = self._comparison.last
        if last is None:
            return
        discarded = {step.change: self._discarded(step) for step in last.steps if step.is_pull}
        names: list[str] = []
        for gone in discarded.values():
            names += gone
        if not names:
            return
        what = f"what an earlier pull brought: {some(dict.fromkeys(names), _NAMED)}"
        if self._winner is Side.HOME:
            last.take_back([change for change, gone in discarded.items() if gone])
        elif self._is_pull:
            self._notes.append(f"The folder has lost {what}. `--keep home` brings it again.")
        else:
            self._losses["discarded_pull"] = (
                f"Takes edits off the home, as the folder has lost {what}."
                " To leave them there, add `--keep home`."
            )

    def _discarded(self, step: Step) -> list[str]:
        """What is in the folder as it was before a pull, and was never committed otherwise."""
        comparison = self._comparison
        assert comparison.last  # noqa: S101
        folder = comparison.sides[Side.FOLDER]
        home = comparison.sides[Side.HOME]
        if all(folder.texts.get(name) == comparison.last.texts.get(name) for name in step.files):
            return []
        names = []
        told = set()
        for key, old in step.replaced.items():
            ours = folder.entries.get(key)
            theirs = home.entries.get(key)
            entry = theirs or ours
            if entry and entry_digest(ours) == old and not same_entry(ours, theirs):
                told.add(entry.file)
                if not (theirs and comparison.was_committed(key, theirs)):
                    names.append(label(entry))
        for name in step.files.keys() - told:
            text = home.texts.get(name)
            is_as_before = digest(folder.texts.get(name)) == step.replaced.get(name)
            if not is_as_before or text == folder.texts.get(name):
                continue
            if text is None or not comparison.file_was_committed(name, text):
                names.append(name)
        return names

    @cached_property
    def _is_clean(self) -> bool:
        """Whether the files that travel are just those of the checked-out commit."""
        git = self._comparison.git
        if self._is_pull or not git.head:
            return False
        committed = git.texts_at(git.head, self._comparison.names)
        texts = self._source.texts
        differing = {
            name for name in {*texts, *committed} if texts.get(name) != committed.get(name)
        }
        return differing <= git.ignored(differing)

    def _title(self, count: int) -> str:
        files = "1 file" if count == 1 else f"{count} files"
        if self._is_pull:
            return f"Pull {files} into {self._comparison.root}" if count else "nothing to pull"
        if not count:
            return "nothing to push"
        head = self._comparison.git.head
        if not head:
            return f"Push {files}"
        edits = "" if self._is_clean else " and uncommitted edits"
        return f"Push {files} from commit {head[:10]}{edits}"

    def _record(self, outcome: Outcome, merged: Version) -> ChangeResult:
        """Store the new common version: all that the source has, the target now has seen."""
        comparison = self._comparison
        common = self._source
        if self._is_pull:
            # With the comments that HA's editor has dropped, so they are no edit of the folder's.
            sides = {Side.FOLDER: self._base, Side.HOME: self._source}
            texts = Merge(self._base, sides, Side.FOLDER, Side.HOME).run().texts
            # In any other file, a comment that the home lacks would next read as deleted there.
            common = common.with_texts({name: texts.get(name) for name in EDITOR_FILES})
        steps = comparison.last.steps if comparison.last else []
        if "id" in outcome:
            steps = [*steps, self._step(outcome["id"], common, merged)]
        pushes = comparison.reply["pushes"]
        newest = pushes[0]["time"] if pushes else ""
        last = LastSync(
            comparison.reply["home"], dict(common.texts), comparison.git.head, newest, steps
        )
        try:
            last.save(comparison.path)
        except OSError as error:
            message = f"The sync could not be recorded in {comparison.path}: {error.strerror}."
            outcome["warnings"].append(message)
            outcome["warning_codes"].append("not_recorded")
        return ChangeResult(outcome)

    def _step(self, change: str, common: Version, merged: Version) -> Step:
        files = {}
        for name in {*self._base.texts, *common.texts}:
            if self._base.texts.get(name) != common.texts.get(name):
                files[name] = [self._base.texts.get(name), common.texts.get(name)]
        replaced = {}
        # What a first pull puts into an empty folder is the folder's own from then on.
        if self._is_pull and self._target.texts:
            for key in self._replaced_entries(merged):
                replaced[key] = entry_digest(self._target.entries.get(key))
            for name in files:
                replaced[name] = digest(self._target.texts.get(name))
        return Step(change, self._is_pull, files, replaced)
