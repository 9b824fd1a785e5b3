"""Note in a home's copy what a scenario's verdict must allow for."""

import re
from collections import defaultdict

from handrail_engine.home import Home
from handrail_engine.protocol.twin import HomeCopy
from handrail_engine.util.json import Json

from .copying import copy_home, deciding_tags
from .explaining import Runnables
from .placing import definitions

_ENTITY_ID = re.compile(r"(?=\b([a-z_]+\.[a-z0-9_]+))")


def copy_for_scenarios(home: Home, secrets: Json | None) -> HomeCopy:
    """The home as it is on disk. `secrets` are made-up values for some `!secret` names."""
    copy = copy_home(home, home.tree, secrets)
    if home.online:
        _mark_turned_off(home, copy)
    _mark_readers(copy, _secrets_by_entity(home, secrets or {}))
    return copy


def _mark_turned_off(home: Home, copy: HomeCopy) -> None:
    for entry in home.tree.entries("automation"):
        origin = copy["origins"].get(f"automation.{entry.key or entry.place}")
        for entity_id in home.running.candidates(entry):
            if origin and home.states.get(entity_id, {}).get("state") == "off":
                origin["is_off"] = True


def _secrets_by_entity(home: Home, secrets: Json) -> dict[str, set[str]]:
    """The tags whose stand-ins may decide an entity's state, also by way of other entities."""
    given = {f"!secret {name}" for name in secrets}
    readers = defaultdict(list)
    waiting = []
    for entity_id, _, written in definitions(home):
        for source in _ENTITY_ID.findall(str(written)):
            readers[source].append(entity_id)
        waiting += [(entity_id, tag) for tag in deciding_tags(written) if tag not in given]
    tags: dict[str, set[str]] = defaultdict(set)
    while waiting:
        entity_id, tag = waiting.pop()
        if tag not in tags[entity_id]:
            tags[entity_id].add(tag)
            waiting += [(reader, tag) for reader in readers[entity_id]]
    return tags


def _mark_readers(copy: HomeCopy, secrets_by_entity: dict[str, set[str]]) -> None:
    """An automation or script that names such an entity depends on its secrets too."""
    runnables = Runnables(copy)
    for entity_id, tags in secrets_by_entity.items():
        builders = runnables.building(entity_id)
        for ref in (*runnables.using(entity_id), *builders):
            origin = copy["origins"].get(ref)
            if origin is None:
                continue
            origin["stand_ins"] = sorted(tags.union(origin.get("stand_ins", ())))
            if ref in builders or runnables.waits_on(ref, {entity_id}):
                origin["has_stand_in_trigger"] = True
