"""The automations and scripts that HA runs, read from HA itself, with blueprints filled in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from handrail_engine.changes.verifying import runs_config, same_config
from handrail_engine.errors import RejectedError
from handrail_engine.ha.api import batches
from handrail_engine.references.sources import blueprint_file
from handrail_engine.tree import Entry, Folder
from handrail_engine.tree.entries import ref
from handrail_engine.util.caches import when_idle
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list, part_of

from .view import View


@dataclass
class Runnable:
    """One running automation or script. It stays valid until its entity's state changes."""

    entity_id: str
    since: float
    triggers: list[Json]
    variables: Json
    # A hash of the entry's YAML, once that has been found to be what HA runs.
    same_as: int | None = None


# Asking for a thousand configs takes longer than all the rest of a preview.
_KNOWN: WeakKeyDictionary[Folder, dict[str, Runnable]] = WeakKeyDictionary()
when_idle(_KNOWN.clear)


def triggers_in(value: Any) -> list[Json]:
    """The enabled triggers in a list, which may hold lists in turn."""
    triggers = []
    for trigger in as_list(value):
        if not isinstance(trigger, dict) or trigger.get("enabled") is False:
            continue
        if "triggers" in trigger:
            triggers += triggers_in(trigger["triggers"])
        else:
            triggers.append(trigger)
    return triggers


def triggers_of(config: Json) -> list[Json]:
    """The enabled triggers of an automation or of a template block."""
    return triggers_in(part_of(config, "triggers"))


def steps_of(config: Json) -> list[Any]:
    """The steps of an automation, a script or a template block."""
    return part_of(config, "actions")


class Runnables:
    """All of one kind, `automation` or `script`."""

    def __init__(self, view: View, kind: str) -> None:
        self._view = view
        self._kind = kind

    @cached_property
    def all(self) -> dict[str, Runnable]:
        """Each by its entity id."""
        view = self._view
        known = _KNOWN.setdefault(view.home.folder, {}) if view.home.has_files else {}
        current = {}
        unknown = []
        for entity_id, state in view.states.items():
            if entity_id.startswith(f"{self._kind}.") and view.running.is_live(entity_id):
                earlier = known.get(entity_id)
                if earlier and earlier.since == state["last_changed"]:
                    current[entity_id] = earlier
                else:
                    unknown.append(entity_id)
        for entity_id, config in self.configs(unknown).items():
            variables = config.get("trigger_variables") or {}
            since = view.states[entity_id]["last_changed"]
            current[entity_id] = Runnable(entity_id, since, triggers_of(config), variables)
        known.update(current)
        return current

    def configs(self, entity_ids: list[str]) -> dict[str, Json]:
        """The whole configs, which hold resolved secrets."""
        configs = {}
        for batch in batches(entity_ids):
            replies = [
                self._view.ha.send(f"{self._kind}/config", entity_id=entity_id)
                for entity_id in batch
            ]
            for entity_id, reply in zip(batch, replies, strict=True):
                configs[entity_id] = reply.result_or({}, "not_found").get("config") or {}
        return configs

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """For each entity, the entries of the new config that may be its own."""
        by_entity: dict[str, list[Entry]] = {entity_id: [] for entity_id in self.all}
        unplaced = []
        for entry in self._new_entries():
            entity_ids = self._view.running.candidates(entry)
            for entity_id in entity_ids:
                by_entity.setdefault(entity_id, []).append(entry)
            if not entity_ids:
                unplaced.append(entry)
        for entity_id, entries in by_entity.items():
            if not entries:
                entries.extend(self._likely_entries(entity_id, unplaced))
        return by_entity

    def _new_entries(self) -> Sequence[Entry]:
        return self._view.new.entries(self._kind) if self._view.new else ()

    def _likely_entries(self, entity_id: str, unplaced: list[Entry]) -> list[Entry]:
        """Of the entries that no entity runs, those that may become this one."""
        if self._kind == "automation":
            # One that gains, loses or changes its id is known by its name.
            name = self._view.attributes(entity_id).get("friendly_name")
            if named := [entry for entry in unplaced if entry.name == name]:
                return named
        if entity_id in self._view.rows:
            return []
        return [entry for entry in unplaced if not entry.key]

    @cached_property
    def replaced(self) -> list[str]:
        """Those that a reload stops, as the files no longer hold them as they run.

        That goes for anybody's edit, not just for the change in hand.
        """
        if self._view.new is None:
            return []
        doubtful = []
        replaced = []
        for entity_id, runnable in self.all.items():
            entries = self.entries[entity_id]
            is_respelled = any(map(self._is_respelled, entries))
            if is_respelled or any(self._blueprint_is_newer(entry, runnable) for entry in entries):
                replaced.append(entity_id)
            elif all(runnable.same_as != _hash(entry) for entry in entries):
                doubtful.append(entity_id)
        for entity_id, config in self.configs(doubtful).items():
            twin = self._entry_run_as(entity_id, config)
            if twin is None:
                replaced.append(entity_id)
            else:
                self.all[entity_id].same_as = _hash(twin)
        return replaced

    @cached_property
    def _old_entries(self) -> dict[str, Entry]:
        old = self._view.old
        return {ref(entry): entry for entry in old.entries(self._kind)} if old else {}

    def _is_respelled(self, entry: Entry) -> bool:
        """HA sets an entry up again when `platform` becomes `trigger`, which means the same."""
        was = self._old_entries.get(ref(entry))
        if was is None or was.slot.value == entry.slot.value:
            return False
        return same_config(entry.slot.value, was.slot.value)

    def _entry_run_as(self, entity_id: str, config: Json) -> Entry | None:
        """The entry of an entity that is the very config that HA runs."""
        for entry in self.entries[entity_id]:
            if self._runs(entry, config):
                return entry
        return None

    def _runs(self, entry: Entry, config: Json) -> bool:
        try:
            return runs_config(self._view.ha, entry, config)
        except RejectedError:  # its blueprint is gone, or lacks an input
            return False

    def _blueprint_is_newer(self, entry: Entry, runnable: Runnable) -> bool:
        """HA fills blueprints in from a cache, so only the file can tell."""
        view = self._view
        name = blueprint_file(entry)
        if name is None or view.new is None:
            return False
        if name in view.new.loader.overlay:
            return True
        path = view.home.folder.root / name
        return path.is_file() and path.stat().st_mtime > runnable.since


def _hash(entry: Entry) -> int:
    return hash(repr(entry.slot.value))
