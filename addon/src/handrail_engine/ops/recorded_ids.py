"""Ids that the recorder knows. It moves no history to such an id when an entity is renamed."""

import time
from collections.abc import Collection
from typing import Any

from handrail_engine.changes.effects.history import NO_RECORDER
from handrail_engine.changes.resource import Resource
from handrail_engine.errors import RejectedError
from handrail_engine.ha.api import HA
from handrail_engine.home import Home
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.times import iso

_PATIENCE_SECONDS = 30
_METADATA = ("mean_type", "has_sum", "name", "source", "unit_class")


class RecordedIds(Resource):
    """Key: each id, with the entity id whose history is to stay put when it is renamed to that.

    Value: whether the recorder has states under each id. A write only adds, so an undo leaves them.
    """

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: dict[str, str]) -> dict[str, bool]:
        """Ask the recorder."""
        known = _with_history(home.ha, key)
        return {entity_id: entity_id in known for entity_id in key}

    def holds(self, actual: Json, wanted: Json) -> bool:
        """The recorder may know more by now."""
        return all(actual[entity_id] for entity_id in wanted if wanted[entity_id])

    def write(self, home: Home, key: dict[str, str], before: Json, after: Json) -> Any:
        """Give each id a passing state, and statistics without any rows."""
        ha = home.ha
        due = {entity_id for entity_id in after if after[entity_id] and not before[entity_id]}
        if not due:
            return key
        # The recorder works in order, so once it has the states it has the statistics too.
        _start_statistics(ha, key)
        for entity_id in sorted(due - ha.states(ids=due).result().keys()):
            ha.rest("POST", f"/api/states/{entity_id}", {"state": "unavailable"})
            ha.rest("DELETE", f"/api/states/{entity_id}")
        _await_history(ha, due)
        return key


def recorded(ha: HA, entity_ids: Collection[str]) -> set[str]:
    """Those of the ids under which the recorder has history or statistics."""
    return _with_history(ha, entity_ids) | _statistics(ha, entity_ids).keys()


def _with_history(ha: HA, entity_ids: Collection[str]) -> set[str]:
    asked = ha.send(
        "history/history_during_period",
        start_time=iso(0),
        entity_ids=sorted(entity_ids),
        minimal_response=True,
        no_attributes=True,
    )
    return {entity_id for entity_id, rows in asked.result_or({}, *NO_RECORDER).items() if rows}


def _statistics(ha: HA, entity_ids: Collection[str]) -> dict[str, Json]:
    """HA also lists those that a running sensor has yet to get."""
    listed = ha.send("recorder/get_statistics_metadata", statistic_ids=sorted(entity_ids))
    return {row["statistic_id"]: row for row in listed.result_or([], *NO_RECORDER)}


def _start_statistics(ha: HA, owners: dict[str, str]) -> None:
    """Statistics that exist already stay as they are."""
    rows = _statistics(ha, {*owners, *owners.values()})
    for entity_id, owner in owners.items():
        if owner in rows:
            model = rows.get(entity_id, rows[owner])
            metadata = {field: model[field] for field in _METADATA}
            metadata["statistic_id"] = entity_id
            metadata["unit_of_measurement"] = model["statistics_unit_of_measurement"]
            ha.call("recorder/import_statistics", metadata=metadata, stats=[])


def _await_history(ha: HA, entity_ids: set[str]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pause = 0.05
    while True:
        # Clearing no statistics makes the recorder commit, which else takes its whole interval.
        ha.send("recorder/clear_statistics", statistic_ids=[]).result_or(None, "timeout")
        lacking = entity_ids - _with_history(ha, entity_ids)
        if not lacking:
            return
        if time.monotonic() > deadline:
            raise RejectedError(
                f"The recorder does not record {some(sorted(lacking))}, so the history could not be"
                " kept in place. Let its filter pass that, or add --new-ids"
            )
        time.sleep(pause)
        pause = min(pause * 2, 2)


RECORDED = RecordedIds()
