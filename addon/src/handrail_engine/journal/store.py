"""The journal: every change with what is needed to take it back, in one SQLite file."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from handrail_engine.errors import ConflictError, HandrailError, RefusedError
from handrail_engine.protocol.reports import ChangeKind, ChangeStatus
from handrail_engine.util.disk import private_folder
from handrail_engine.util.json import Json, encode

from .steps import Step, from_json, to_json

FORMAT = 1
MAX_CHANGES = 500
MAX_ACTIONS = 200
MAX_BYTES = 64 * 2**20
LOCK_SECONDS = 120

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS changes (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, status TEXT, record TEXT
);
CREATE TABLE IF NOT EXISTS steps (seq INTEGER PRIMARY KEY, data BLOB);
PRAGMA user_version = {FORMAT};
"""
# Made on first use, so that a journal without it is still format 1.
_KEPT = "CREATE TABLE IF NOT EXISTS kept (kind TEXT, id TEXT, data TEXT, PRIMARY KEY (kind, id))"
_UNFINISHED_STATUSES = (ChangeStatus.RUNNING, ChangeStatus.RESTORED)
_UNFINISHED = "status IN ('running', 'restored')"
_LAST_OR_UNFINISHED = (
    f"kind != 'action' AND ({_UNFINISHED}"  # noqa: S608
    " OR seq = (SELECT max(seq) FROM changes WHERE kind != 'action'))"
)


@dataclass
class Record:
    """One change, without its steps."""

    id: str
    time: str
    title: str
    kind: ChangeKind
    actor: str
    agent: bool
    plan: str
    undoable: bool
    status: ChangeStatus = ChangeStatus.RUNNING
    undoes: str = ""
    undone_by: str = ""
    # The entries and resources that it altered, as `kind:id`.
    touched: list[str] = field(default_factory=list)
    # Set before HA reloads, so that a rollback after a crash knows what to reload and remove.
    reloads: list[str] = field(default_factory=list)
    registered: list[list[str]] = field(default_factory=list)
    # For a resource that was made again under a new key: its old reference and its new one.
    moved: dict[str, str] = field(default_factory=dict)
    # What was wrong before; an undo may bring that back.
    old_faults: list[str] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)
    # The states that an agent's calls changed: each entity, HA's user id and the epoch time.
    caused: list[tuple[str, str | None, float]] = field(default_factory=list)
    outcome: Json = field(default_factory=dict)
    error: Json = field(default_factory=dict)

    @property
    def epoch(self) -> float:
        """Its time in epoch seconds."""
        return datetime.fromisoformat(self.time).timestamp()

    @property
    def in_force(self) -> bool:
        """Whether a plain `undo` may take this change back."""
        is_done = self.status == ChangeStatus.DONE
        return self.kind == ChangeKind.CHANGE and is_done and not self.undone_by

    @property
    def is_unfinished(self) -> bool:
        """Whether it is under way, or was cut off and has yet to be taken back."""
        return self.status in _UNFINISHED_STATUSES


class Journal:
    """Reading creates nothing; the folder appears with the first change."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "journal.db"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep out every other writer, in this process and in others."""
        import filelock

        try:
            lock = filelock.FileLock(private_folder(self._folder) / "lock", mode=0o600)
            lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.02)
        except filelock.Timeout:
            raise ConflictError(
                f"Another change has been running for over {LOCK_SECONDS} s; nothing was written",
                "See `handrail change ls`, then try again.",
            ) from None
        except OSError as error:
            raise self._unwritable(error) from error
        try:
            yield
        finally:
            lock.release()

    def version(self) -> str | None:
        """A value that differs after every change, and is None while one is unfinished."""
        records = self._select(_LAST_OR_UNFINISHED)
        if any(record.is_unfinished for record in records):
            return None
        return records[0].id if records else ""

    def records(self) -> list[Record]:
        """Every change, newest first."""
        return self._select("1")

    def get(self, change_id: str) -> Record | None:
        """One change."""
        return next(iter(self._select("id = ?", change_id)), None)

    def unfinished(self) -> list[Record]:
        """Changes that are under way, or were cut off."""
        return self._select(_UNFINISHED)

    def steps(self, change_id: str) -> list[Step]:
        """The steps of a change that `get` found."""
        with self._open() as db:
            sql = "SELECT data FROM steps JOIN changes USING (seq) WHERE id = ?"
            (data,) = db.execute(sql, (change_id,)).fetchone()
        return [from_json(step) for step in json.loads(zlib.decompress(data))]

    def save(self, *records: Record, steps: Sequence[Step] | None = None) -> None:
        """Store records in one transaction; `steps` belong to the first."""
        with self._open() as db:
            for record in records:
                db.execute(
                    "INSERT INTO changes (id, kind, status, record) VALUES (?1, ?2, ?3, ?4)"
                    " ON CONFLICT (id) DO UPDATE SET status = ?3, record = ?4",
                    [record.id, record.kind, record.status, encode(asdict(record))],
                )
            if steps is not None:
                data = zlib.compress(encode([to_json(step) for step in steps]).encode(), 1)
                db.execute(
                    "REPLACE INTO steps SELECT seq, ? FROM changes WHERE id = ?",
                    (data, records[0].id),
                )
                _prune(db)

    def keep(self, kind: str, key: str, data: Json) -> None:
        """Store something that outlives its change, such as a hold that has to be released."""
        with self._open() as db:
            db.execute(_KEPT)
            db.execute("REPLACE INTO kept VALUES (?, ?, ?)", (kind, key, encode(data)))

    def drop(self, kind: str, key: str) -> None:
        """Forget what `keep` stored."""
        if key in self.kept(kind):
            with self._open() as db:
                db.execute("DELETE FROM kept WHERE kind = ? AND id = ?", (kind, key))

    def kept(self, kind: str) -> dict[str, Json]:
        """What `keep` stored, by key, oldest first."""
        if not self._path.exists():
            return {}
        with self._open() as db:
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'kept'").fetchone():
                return {}
            rows = db.execute("SELECT id, data FROM kept WHERE kind = ? ORDER BY rowid", (kind,))
            return {key: json.loads(data) for key, data in rows}

    def _unwritable(self, error: OSError) -> HandrailError:
        return HandrailError(
            f"Cannot write to the journal's folder {self._folder}: {error.strerror}",
            "Nothing was changed. Make the folder writable, or free some disk space.",
            code="journal",
        )

    def _select(self, where: str, *values: str) -> list[Record]:
        if not self._path.exists():
            return []
        with self._open() as db:
            sql = f"SELECT record FROM changes WHERE {where} ORDER BY seq DESC"  # noqa: S608
            return [_load_record(text) for (text,) in db.execute(sql, values)]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            try:
                private_folder(self._folder)
                self._path.touch(mode=0o600)
            except OSError as error:
                raise self._unwritable(error) from error
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise RefusedError(
                        f"The journal has format {version}; this Handrail reads up to {FORMAT}",
                        "Update Handrail.",
                    )
                if version == 0:
                    db.executescript(_SCHEMA)
                yield db
        except sqlite3.Error as error:
            raise HandrailError(
                f"Cannot use the journal {self._path}: {error}",
                "Make it writable, or free some disk space; if it is damaged, move it away.",
                code="journal",
            ) from error


def _load_record(text: str) -> Record:
    record = Record(**json.loads(text))
    record.kind = ChangeKind(record.kind)
    record.status = ChangeStatus(record.status)
    return record


def _prune(db: sqlite3.Connection) -> None:
    """Drop the oldest finished records. Actions are counted apart, so they push out no change."""
    room = {True: MAX_ACTIONS, False: MAX_CHANGES}
    size = 0
    rows = db.execute(
        "SELECT seq, kind = 'action', status, length(data)"
        " FROM changes JOIN steps USING (seq) ORDER BY seq DESC"
    ).fetchall()
    for seq, is_action, status, length in rows:
        room[is_action] -= 1
        size += length if seq != rows[0][0] else 0
        needed = not is_action and status in _UNFINISHED_STATUSES
        if (room[is_action] < 0 or size > MAX_BYTES) and not needed:
            db.execute("DELETE FROM changes WHERE seq = ?", (seq,))
            db.execute("DELETE FROM steps WHERE seq = ?", (seq,))
