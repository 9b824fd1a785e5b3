"""The running home at the moment of one forecast."""

import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from handrail_engine.changes.impact import settings_of
from handrail_engine.home import Home
from handrail_engine.home.running import Running
from handrail_engine.tree import Entry, Tree
from handrail_engine.tree.values import slug
from handrail_engine.util.json import Json

from .shakes import Value

# Overlapping, so that `states.light.porch` gives `light.porch` too.
_ID_LIKE = re.compile(r"(?<![a-z0-9_])(?=([a-z0-9_]+\.[a-z0-9_]+|[0-9a-f]{32}))")
_RUN_LOCK = ".ha_run.lock"
_OLDEST_STATE = "{{ states | map(attribute='last_changed') | min | as_timestamp }}"


class View:
    """`old` is the config that HA runs, as far as is known, and `new` the one it is to load.

    Both are None without the add-on. `edits_known` is false when somebody else edited the files.
    """

    def __init__(
        self,
        home: Home,
        states: dict[str, Json],
        old: Tree | None,
        new: Tree | None,
        *,
        edits_known: bool = True,
    ) -> None:
        self.home = home
        self.ha = home.ha.unmasked()
        self.states = states
        self.old = old
        self.new = new
        self.edits_known = edits_known
        # What HA has answered for each template, so that none is sent twice.
        self.rendered: dict[str, Json | None] = {}

    @cached_property
    def rows(self) -> dict[str, Json]:
        """The entity registry by entity id."""
        return {row["entity_id"]: row for row in self.home.registry}

    @cached_property
    def by_registry_id(self) -> dict[str, str]:
        """Entity ids by the id of their registry entry."""
        return {row["id"]: entity_id for entity_id, row in self.rows.items()}

    @cached_property
    def running(self) -> Running:
        """Which entity runs which entry."""
        return Running(self.states, self.home.registry)

    @cached_property
    def now(self) -> float:
        """The time on HA's own clock, in epoch seconds."""
        return float(self.ha.render("{{ now().timestamp() }}"))

    @cached_property
    def started(self) -> float:
        """About when HA started: the time of its oldest state."""
        return float(min(state["last_changed"] for state in self.states.values()))

    @cached_property
    def launched(self) -> float:
        """A moment before HA read its config at this start. That is well before its first state."""
        try:
            return min((self.home.folder.root / _RUN_LOCK).stat().st_mtime, self.started)
        except FileNotFoundError:
            return self.started

    @cached_property
    def _provided(self) -> dict[str, list[str]]:
        by_integration = defaultdict(list)
        for entity_id, source in self.ha.call("entity/source").items():
            if entity_id in self.states:
                by_integration[source["domain"]].append(entity_id)
        return by_integration

    def provided_by(self, integration: str) -> list[str]:
        """The running entities of an integration, with or without a unique id."""
        return self._provided.get(integration, [])

    def from_yaml(self, integration: str, domain: str = "") -> list[str]:
        """Those of them that belong to no config entry; with `domain`, only those in it."""
        entity_ids = self.provided_by(integration)
        if domain:
            prefix = f"{domain}."
            entity_ids = [entity_id for entity_id in entity_ids if entity_id.startswith(prefix)]
        return [entity_id for entity_id in entity_ids if not self.config_entry(entity_id)]

    def config_entry(self, entity_id: str) -> str | None:
        """The config entry that provides an entity."""
        return self.rows.get(entity_id, {}).get("config_entry_id")

    @cached_property
    def of_config_entry(self) -> dict[str, list[str]]:
        """The running entities of each config entry."""
        entities = defaultdict(list)
        for entity_id, row in self.rows.items():
            if row["config_entry_id"] and entity_id in self.states:
                entities[row["config_entry_id"]].append(entity_id)
        return entities

    def value(self, entity_id: str) -> Value:
        """An entity's state."""
        state = self.states.get(entity_id)
        return state["state"] if state else None

    def attributes(self, entity_id: str) -> Json:
        """An entity's attributes."""
        state = self.states.get(entity_id)
        return state["attributes"] if state else {}

    def gap(self, entity_id: str) -> Value:
        """What an entity's state is while its integration does not provide it."""
        return "unavailable" if entity_id in self.rows else None

    def entities_of(self, entry: Entry) -> list[str]:
        """The entities that run an entry; for one that does not run, the id it is likely to get."""
        if candidates := self.running.candidates(entry):
            return candidates
        if entry.kind in ("script", "helper"):
            return [f"{entry.domain}.{entry.key}"]
        wanted = settings_of(entry).get("default_entity_id")
        likely = str(wanted or f"{entry.domain}.{slug(entry.name)}")
        return [] if likely in self.rows else [likely]

    def named_in(self, value: Any) -> set[str]:
        """Everything in a config that has the shape of an entity id, or is a registry id."""
        names = _ID_LIKE.findall(repr(value).lower().replace("\\n", " "))
        return set(map(self.entity_id_of, names))

    def entity_id_of(self, name: str) -> str:
        """An entity id as it is, or the one that a registry id stands for."""
        return name if "." in name else self.by_registry_id.get(name, name)


def core_started(home: Home) -> float:
    """About when HA started, without reading every state."""
    return float(home.ha.render(_OLDEST_STATE))
