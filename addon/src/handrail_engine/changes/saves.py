"""See that HA saves what it was told. It does so after answering, and only logs a failure."""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from handrail_engine.errors import HandrailError, RejectedError
from handrail_engine.home import Home
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.util.json import encode

from .resource import Store, resource_named

DUTY = "save"
_SPARE_BYTES = 2**20
# A file's time may be coarser than the clock.
_CLOCK_SLACK = 0.02


class Saves:
    """The saves that one change asks of HA."""

    def __init__(self, home: Home, change_id: str, writes: Sequence[ApiWrite]) -> None:
        self._home = home
        self._change_id = change_id
        self._writes = writes
        # Each store that HA has yet to save, and since when.
        self._awaited: dict[str, float] = {}

    def _store(self, write: ApiWrite) -> Store | None:
        return resource_named(self._home, write.resource).store_of(self._home, write)

    def require_room(self) -> None:
        """Refuse unless HA can write each file anew beside the old one, as it does."""
        if not self._home.has_files or not self._home.online:
            return
        names = set()
        needed = _SPARE_BYTES
        for write in self._writes:
            if store := self._store(write):
                names.add(store.name)
                # HA indents what it stores, which about doubles it.
                needed += 2 * len(encode(write.after))
        if not names:
            return
        folder = _storage(self._home)
        needed += sum((folder / name).stat().st_size for name in names if (folder / name).exists())
        free = shutil.disk_usage(folder).free
        if not os.access(folder, os.W_OK):
            reason = os.strerror(errno.EROFS)
        elif free < needed:
            reason = f"it needs {needed >> 10} KiB, and the disk has {free >> 10} KiB free"
        else:
            return
        raise HandrailError(
            f"Home Assistant could not save this change: {reason}",
            "Nothing was changed. Free some disk space, or make the disk writable.",
            code="disk",
        )

    def expect(self, write: ApiWrite, began: float) -> None:
        """After a write: raise if HA should have saved it by now and has not."""
        store = self._store(write)
        if store is None:
            return
        if not store.at_once:
            self._awaited[store.name] = began
        elif write.after is not None:
            reason = logged_failure(self._home, store.name, began)
            if self._home.has_files and not is_saved(self._home, store.name, began):
                reason = reason or "its file is unchanged"
            if reason:
                raise RejectedError(
                    f"Home Assistant could not save {write.label}: {reason}", code="disk"
                )

    def watch(self) -> None:
        """Leave it to the add-on to see that the rest is saved."""
        if self._awaited and self._home.has_files:
            self._home.journal.keep(DUTY, self._change_id, self._awaited)


def _storage(home: Home) -> Path:
    return home.folder.root / ".storage"


def is_saved(home: Home, store: str, since: float) -> bool:
    """Whether a store's file has been written since some time."""
    path = _storage(home) / store
    return path.is_file() and path.stat().st_mtime >= since - _CLOCK_SLACK


def logged_failure(home: Home, store: str, since: float) -> str:
    """The reason that HA has logged, since some time, for not saving a store."""
    lead = f"Error writing config for {store}: "
    for row in home.ha.send("system_log/list").result_or([], "unknown_command"):
        if row["timestamp"] < since:
            continue
        for message in row["message"]:
            if message.startswith(lead):
                return str(message.removeprefix(lead))
    return ""
