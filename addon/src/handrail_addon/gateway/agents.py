"""Who the agents are, and which of them are suspended because a backup has brought them back."""

import json
import logging
import threading
import time
from pathlib import Path

from handrail_addon.settings import Settings
from handrail_engine.errors import HandrailError
from handrail_engine.util.disk import write_atomic

from .store import Store

FORMAT = 1
# Named under `backup_exclude`. A restore empties the data folder first, so it ends this file.
ADMITTED = "admitted-agents.json"
# If the data folder is inside the config folder: HA's backups leave out the logs at its top.
ADMITTED_IN_CONFIG = ".handrail-admitted-agents.log"
_LOGGER = logging.getLogger(__name__)


class Agents:
    """An agent has access while its hash is both in the database and in a file that no backup has.

    A restored database cannot tell who was revoked after the backup, so it vouches for nobody.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._path = settings.data_dir / ADMITTED
        if settings.data_dir.resolve().is_relative_to(settings.config_dir.resolve()):
            self._path = settings.config_dir / ADMITTED_IN_CONFIG
        self._writing = threading.Lock()
        self._names = {row["digest"]: row["name"] for row in store.run("SELECT * FROM agents")}
        self._admitted = _read(self._path).intersection(self._names)
        # A new database, or one from before there was such a file.
        if not store.run("SELECT value FROM settings WHERE name = 'admitted_apart'"):
            self._admit_only(frozenset(self._names))
            store.run("REPLACE INTO settings VALUES ('admitted_apart', 'true')")

    def names(self) -> list[str]:
        """Every agent, suspended or not."""
        return sorted(self._names.values())

    def suspended(self) -> list[str]:
        """The agents that wait to be let in again."""
        return [name for name in self.names() if not self.admits(name)]

    def with_digest(self, digest: str) -> str | None:
        """The agent that is stored with this hash."""
        return self._names.get(digest)

    def admits(self, name: str) -> bool:
        """Whether an agent has access."""
        return any(self._names.get(digest) == name for digest in self._admitted)

    def add(self, name: str, digest: str, by: str, *, suspended: bool = False) -> None:
        """Store an agent, of whose token only the hash is known here."""
        with self._writing:
            if not suspended:
                self._admit_only(self._admitted | {digest})
            self._store.run("INSERT INTO agents VALUES (?, ?, ?, ?)", name, digest, time.time(), by)
            self._names = self._names | {digest: name}

    def resume(self, name: str) -> None:
        """Let a suspended agent in again, with the token that it had."""
        with self._writing:
            own = {digest for digest, agent in self._names.items() if agent == name}
            self._admit_only(self._admitted | own)

    def remove(self, name: str) -> None:
        """Forget an agent."""
        with self._writing:
            self._store.run("DELETE FROM agents WHERE name = ?", name)
            self._names = {key: agent for key, agent in self._names.items() if agent != name}
            self._admit_only(self._admitted.intersection(self._names))

    def _admit_only(self, digests: frozenset[str]) -> None:
        content = {"format": FORMAT, "digests": sorted(digests)}
        try:
            write_atomic(self._path, json.dumps(content).encode(), mode=0o600)
        except OSError as error:
            raise HandrailError(f"Cannot write {self._path}: {error.strerror}") from None
        self._admitted = digests


def prepare_for_backups(settings: Settings) -> None:
    """While the gateway is off: a backup made now must not vouch for its agents either."""
    try:
        Agents(Store(settings.data_dir / "gateway.db"), settings)
    except (HandrailError, OSError) as error:
        _LOGGER.warning("Cannot open the gateway's database: %s", error)


def _read(path: Path) -> frozenset[str]:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] == FORMAT:
            return frozenset(stored["digests"])
    except FileNotFoundError:
        pass
    except (OSError, ValueError, KeyError, TypeError):
        _LOGGER.warning("Cannot read %s, so every agent is suspended", path)
    return frozenset()
