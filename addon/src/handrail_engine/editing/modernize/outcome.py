"""What a pass over the tree has done, and what it has left."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from handrail_engine.splice import TextEdit
from handrail_engine.tree import Entry, Spot, Tree


@dataclass(frozen=True)
class Left:
    """Old syntax that cannot be converted exactly."""

    file: str
    line: int
    what: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.what}: {self.reason}"


@dataclass
class Outcome:
    """`tree` has `files` written."""

    tree: Tree
    # The names in each secrets file.
    secrets: Mapping[str, Collection[str]]
    files: dict[str, bytes | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    # The legacy entities that have moved, each by its entity id.
    moved: list[tuple[str, Entry]] = field(default_factory=list)
    # How often each old key was rewritten.
    keys: Counter[str] = field(default_factory=Counter)

    def take(self, edit: TextEdit, after: Tree) -> None:
        """Add a proved edit."""
        self.files.update(edit.files)
        self.tree = after

    def leave(self, spot: Spot, what: str, reason: str) -> None:
        """Name something that stays as it is."""
        left = Left(spot.doc.name, spot.line, what, reason)
        if left not in self.left:
            self.left.append(left)
