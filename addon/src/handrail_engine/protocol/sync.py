"""Keeping a local folder and the home's files in step."""

from typing import TypedDict

from .common import Skipped
from .requests import Edit, Holds, Query


class Difference(TypedDict):
    """An entry or a file that differs between two places, and how."""

    id: str
    kind: str
    name: str
    file: str
    what: str


class PastPush(TypedDict):
    """A push that the home has had. `commit` is None unless the folder was just that commit."""

    change: str
    time: str
    commit: str | None
    undone: bool


class HomeFiles(TypedDict):
    """The home's files: the digest of each, and the texts that the caller does not have."""

    home: str
    digests: dict[str, str]
    texts: dict[str, str]
    links: list[str]
    pushes: list[PastPush]
    # With `running`: where the files differ from what HA runs, and where that cannot be told.
    not_running: list[Difference]
    skipped: list[Skipped]
    warnings: list[str]


class ReadHomeFiles(Query[HomeFiles]):
    """The files that HA reads, those in `known`, and those that fit a pattern in `also`."""

    op = "sync.read"
    holds = Holds.STORED_TEXT

    # For each file, the digests of the texts that the caller has.
    known: dict[str, list[str]]
    also: list[str]
    running: bool = False


class CopyFiles(Edit):
    """Write the result of a merge, to the home or to a local folder."""

    op = "sync.copy"

    title: str
    # None deletes a file.
    texts: dict[str, str | None]
    # The digest of what each of those files held when it was merged.
    expected: dict[str, str]
    notes: list[str]
    # Messages, by their code.
    losses: dict[str, str]
    # For a pull: the folder. For a push: its git commit, and whether it held just that.
    into: str | None = None
    commit: str | None = None
    is_clean: bool = False
