"""What a folder and one home had in common at their last sync, stored in the folder."""

import json
from collections.abc import Container
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from handrail_engine.errors import HandrailError, RefusedError
from handrail_engine.home import STATE_FOLDER
from handrail_engine.sync.texts import digest
from handrail_engine.util.disk import private_folder, write_atomic

FORMAT = 1
STEPS_KEPT = 10


@dataclass
class Step:
    """One pull or push, kept so that its undo, or the loss of what it brought, is noticed."""

    change: str
    is_pull: bool
    # For each file that it changed in the common version: the text before, and the text after.
    files: dict[str, list[str | None]]
    # For a pull: the digest of each entry and file in the folder that it replaced.
    replaced: dict[str, str]


@dataclass
class LastSync:
    """`texts` is the common version, against which each side's changes are told."""

    home: str
    texts: dict[str, str]
    # The commit that was checked out, and the time of the newest push that the home had had.
    commit: str | None = None
    newest_push: str = ""
    steps: list[Step] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if there has been no sync."""
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format") > FORMAT:
                raise RefusedError(f"{path} was written by a newer Handrail", "Update Handrail.")
            stored["steps"] = [Step(**step) for step in stored["steps"]]
            return cls(**stored)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise HandrailError(
                f"{path} is damaged", "Delete it; the next sync then counts as the first."
            ) from None

    def save(self, path: Path) -> None:
        """Store it where git does not look."""
        self.steps = self.steps[-STEPS_KEPT:]
        private_folder(path.parent)
        write_atomic(path, json.dumps({"format": FORMAT, **asdict(self)}).encode(), mode=0o600)

    def take_back(self, changes: Container[str]) -> None:
        """Forget these steps, so that what they carried counts as not yet carried."""
        from handrail_engine.sync.wording import without_change

        for step in reversed(self.steps):
            if step.change not in changes:
                continue
            for name, (before, after) in step.files.items():
                text = without_change(self.texts.get(name), before, after)
                if text is None:
                    self.texts.pop(name, None)
                else:
                    self.texts[name] = text
        self.steps = [step for step in self.steps if step.change not in changes]


def path_of(folder: Path, url: str) -> Path:
    """Where a folder keeps its last sync with the home at this URL."""
    return folder / STATE_FOLDER / f"sync-{digest(url)[:12]}.json"
