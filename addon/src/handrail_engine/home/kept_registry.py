"""The entity registry, kept for as long as HA reports no change to it."""

import threading

from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA, Reply
from handrail_engine.util import caches
from handrail_engine.util.json import Json

# Most rows share these with many others.
_REPEATED = ("options", "labels", "categories", "platform", "config_entry_id", "device_id")


class KeptRegistry:
    """Safe to share between threads. Only the add-on has one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: list[Json] = []
        self._watch: tuple[HA, Reply] | None = None

    def rows(self, ha: HA) -> list[Json]:
        """The registry as it is now. The rows are shared: never modify one."""
        caches.note_use()
        with self._lock:
            if not self._is_current():
                self._drop()
                ha = HA(ha.link)
                changes = ha.subscribe("subscribe_events", event_type="entity_registry_updated")
                try:
                    self._rows = _without_repeats(ha.call("config/entity_registry/list"))
                except HandrailError:
                    changes.close()
                    raise
                self._watch = ha, changes
            return list(self._rows)

    def forget(self) -> None:
        """Let the rows go, unless a request is reading them."""
        if self._lock.acquire(blocking=False):
            try:
                self._drop()
            finally:
                self._lock.release()

    def _is_current(self) -> bool:
        if self._watch is None:
            return False
        ha, changes = self._watch
        try:
            if changes.event(0) is not None:
                return False
            # HA answers in order, so every change up to now is told before this reply.
            ha.call("ping")
            return changes.event(0) is None
        except HandrailError:  # that connection has ended
            return False

    def _drop(self) -> None:
        if self._watch:
            self._watch[1].close()
        self._watch = None
        self._rows = []


def _without_repeats(rows: list[Json]) -> list[Json]:
    """The rows, with one object for each value that many of them have."""
    seen: dict[str, object] = {}
    for row in rows:
        for key in _REPEATED:
            if key in row:
                row[key] = seen.setdefault(repr(row[key]), row[key])
    return rows
