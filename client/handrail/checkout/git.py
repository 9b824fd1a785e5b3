"""What git knows of a folder. It only reads; without git or a repository, every answer is empty."""

import subprocess
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from handrail_engine.sync.texts import plain

MAX_COMMITS = 50


class Git:
    """File names are relative to the folder, which may be anywhere in the repository."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _ask(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Git's output; None if it says no, or cannot be run."""
        command = ["git", "--no-optional-locks", "-C", str(self._folder), *arguments]
        try:
            done = subprocess.run(command, input=stdin, capture_output=True, check=False)  # noqa: S603
        except OSError:
            return None
        return None if done.returncode else done.stdout

    @cached_property
    def head(self) -> str | None:
        """The commit that is checked out."""
        answer = self._ask("rev-parse", "--verify", "--quiet", "HEAD")
        return answer.decode().strip() if answer else None

    def is_in_history(self, commit: str) -> bool:
        """Whether the checked-out commit is this one, or comes after it."""
        if not self.head or not commit.isalnum():
            return False
        return self._ask("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def commits_after(self, commit: str | None) -> list[str]:
        """The latest commits that touched the folder after this one, newest first."""
        if not commit or not self.is_in_history(commit):
            return []
        answer = self._ask("rev-list", f"--max-count={MAX_COMMITS}", f"{commit}..HEAD", "--", ".")
        return (answer or b"").decode().split()

    def texts_at(self, commit: str, names: Collection[str]) -> dict[str, str]:
        """The plain texts of those files that a commit has."""
        wanted = [name for name in names if "\n" not in name]
        questions = "".join(f"{commit}:./{name}\n" for name in wanted)
        answers = self._ask("cat-file", "--batch", stdin=questions.encode()) or b""
        texts = {}
        at = 0
        for name in wanted if answers else ():
            end = answers.index(b"\n", at)
            last_word = answers[at:end].rpartition(b" ")[2]
            at = end + 1
            if last_word.isdigit():  # its size; else "missing"
                texts[name] = plain(answers[at : at + int(last_word)].decode(errors="replace"))
                at += int(last_word) + 1
        return texts

    def ignored(self, names: Collection[str]) -> set[str]:
        """Those of these files that git is told to ignore."""
        if not names:
            return set()
        answer = self._ask("check-ignore", "-z", "--stdin", stdin="\0".join(names).encode())
        return set(names).intersection((answer or b"").decode().split("\0"))
