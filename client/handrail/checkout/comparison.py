"""Reads a local folder and the home, and finds the version that they last had in common."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from handrail.context import ClientContext
from handrail_engine.errors import RefusedError
from handrail_engine.home import STATE_FOLDER
from handrail_engine.journal.store import Journal
from handrail_engine.protocol.sync import ReadHomeFiles
from handrail_engine.sync.links import links_in
from handrail_engine.sync.texts import as_stored, digest, plain
from handrail_engine.sync.version import Side, Version, same_entry
from handrail_engine.tree import Entry, Folder
from handrail_engine.tree.roles import roles_of

from .git import Git
from .last_sync import LastSync, path_of


class Comparison:
    """Takes one request, in which only the files that the folder has never seen come back."""

    def __init__(
        self, ctx: ClientContext, root: Path, also: Sequence[str], *, running: bool = False
    ) -> None:
        self.root = root
        self.git = Git(root)
        self.path = path_of(root, ctx.connection.instance.url)
        self._folder = Folder(root)
        last = LastSync.load(self.path)
        on_disk = self._folder.walk()
        tree = self._folder.load()
        names = {*roles_of(tree), *(last.texts if last else ())}
        names.update(name for name in on_disk if any(fnmatchcase(name, glob) for glob in also))
        # Texts as they are stored, with their line endings.
        self.stored = {Side.FOLDER: self._read(names), Side.HOME: {}}
        known = _by_digest(self.stored[Side.FOLDER], last.texts if last else {})
        asked = {name: list(known.get(name, ())) for name in sorted(names)}
        self.reply = ctx.query(ReadHomeFiles(known=asked, also=list(also), running=running))
        for name, text_digest in self.reply["digests"].items():
            self._require_plain_name(name)
            text = self.reply["texts"].get(name)
            self.stored[Side.HOME][name] = known[name][text_digest] if text is None else text
        self.stored[Side.FOLDER] |= self._read(self.stored[Side.HOME].keys() - names)
        self.left_out = sorted(set(on_disk) - self.stored[Side.FOLDER].keys())
        self.names = names | self.stored[Side.HOME].keys()
        # The links that only the folder has.
        self.links = sorted(set(links_in(self._folder, tree)) - set(self.reply["links"]))
        self.idle_patterns = []
        for glob in also:
            if not any(fnmatchcase(name, glob) for name in self.names):
                self.idle_patterns.append(
                    f"--also {glob} fits no YAML or Jinja file on either side."
                )
        self.last = self._common_version(last)
        self._every_name = self.names | set(on_disk)
        self.sides = {side: self.version(_plain_texts(self.stored[side])) for side in Side}

    def version(self, texts: dict[str, str]) -> Version:
        """A config that consists of these plain texts."""
        return Version(self._folder, self._every_name, texts)

    def _read(self, names: set[str]) -> dict[str, str]:
        texts = {}
        for name in sorted(names):
            if (data := self._folder.read(name)) is not None:
                texts[name] = as_stored(data, name)
        return texts

    def _require_plain_name(self, name: str) -> None:
        real = self._folder.resolve(name)
        if real != name:
            raise RefusedError(
                f"{name} is a file on the home, but a link to {real} in the folder",
                "Make it the same in both places.",
            )

    def _common_version(self, last: LastSync | None) -> LastSync | None:
        """The folder's own last sync, unless another checkout has since pushed a commit of ours."""
        if last and last.home != self.reply["home"]:
            last = None
        own = [step.change for step in last.steps] if last else []
        for push in self.reply["pushes"]:
            if last and (push["time"] <= last.newest_push or push["change"] in own):
                break
            commit = push["commit"]
            if commit and not push["undone"] and self.git.is_in_history(commit):
                steps = last.steps if last else []
                texts = self.git.texts_at(commit, self.names)
                return LastSync(self.reply["home"], texts, commit, push["time"], steps)
        if last:
            undone = {push["change"] for push in self.reply["pushes"] if push["undone"]}
            records = Journal(self.root / STATE_FOLDER).records()
            last.take_back(undone | {record.id for record in records if record.undone_by})
        return last

    def as_if_ignored_files_were_here(self) -> None:
        """A checkout lacks the files that git ignores, which is no reason to delete them."""
        folder = self.sides[Side.FOLDER]
        home = self.sides[Side.HOME]
        ignored = self.git.ignored(home.texts.keys() - folder.texts.keys())
        texts = {name: home.texts[name] for name in ignored}
        if texts:
            self.sides[Side.FOLDER] = folder.with_texts(texts)
            if self.last:
                self.last.texts |= texts

    @cached_property
    def base(self) -> Version | None:
        """The common version. A home's file that git shows the folder once had is common too."""
        if self.last is None:
            return None
        texts = dict(self.last.texts)
        home = self.sides[Side.HOME].texts
        folder = self.sides[Side.FOLDER].texts
        for name, text in home.items():
            is_new = text not in (texts.get(name), folder.get(name))
            if is_new and self.file_was_committed(name, text):
                texts[name] = text
        return self.version(texts)

    @cached_property
    def _committed(self) -> list[dict[str, str]]:
        """For each commit since the last sync, its texts of the files that differ now."""
        commits = self.git.commits_after(self.last.commit if self.last else None)
        folder = self.sides[Side.FOLDER].texts
        home = self.sides[Side.HOME].texts
        differing = [name for name in self.names if folder.get(name) != home.get(name)]
        return [self.git.texts_at(commit, differing) for commit in commits]

    @cached_property
    def _committed_versions(self) -> list[Version]:
        return [self.sides[Side.FOLDER].with_texts(texts) for texts in self._committed]

    def was_committed(self, key: str, entry: Entry) -> bool:
        """Whether a commit since the last sync has this version of an entry."""
        return any(same_entry(old.entries.get(key), entry) for old in self._committed_versions)

    def file_was_committed(self, name: str, text: str) -> bool:
        """Whether a commit since the last sync has this version of a file."""
        return any(texts.get(name) == text for texts in self._committed)


def _plain_texts(stored: dict[str, str]) -> dict[str, str]:
    return {name: plain(text) for name, text in stored.items()}


def _by_digest(*versions: dict[str, str]) -> dict[str, dict[str, str]]:
    """For each file, its texts by their digests."""
    known: dict[str, dict[str, str]] = {}
    for texts in versions:
        for name, text in texts.items():
            known.setdefault(name, {}).setdefault(digest(plain(text)), text)
    return known
