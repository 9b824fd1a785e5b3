"""List the entries of a kind, with where each lives and how HA runs it."""

from handrail_engine.editing.ui_entries import UiEntry, ui_entries
from handrail_engine.ha.entities import domain_of
from handrail_engine.home import Home
from handrail_engine.home.running import Running
from handrail_engine.protocol.common import Skipped
from handrail_engine.protocol.listing import EntryList, EntryRow, ListEntries
from handrail_engine.tree import KINDS, Entry, Tree
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches


def skipped_files(tree: Tree) -> list[Skipped]:
    """The files that could not be read, as a listing reports them."""
    return [
        {"source": problem.file, "line": problem.line, "reason": problem.message}
        for problem in tree.skipped
    ]


def skipped_folder(home: Home) -> list[Skipped]:
    """What a listing says of the files: the unread ones, or that none can be reached."""
    if home.has_files:
        return skipped_files(home.tree)
    return [{"source": "YAML files", "reason": home.no_folder.message}]


@ListEntries.handler
def entries(home: Home, request: ListEntries) -> EntryList:
    """Every entry of a kind, from the files and from the UI."""
    items = []
    for row in _all_rows(home, request.kind):
        texts = (row["id"], row["name"], row["entity_id"], row["file"])
        if request.domain in ("", row["domain"]) and matches(request.pattern, *texts):
            items.append(row)
    warnings = []
    if home.has_files:
        warnings = [str(problem) for problem in home.tree.warnings]
    return {"items": items, "skipped": skipped_folder(home), "warnings": warnings}


def _all_rows(home: Home, kind: str) -> list[EntryRow]:
    stored = []
    if home.has_files:
        stored = home.tree.entries(kind)
    made_in_ui = ui_entries(home, kind)
    running = None
    states: dict[str, Json] = {}
    if home.online:
        entries: list[Entry | UiEntry] = [*stored, *made_in_ui]
        domains = {entry.domain for entry in entries} | set(KINDS[kind])
        domains |= {domain_of(entry.entity_id) for entry in made_in_ui if entry.entity_id}
        running = Running.read(home.ha, domains, registry=kind not in ("automation", "scene"))
        states = running.states
    rows = [_row(entry, running) for entry in stored]
    for entry in made_in_ui:
        row = _plain_row(entry.id, entry.name, entry.domain, states.get(entry.entity_id or ""))
        row["source"] = "ui"
        if entry.by_flow and entry.entity_id:
            row["id"] = entry.entity_id
        rows.append(row)
    if not home.has_files:
        rows += _rows_from_states(states, kind, rows)
    return rows


def _rows_from_states(states: dict[str, Json], kind: str, listed: list[EntryRow]) -> list[EntryRow]:
    """Rows for the entities not listed yet, which is all there is to see without the files."""
    listed_ids = {row["entity_id"] for row in listed}
    rows = []
    for entity_id, state in states.items():
        domain = entity_id.partition(".")[0]
        if entity_id not in listed_ids and domain in KINDS[kind]:
            name = state["attributes"].get("friendly_name")
            rows.append(_plain_row(entity_id, name, domain, state))
    return rows


def _plain_row(item_id: str, name: str | None, domain: str, state: Json | None) -> EntryRow:
    state = state or {}
    return {
        "id": item_id,
        "name": name,
        "domain": domain,
        "entity_id": state.get("entity_id"),
        "state": state.get("state"),
        "source": "yaml",
        "file": None,
        "line": None,
    }


def _row(entry: Entry, running: Running | None) -> EntryRow:
    row = _plain_row(entry.id, entry.name, entry.domain, running.state(entry) if running else None)
    if running and row["state"] is None and not running.candidates(entry):
        row["state"] = "not loaded" if entry.key else None
    elif running and running.disabled(entry):
        row["entity_id"] = running.entity_id(entry)
        row["state"] = "disabled"
    row["file"] = entry.file
    row["line"] = entry.line
    return row
