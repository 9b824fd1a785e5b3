"""The entities that integrations are set up with, such as those in HomeKit's filter."""

import json
from collections.abc import Container, Iterator
from typing import Any

from handrail_engine.errors import HandrailError
from handrail_engine.ha.entities import is_entity_id, registry_entries
from handrail_engine.home import Home
from handrail_engine.util.json import Json

from .source import Source

# No API shows these. The file holds passwords too, so only the ids of entities leave here.
_STORE = ".storage/core.config_entries"


def integration_sources(home: Home, without: Container[str]) -> Iterator[Source]:
    """Each config entry that names another's entity. `without` are the ids of the helpers."""
    named = {}
    for entry in _stored_entries(home):
        settings = [entry.get("data"), entry.get("options"), entry.get("subentries")]
        if entry["entry_id"] not in without and (candidates := set(_ids_in(settings))):
            named[entry["entry_id"]] = entry, candidates
    if not named:
        return
    every = set[str]().union(*(candidates for _, candidates in named.values()))
    states = home.ha.states(ids=every)
    rows = registry_entries(home.ha, every)
    existing = rows.keys() | states.result().keys()
    for entry_id, (entry, candidates) in named.items():
        own = {name for name, row in rows.items() if row["config_entry_id"] == entry_id}
        if entities := sorted(candidates & existing - own):
            value = {"entities": entities}
            yield Source("integration", entry_id, entry["title"], value, domain=entry["domain"])


def _stored_entries(home: Home) -> list[Json]:
    try:
        return list(json.loads((home.folder.root / _STORE).read_bytes())["data"]["entries"])
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HandrailError(f"HA's store cannot be read: {type(error).__name__}") from None


def _ids_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _ids_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _ids_in(item)
    elif isinstance(value, str) and is_entity_id(value):
        yield value
