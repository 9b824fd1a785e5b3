"""HA's check of the files as they stand. It is slow, so one change leaves it for the next."""

import hashlib
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from handrail_engine.home import Home
from handrail_engine.tree import Folder, Tree
from handrail_engine.tree.roles import READ_ELSEWHERE

from .faults import Fault

KEPT_SECONDS = 3600


class _Checked(NamedTuple):
    subject: str
    time: float
    faults: list[Fault]


_LAST: WeakKeyDictionary[Folder, _Checked] = WeakKeyDictionary()


def keep(home: Home, tree: Tree, faults: list[Fault]) -> None:
    """Remember what HA has just found in this tree."""
    _LAST[home.folder] = _Checked(_subject(home, tree), time.monotonic(), faults)


def recall(home: Home) -> list[Fault] | None:
    """What HA found in the present files; None if they, or what they rest on, have changed."""
    last = _LAST.get(home.folder)
    if last is None or time.monotonic() - last.time > KEPT_SECONDS:
        return None
    return last.faults if last.subject == _subject(home, home.tree) else None


def _subject(home: Home, tree: Tree) -> str:
    """Stands for all that a check reads: the YAML, secrets, blueprints, macros and devices."""
    digest = hashlib.sha256()
    for name, data in sorted(tree.files.items()):
        digest.update(f"{name} {len(data)}".encode() + data)
    others = [*home.folder.secrets(), *tree.data_files]
    for folder in READ_ELSEWHERE:
        others += home.folder.names_under(folder)
    for name in others:
        path = home.folder.root / name
        digest.update(f"{name} {path.exists() and path.stat().st_mtime_ns}".encode())
    of_devices = [(row["id"], row["disabled_by"]) for row in home.registry if row["device_id"]]
    digest.update(repr(of_devices).encode())
    return digest.hexdigest()
