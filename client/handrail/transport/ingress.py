"""Supervisor through Core's WebSocket proxy, and the session cookie that ingress asks for."""

import contextlib
import json
import os
import time
from pathlib import Path

from handrail_engine.ha.api import HA
from handrail_engine.ha.supervisor import ask_supervisor
from handrail_engine.util.json import Json

_SEARCH_AGAIN_SECONDS = 86400


class Ingress:
    """Keeps the session, and the add-on's ingress path, in a private file between commands."""

    def __init__(self, ha: HA, cache: Path | None, owner: str) -> None:
        """`owner` names the home and the add-on that the cache is good for."""
        self._ha = ha
        self._path = cache
        self.known: Json = {"owner": owner}
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            stored = json.loads(cache.read_bytes()) if cache else {}
            if stored["owner"] == owner:
                self.known = stored

    @property
    def is_worth_trying(self) -> bool:
        """Whether the add-on is known, or a search for it would make later commands quicker."""
        if "path" in self.known:
            return True
        is_due = time.time() - float(self.known.get("absent_at", 0)) > _SEARCH_AGAIN_SECONDS
        return is_due and self._path is not None and os.access(self._path.parent.parent, os.W_OK)

    def note_absence(self) -> None:
        """Spare the next commands the search for an add-on that is not there."""
        if "path" not in self.known and self.is_worth_trying:
            self.remember(absent_at=str(time.time()))

    def cookie(self, *, renew: bool = False) -> dict[str, str]:
        """The header that ingress wants. Renew it after a 401."""
        if renew or "session" not in self.known:
            reply = ask_supervisor(self._ha, "/ingress/session", "post")
            self.remember(session=reply.result()["session"])
        return {"Cookie": f"ingress_session={self.known['session']}"}

    def remember(self, **facts: str) -> None:
        """Store facts for later commands; a read-only instance folder only costs time."""
        from handrail_engine.util.disk import private_folder, write_atomic

        self.known.update(facts)
        if self._path:
            with contextlib.suppress(OSError):
                private_folder(self._path.parent)
                write_atomic(self._path, json.dumps(self.known).encode(), mode=0o600)
