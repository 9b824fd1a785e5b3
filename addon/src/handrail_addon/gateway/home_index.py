"""The entities of a home as a judgement needs them: what each is, and where."""

from functools import cached_property
from typing import Any

from handrail_engine.ha.entities import domain_of
from handrail_engine.home import Home
from handrail_engine.home.places import Places
from handrail_engine.home.running import Running
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.syntax import as_list

from .deed import folded

# The attributes in which an entity lists its members, and all that show what it is made from.
_MEMBERS = ("entity_id", "group_entities")
_SOURCES = ("source", "device_trackers", *_MEMBERS)


class HomeIndex:
    """Read once for each judgement. It holds real secrets, and none of it goes to an agent."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.ha = ha = home.ha.unmasked()
        services = ha.send("get_services")
        labels = ha.send("config/label_registry/list")
        places = Places(ha, home.registry)
        self.states = home.states
        self.services: Json = services.result()
        self.labels = {row["label_id"]: row["name"] for row in labels.result()}
        self.rows: dict[str, Json] = {row["entity_id"]: row for row in home.registry}
        # The ids that the plan's new entities may take, as far as it has been judged.
        self.coming: set[str] = set()
        self.places = places.load()

    @property
    def running(self) -> Running:
        """Which entities belong to the entries in the files."""
        return self.home.running

    @cached_property
    def by_registry_id(self) -> dict[str, str]:
        """Each registered entity, by the id that a rename keeps."""
        return {row["id"]: entity for entity, row in self.rows.items()}

    @cached_property
    def platforms(self) -> dict[str, str]:
        """The integration behind each entity, also of those that have no registry entry."""
        platforms = {}
        for entity, source in self.ha.call("entity/source").items():
            platforms[entity] = source["domain"]
        for entity, row in self.rows.items():
            platforms[entity] = row["platform"]
        return platforms

    def state(self, entity: str) -> str:
        """An entity's state, or nothing."""
        return str(self.states.get(entity, {}).get("state", ""))

    def attribute(self, entity: str, name: str) -> Any:
        """One attribute of an entity, or None."""
        return self.states.get(entity, {}).get("attributes", {}).get(name)

    def named(self, entity: str) -> str:
        """An entity's name and id, for a person."""
        name = self.attribute(entity, "friendly_name")
        return f"{name} ({entity})" if name else entity

    def label_ids(self, entity: str) -> list[str]:
        """An entity's labels, with those of its device and area, as a target counts them."""
        holders = (self.rows.get(entity, {}), self.places.device(entity), self.places.area(entity))
        labels: list[str] = []
        for holder in holders:
            labels += holder.get("labels", ())
        return labels

    def area_names(self, entity: str) -> frozenset[str]:
        """The id and name of an entity's area, as rules compare them."""
        area = self.places.area(entity)
        return frozenset(folded(area[key]) for key in ("area_id", "name") if area)

    def label_names(self, entity: str) -> frozenset[str]:
        """The ids and names of an entity's labels, as rules compare them."""
        ids = self.label_ids(entity)
        return frozenset(map(folded, [*ids, *(self.labels.get(key, key) for key in ids)]))

    def members(self, entity: str) -> list[str]:
        """The entities that a group or a scene lists."""
        return self.entity_ids([self.attribute(entity, k) for k in _MEMBERS])

    def sources(self, entity: str) -> list[str]:
        """Its members, and the other entities that its attributes say it is made from."""
        return self.entity_ids([self.attribute(entity, key) for key in _SOURCES])

    def showing_sources(self) -> set[str]:
        """The entities that have any such attribute."""
        lacks_all = frozenset(_SOURCES).isdisjoint
        return {key for key, state in self.states.items() if not lacks_all(state["attributes"])}

    def entity_ids(self, value: Any) -> list[str]:
        """The entity ids in plain data, where a registry id may stand for one."""
        names = (name for name in leaves(value) if isinstance(name, str))
        return [self.by_registry_id.get(name, name).lower() for name in names]

    def script_of(self, action: str) -> str:
        """The entity of the script that an action runs by its name, or nothing."""
        name = action.partition(".")[2]
        if domain_of(action) != "script" or name in ("turn_on", "turn_off", "toggle", "reload"):
            return ""
        return str(self.running.rows.get(("script", "script", name), {}).get("entity_id", action))


def blocks_only_in(these: list[Any], those: list[Any]) -> list[Any]:
    """The items that the other version of a domain lacks."""
    # Two versions of a file share the very objects that an edit left alone.
    shared = set(map(id, those))
    doubtful = [block for block in these if id(block) not in shared]
    if not doubtful:
        return []
    known = set(map(repr, those))
    return [block for block in doubtful if repr(block) not in known]


def blocks_of(domains: dict[str, Any], domain: str) -> list[Any]:
    """The items of a config domain, from every place where it is configured."""
    blocks = []
    for section in domains.get(domain, ()):
        blocks += as_list(section)
    return blocks
