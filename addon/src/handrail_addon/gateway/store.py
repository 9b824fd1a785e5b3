"""The gateway's database: agents, the policy, and every request, which is the audit log too."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from handrail_engine.errors import HandrailError
from handrail_engine.util.json import Json, encode

FORMAT = 1
# For each agent; what the policy turned away is counted apart, so a flood pushes out nothing else.
KEPT_ROWS = 2000
KEPT_WHOLE = 50
KEPT_CHARACTERS = 4000
_JSON = ("edits", "view", "answer", "messages")
_SCHEMA = f"""
CREATE TABLE agents (name TEXT PRIMARY KEY, digest TEXT UNIQUE, added REAL, added_by TEXT);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE requests (
  number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, agent TEXT, time REAL, expires REAL,
  detached INTEGER, title TEXT, verdict TEXT, status TEXT, approver TEXT, decided REAL, ended REAL,
  outcome TEXT, plan TEXT, seal TEXT, nonce TEXT, told TEXT, messages TEXT,
  edits TEXT, view TEXT, answer TEXT
);
CREATE INDEX by_agent ON requests (agent, verdict);
PRAGMA user_version = {FORMAT};
"""
BRIEF = "id, agent, time, expires, title, verdict, status, approver, decided, ended, outcome, plan"
DESCRIBED = f"{BRIEF}, json_extract(view, '$.summary') AS summary"


class Store:
    """Each write is on disk when it returns. Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        # A waiting request holds its values unmasked, such as an alarm's code.
        self.run("PRAGMA secure_delete = ON")
        version = self.run("PRAGMA user_version")[0]["user_version"]
        if version == 0:
            self._db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        elif version != FORMAT:
            raise HandrailError(f"{path} has format {version}, which needs a newer Handrail")

    def run(self, statement: str, *values: Any) -> list[Json]:
        """Run one statement; return its rows."""
        try:
            with self._lock:
                rows = self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise HandrailError(f"The gateway cannot use its database: {error}") from None
        return list(map(_loaded, rows))

    def requests(self, where: str, *values: Any, columns: str = BRIEF) -> list[Json]:
        """Some columns of some requests."""
        return self.run(f"SELECT {columns} FROM requests WHERE {where}", *values)  # noqa: S608

    def request(self, request_id: str, columns: str = BRIEF) -> Json:
        """One request, or an empty mapping."""
        return next(iter(self.requests("id = ?", request_id, columns=columns)), {})

    def add(self, **fields: Any) -> None:
        """Record a new request, and drop what is beyond the bounds."""
        marks = ", ".join("?" for _ in fields)
        self.run(f"INSERT INTO requests ({', '.join(fields)}) VALUES ({marks})", *_stored(fields))  # noqa: S608
        old = (
            "agent = ?1 AND verdict = ?2 AND ended IS NOT NULL AND number <= (SELECT number FROM"
            " requests WHERE agent = ?1 AND verdict = ?2 ORDER BY number DESC LIMIT 1 OFFSET ?3)"
        )
        group = (fields["agent"], fields["verdict"])
        self.run(f"DELETE FROM requests WHERE {old}", *group, KEPT_ROWS)  # noqa: S608
        large = f"{old} AND length(view) + coalesce(length(answer), 0) > {2 * KEPT_CHARACTERS}"
        for row in self.requests(large, *group, KEPT_WHOLE, columns="id, view"):
            diff = row["view"].get("diff", "").encode()[: KEPT_CHARACTERS // 3]
            start = diff.decode("ascii", "ignore")
            self.update(row["id"], answer=None, view={"diff": f"{start}\n(the rest is not kept)\n"})

    def update(self, request_id: str, **fields: Any) -> None:
        """Change a request."""
        columns = ", ".join(f"{name} = ?" for name in fields)
        self.run(f"UPDATE requests SET {columns} WHERE id = ?", *_stored(fields), request_id)  # noqa: S608


def _loaded(row: sqlite3.Row) -> Json:
    """A row, with its JSON columns decoded."""
    fields = dict(row)
    for column in _JSON:
        if fields.get(column):
            fields[column] = json.loads(fields[column])
    return fields


def _stored(fields: Json) -> list[Any]:
    """The values for a statement, with those of the JSON columns encoded."""
    values: list[Any] = []
    for column, value in fields.items():
        if column in _JSON and value is not None:
            values.append(encode(value))
        else:
            values.append(value)
    return values
