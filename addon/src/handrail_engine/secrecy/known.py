"""Which values are secret in a home, and which have been: HA keeps them in traces and history."""

import hmac
import json
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail_engine.errors import HandrailError
from handrail_engine.util.caches import when_idle
from handrail_engine.util.masking import Masker, leaves

from .held import HeldByHa, TypedValues
from .watch import FileWatch

if TYPE_CHECKING:
    from handrail_engine.ha.api import HA
    from handrail_engine.tree import Folder

FORMAT = 1
# Of former secrets, and of the former values of password entities, the newest so many.
KEPT = 500
# Webhooks, password entities and secrets files come and go without any watched file changing.
FRESH_SECONDS = 1
CONFIG_SECONDS = 600


class KnownSecrets:
    """Safe to share between threads. With a `memory` file it outlasts the process.

    `own` are the process's own credentials.
    """

    def __init__(
        self, folder: "Folder | None", memory: Path | None = None, own: Iterable[str] = ()
    ) -> None:
        self._folder = folder
        self._memory = memory
        self._own = list(own)
        self._lock = threading.Lock()
        stored = _recall(memory)
        # For plan ids. Without a memory it would differ between a preview and its confirm.
        self.key = bytes.fromhex(stored.get("key") or (os.urandom(16).hex() if memory else ""))
        self._secrets: list[str] = stored.get("secrets", [])
        self._typed: list[str] = stored.get("typed", [])
        self._saved = stored
        self._held = HeldByHa()
        self._typed_values = TypedValues()
        self._credentials: list[Any] = []
        self._secrets_watch = FileWatch(FRESH_SECONDS)
        self._config_watch = FileWatch(CONFIG_SECONDS)
        self._maskers: dict[bool, tuple[object, Masker]] = {}
        if memory:
            when_idle(self._forget_maskers)

    def _forget_maskers(self) -> None:
        """Each remembers the harmless values that it has seen."""
        with self._lock:
            self._maskers.clear()

    def masker(self, ha: "HA | None", *, guarded: bool, streaming: bool = False) -> Masker:
        """The masker for an admin at a shell, or the stricter one for a `guarded` caller."""
        with self._lock:
            edited = self._look_at_files(guarded=guarded)
        # A password may have been typed this instant, but a stream cannot ask for each event.
        urgent = edited or (self._held.password_ids and not streaming)
        typed = []
        if ha and (urgent or self._held.age(webhooks=guarded) > FRESH_SECONDS):
            typed = self._held.ask(ha, webhooks=guarded)
        if ha and self._memory:
            self._typed_values.listen(ha, self._held.password_ids)
        with self._lock:
            self._typed = _with_newest(self._typed, [*self._typed_values.take(), *typed])
            self._save()
            return self._made(guarded=guarded)

    def own_secret(self, purpose: str) -> str:
        """A value for the process's own use that outlasts it, and is masked from now on."""
        value = hmac.new(self.key, purpose.encode(), "sha256").hexdigest()[:24]
        with self._lock:
            self._own = [*self._own, value]
        return value

    def _look_at_files(self, *, guarded: bool) -> bool:
        """Read what may have changed; say whether that includes the config."""
        if self._folder is None:
            return False
        if self._secrets_watch.is_due():
            with self._secrets_watch.reading(self._folder.root) as names:
                files = self._folder.secrets()
                names += ["secrets.yaml", *files]
            values = [str(leaf) for leaf in leaves(files) if not isinstance(leaf, bool | None)]
            self._secrets = _with_newest(self._secrets, values)
        if not (guarded and self._config_watch.is_due()):
            return False
        from .redactor import credentials

        with self._config_watch.reading(self._folder.root) as names:
            tree = self._folder.load()
            names += ["configuration.yaml", *tree.files]
        # File by file, as a broken configuration.yaml has no domains.
        documents = tree.loader.documents.values()
        self._credentials = list(credentials([document.root.value for document in documents]))
        return True

    def _made(self, *, guarded: bool) -> Masker:
        values: list[Any] = [self._secrets, self._own]
        if guarded:
            values += [self._credentials, self._held.webhooks]
        parts = (values, self._typed, self._held.password_ids)
        if guarded not in self._maskers or self._maskers[guarded][0] != parts:
            kind = Masker
            if guarded:
                from .redactor import Redactor

                kind = Redactor
            self._maskers[guarded] = parts, kind(*parts)
        return self._maskers[guarded][1]

    def _save(self) -> None:
        content = {"format": FORMAT, "key": self.key.hex()}
        content |= {"secrets": self._secrets, "typed": self._typed}
        if self._memory and content != self._saved:
            from handrail_engine.util.disk import write_atomic

            with suppress(OSError):  # a full disk must not stop reads; it is tried again
                write_atomic(self._memory, json.dumps(content).encode(), mode=0o600)
                self._saved = content


def _recall(memory: Path | None) -> dict[str, Any]:
    try:
        stored = {}
        if memory:
            stored = dict(json.loads(memory.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    if stored.get("format", FORMAT) != FORMAT:
        raise HandrailError(f"{memory} has format {stored['format']}, which needs a newer Handrail")
    return stored


def _with_newest(known: list[str], present: list[str]) -> list[str]:
    """All that is present, after the newest of what is not any more."""
    if set(known).issuperset(present):
        return known
    newest = dict.fromkeys(present)
    former = [value for value in known if value not in newest]
    return [*former[-KEPT:], *newest]
