"""Automations and scripts, as the files and Home Assistant each know them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from handrail_engine.ha.api import HA, Reply, batches
from handrail_engine.ha.entities import name_of, registry_entries
from handrail_engine.home import Home
from handrail_engine.protocol.diagnosis import RunnableRow
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick

if TYPE_CHECKING:
    from handrail_engine.tree import Entry

# By entity id: a config, and the time of the state with which it was read.
KeptConfigs = dict[str | None, tuple[float, Json]]


@dataclass(eq=False)
class Runnable:
    """One automation or script. `key` is its config id, under which HA keeps its traces."""

    kind: str
    id: str
    name: str
    key: str | None
    state: Json | None = None
    entry: "Entry | None" = None
    # The entity id, if it is switched off in the registry.
    disabled: str | None = None
    # As HA runs it, with its blueprint filled in and real secrets; see `load_configs`.
    config: Json | None = None

    @property
    def entity_id(self) -> str | None:
        """Its entity."""
        if self.state:
            return str(self.state["entity_id"])
        return self.disabled

    @property
    def status(self) -> str:
        """`on`, `off`, `invalid`, `restored` (a ghost), `disabled` or `not loaded`."""
        if self.state is None:
            return "disabled" if self.disabled else "not loaded"
        if self.state["attributes"].get("restored"):
            return "not loaded" if self.entry else "restored"
        if self.state["state"] == "unavailable":
            return "invalid"
        return str(self.state["state"])

    @property
    def family(self) -> str:
        """The first word of its commands."""
        return _family(self.kind)

    def place(self, path: Sequence[Any] = ()) -> tuple[str | None, int | None]:
        """The file and line of a part of it."""
        if self.entry:
            return self.entry.line_of(path)
        return (None, None)

    def row(self) -> RunnableRow:
        """As a listing shows it."""
        file, line = self.place()
        return {
            "id": self.id,
            "name": self.name,
            "entity_id": self.entity_id,
            "state": self.status,
            "last_triggered": self.state["attributes"].get("last_triggered")
            if self.state
            else None,
            "file": file,
            "line": line,
        }


def _family(kind: str) -> str:
    return "auto" if kind == "automation" else kind


def runnables(home: Home, kind: str, seen: dict[str, Json] | None = None) -> list[Runnable]:
    """Those in the files, in their order, then those that only HA has. `seen` is every state."""
    known = _in_files(home, kind)
    if not home.online:
        return known
    if seen is None:
        seen = home.ha.states(domains=[kind]).result()
    states = {key: state for key, state in seen.items() if key.startswith(f"{kind}.")}
    rows = {}
    if kind == "script":
        rows = registry_entries(home.ha, states)
    known += _attach_states(kind, known, states, rows)
    _mark_disabled(home, kind, known)
    return known


def _in_files(home: Home, kind: str) -> list[Runnable]:
    if not home.has_files:
        return []
    entries = home.tree.entries(kind)
    return [Runnable(kind, entry.id, entry.name, entry.key, entry=entry) for entry in entries]


def _identity(key: str | None, name: str) -> tuple[str | None, str]:
    """What pairs an entry with its state: its key, or for want of one its name."""
    return (key, "") if key else (key, name)


def _attach_states(
    kind: str, in_files: list[Runnable], states: dict[str, Json], rows: dict[str, Json]
) -> list[Runnable]:
    """Give those in the files their states; return a runnable for each state that is left."""
    waiting: dict[tuple[str | None, str], list[Runnable]] = defaultdict(list)
    for runnable in reversed(in_files):
        waiting[_identity(runnable.key, runnable.name)].append(runnable)
    only_in_ha = []
    for entity_id, state in states.items():
        key = rows.get(entity_id, {}).get("unique_id") or state["attributes"].get("id")
        if key is not None:
            key = str(key)
        name = name_of(state)
        owners = waiting.get(_identity(key, name))
        # HA names an automation that has neither id nor alias after its position.
        if not owners and key is None and name.startswith(kind):
            owners = waiting.get((None, ""))
        if owners:
            owners.pop().state = state
        else:
            only_in_ha.append(Runnable(kind, key or entity_id, name, key, state))
    return only_in_ha


def _mark_disabled(home: Home, kind: str, known: list[Runnable]) -> None:
    """Note which are disabled. The registry is read only if one of them lacks a state."""
    if not any(runnable.key and not runnable.state for runnable in known):
        return
    disabled = {}
    for row in home.registry:
        if row["platform"] == kind and row["disabled_by"]:
            disabled[row["unique_id"]] = row["entity_id"]
    for runnable in known:
        runnable.disabled = disabled.get(runnable.key)


def find_runnable(
    home: Home, kind: str, target: str, among: list[Runnable] | None = None
) -> Runnable:
    """The one with this id, entity id, name or `file:line`."""
    if among is None:
        among = runnables(home, kind)
    live_ids = {runnable.id for runnable in among if runnable.state}
    hint = f"See `handrail {_family(kind)} ls`."
    return pick(kind, target, among, lambda runnable: _names(runnable, live_ids), hint)


def _names(runnable: Runnable, live_ids: set[str]) -> list[str | None]:
    """All that a user may call it."""
    place = runnable.entry.place if runnable.entry else None
    # Of two entries with one id, the id means the one that runs.
    if not runnable.state and runnable.id in live_ids:
        return [place, runnable.name]
    object_id = (runnable.entity_id or "").partition(".")[2]
    shown = name_of(runnable.state) if runnable.state else None
    return [runnable.id, runnable.entity_id, runnable.name, shown, object_id, place]


def _needs_config(runnable: Runnable) -> bool:
    return runnable.config is None and runnable.status in ("on", "off")


def _ask_for_config(ha: HA, runnable: Runnable) -> Reply:
    return ha.send(f"{runnable.kind}/config", entity_id=runnable.entity_id)


def load_configs(ha: HA, wanted: Sequence[Runnable], kept: KeptConfigs | None = None) -> None:
    """Ask HA for the config of each that it has loaded, unless it is in `kept`."""
    known = {} if kept is None else kept
    due = []
    for runnable in filter(_needs_config, wanted):
        since, config = known.get(runnable.entity_id, (None, None))
        if since == _loaded_since(runnable):
            runnable.config = config
        else:
            due.append(runnable)
    for batch in batches(due):
        asked = [_ask_for_config(ha, runnable) for runnable in batch]
        for runnable, reply in zip(batch, asked, strict=True):
            runnable.config = reply.result_or({}, "not_found").get("config") or {}
            if runnable.config:
                known[runnable.entity_id] = _loaded_since(runnable), runnable.config


def _loaded_since(runnable: Runnable) -> float:
    """A reload with another config makes the entity anew, so its state is never older."""
    assert runnable.state  # noqa: S101
    return float(runnable.state["last_changed"])
