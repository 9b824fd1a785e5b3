"""Give the twin its copy of the home."""

from handrail_engine.ha.entities import domain_of
from handrail_engine.home import Home
from handrail_engine.protocol.twin import (
    CopyForCheck,
    CopyForRehearsal,
    CopyHome,
    HomeCopy,
    RehearsalCopy,
)
from handrail_engine.tree.legacy import legacy_entities
from handrail_engine.twin.marking import copy_for_scenarios
from handrail_engine.twin.placing import entity_origins, placed_copy
from handrail_twin import allowed
from handrail_twin.messages import GivenState

_CORE_UPDATE = "update.home_assistant_core_update"


@CopyHome.handler
def copy(home: Home, request: CopyHome) -> HomeCopy:
    """The home as it is on disk."""
    return copy_for_scenarios(home, request.secrets)


@CopyForCheck.handler
def for_check(home: Home, _request: CopyForCheck) -> HomeCopy:
    """The home as it is on disk, with its places."""
    return placed_copy(home)


@CopyForRehearsal.handler
def for_rehearsal(home: Home, _request: CopyForRehearsal) -> RehearsalCopy:
    """The home with the states that its templates and automations read."""
    origins = entity_origins(home)
    legacy = [entity.entity_id for entity in legacy_entities(home.tree)]
    source = RehearsalCopy(
        copy=placed_copy(home), states=[], origins=origins, legacy=legacy, offered=None
    )
    if not home.online:
        return source
    computed = {row["entity_id"] for row in home.registry if row["platform"] in allowed.PLATFORMS}
    for entity_id, state in home.states.items():
        is_computed = entity_id in computed or entity_id in origins
        if not is_computed and domain_of(entity_id) not in allowed.DOMAINS:
            given = GivenState(entity_id=entity_id, state=state["state"])
            given["attributes"] = state["attributes"]
            source["states"].append(given)
    update = home.states.get(_CORE_UPDATE)
    if update and update["state"] == "on":
        source["offered"] = update["attributes"].get("latest_version")
    return source
