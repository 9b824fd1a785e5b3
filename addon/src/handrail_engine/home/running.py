"""Which entities HA is running for the entries in the files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

from handrail_engine.ha.api import HA
from handrail_engine.tree import Entry
from handrail_engine.tree.entries import KIND_OF_DOMAIN, integration, text_field
from handrail_engine.util.json import Json

Identity = tuple[str, str, str]
# HA marks an invalid automation or script `unavailable`; other entities may be so by design.
_UNAVAILABLE_IS_BROKEN = ("automation", "script")


def platform(domain: str) -> str:
    """The registry's name for what provides a config domain's entities."""
    if domain == "scene":
        return "homeassistant"
    return domain


def identity(entry: Entry) -> Identity | None:
    """An entry's entity domain, platform and unique id in the registry."""
    if entry.key:
        return (entry.domain, platform(integration(entry)), entry.key)
    return None


class Running:
    """A snapshot of states and of the registry entries that YAML can own."""

    @classmethod
    def read(cls, ha: HA, domains: Iterable[str] | None = None, *, registry: bool = True) -> Self:
        """Read all states afresh, or those of some entity domains.

        Automations and scenes carry their id as an attribute, so a listing of them can do
        without the registry; it then misses only the disabled ones.
        """
        reading = ha.states(domains=domains)
        rows = []
        if registry:
            rows = ha.call("config/entity_registry/list")
        return cls(reading.result(), rows)

    def __init__(self, states: dict[str, Json], rows: list[Json]) -> None:
        self.states = states
        self.rows: dict[Identity, Json] = {}
        for row in rows:
            if not row["config_entry_id"]:
                domain = row["entity_id"].partition(".")[0]
                self.rows[domain, row["platform"], row["unique_id"]] = row
        registered = {row["entity_id"] for row in rows}
        self._registered = registered
        self._by_name: dict[tuple[str, str], list[str]] = defaultdict(list)
        for entity_id, state in self.states.items():
            if entity_id in registered:
                continue
            domain = entity_id.partition(".")[0]
            attributes = state["attributes"]
            if domain in ("automation", "scene") and attributes.get("id") is not None:
                key = (domain, platform(domain), str(attributes["id"]))
                self.rows[key] = {"entity_id": entity_id}
            else:
                self._by_name[domain, str(attributes.get("friendly_name"))].append(entity_id)

    def candidates(self, entry: Entry) -> list[str]:
        """The entry's entity, or without an id every unregistered entity of its name."""
        if key := identity(entry):
            if key in self.rows:
                return [self.rows[key]["entity_id"]]
            return []
        named = self._by_name.get((entry.domain, entry.name), [])
        # Its name may be a template, or customized.
        wanted = text_field(entry.slot.value, "default_entity_id") or ""
        is_there = wanted in self.states and wanted not in self._registered
        if is_there and (wanted in named or not named):
            return [wanted]
        return named

    def entity_id(self, entry: Entry) -> str | None:
        """The entry's entity, if that can be told."""
        candidates = self.candidates(entry)
        return candidates[0] if len(candidates) == 1 else None

    def state(self, entry: Entry) -> Json | None:
        """The state of the entry's entity."""
        return self.states.get(self.entity_id(entry) or "")

    def disabled(self, entry: Entry) -> bool:
        """Whether the entity is switched off in the registry, and so has no state."""
        key = identity(entry)
        return bool(key and self.rows.get(key, {}).get("disabled_by"))

    def is_live(self, entity_id: str) -> bool:
        """Whether HA runs an entity: it is no ghost, and did not fail validation."""
        state = self.states.get(entity_id)
        if state is None or state["attributes"].get("restored"):
            return False
        invalid = entity_id.partition(".")[0] in _UNAVAILABLE_IS_BROKEN
        return not (invalid and state["state"] == "unavailable")

    def runs(self, entry: Entry) -> bool:
        """Whether HA runs the entry."""
        return any(self.is_live(entity_id) for entity_id in self.candidates(entry))

    def ghosts(self, identities: Iterable[Sequence[str]]) -> list[str]:
        """Those of these registry entries that nothing provides any more."""
        wanted = set(map(tuple, identities))
        ghosts = []
        for key, row in self.rows.items():
            state = self.states.get(row["entity_id"], {})
            if key in wanted and state.get("attributes", {}).get("restored"):
                ghosts.append(row["entity_id"])
        return ghosts

    def without_entry(self, domains: Iterable[str], entries: Iterable[Entry]) -> list[str]:
        """Entities of these config domains that HA runs although no entry defines them."""
        platforms = {platform(domain) for domain in domains if domain in KIND_OF_DOMAIN}
        defined = {identity(entry) for entry in entries}
        undefined = []
        for key, row in self.rows.items():
            entity_id = row["entity_id"]
            if key[1] not in platforms or key in defined or not self.is_live(entity_id):
                continue
            # Helpers made in the UI share their platform with those from YAML.
            if not self.states[entity_id]["attributes"].get("editable"):
                undefined.append(entity_id)
        return undefined
