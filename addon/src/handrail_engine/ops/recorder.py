"""The recorder's database: what fills it, and jumps in its statistics."""

import math
import time
from itertools import pairwise
from statistics import median
from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource
from handrail_engine.errors import (
    AmbiguousError,
    NotFoundError,
    RefusedError,
    TimedOutError,
    UsageError,
)
from handrail_engine.ha import totals
from handrail_engine.ha.api import HA, batches
from handrail_engine.home import Home
from handrail_engine.home.registries import find_entity
from handrail_engine.protocol.recorder import (
    DatabaseUsage,
    FixStatistics,
    GetDatabaseUsage,
    UsageRow,
)
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.times import brief, epoch, iso

_HOUR = 3600
# An entity is worth a filter from this share of all states, and from so many of them.
_WORTH_PERCENT = 2
_WORTH_STATES = 100
# Beyond these, a difference of two large sums is noise.
_DIGITS = 5
_QUEUE_SECONDS = 60
# The hours before a named one from which its usual amount is taken.
_USUAL_SECONDS = 7 * 86400


@GetDatabaseUsage.handler
def top(home: Home, request: GetDatabaseUsage) -> DatabaseUsage:
    """HA counts the rows itself, at most once a minute."""
    usage = home.ha.call("recorder/database_usage", refresh=True)
    entities = sorted(usage["entities"], key=_weight, reverse=True)
    whole = sum(map(_weight, entities)) or 1
    largest = [entity for entity in entities if entity["entity_id"]][: request.count]
    with_statistics = {row["statistic_id"] for row in usage["statistics"]}
    items = _rows(home.ha, largest, whole, with_statistics)
    sizes = ("statistics_bytes", "statistics_short_term_bytes")
    return {
        "total_bytes": usage["total_bytes"],
        "free_bytes": usage["free_bytes"],
        "statistics_bytes": _sum_of(usage["statistics"], *sizes),
        "states": sum(entity["states"] for entity in entities),
        "items": items,
        "exclude": [item["id"] for item in items if _is_worth_excluding(item)],
    }


def _rows(ha: HA, entities: list[Json], whole: int, with_statistics: set[str]) -> list[UsageRow]:
    entity_ids = [entity["entity_id"] for entity in entities]
    states = ha.states(ids=entity_ids).result()
    left_out = _left_out(ha, entity_ids)
    rows: list[UsageRow] = []
    for entity_id, entity in zip(entity_ids, entities, strict=True):
        attributes = states.get(entity_id, {}).get("attributes", {})
        rows.append(
            {
                "id": entity_id,
                "states": entity["states"],
                "bytes": _sum_of([entity], "states_bytes", "attributes_bytes"),
                "percent": round(100 * _weight(entity) / whole, 1),
                "has_statistics": entity_id in with_statistics or "state_class" in attributes,
                "recorded": entity_id in states and entity_id not in left_out,
            }
        )
    return rows


def _sum_of(rows: list[Json], *keys: str) -> int | None:
    sizes = []
    for row in rows:
        sizes += [row[key] for key in keys]
    return None if None in sizes else sum(sizes)


def _weight(entity: Json) -> int:
    """Its bytes; where the database tells none, its rows."""
    size = _sum_of([entity], "states_bytes", "attributes_bytes")
    return int(entity["states"]) if size is None else size


def _left_out(ha: HA, entity_ids: list[str]) -> set[str]:
    left_out = set()
    for batch in batches(entity_ids):
        asked = {key: ha.send("recorder/entity_options/get", entity_id=key) for key in batch}
        left_out |= {key for key, reply in asked.items() if reply.result()["recording_disabled_by"]}
    return left_out


def _is_worth_excluding(item: UsageRow) -> bool:
    """To exclude a sensor would end its statistics, and with them its part in the energy totals."""
    is_large = item["percent"] >= _WORTH_PERCENT and item["states"] >= _WORTH_STATES
    return is_large and item["recorded"] and not item["has_statistics"]


def _changes(ha: HA, statistic_id: str, hour: float, period: str) -> list[Json]:
    """By how much a sum moved in an hour, or in each five minutes of it."""
    reply = ha.call(
        "recorder/statistics_during_period",
        statistic_ids=[statistic_id],
        start_time=iso(hour),
        end_time=iso(hour + _HOUR),
        period=period,
        types=["change"],
    )
    return [row for row in reply.get(statistic_id, []) if row.get("change") is not None]


def _metadata(ha: HA, statistic_id: str) -> Json:
    listed = ha.call("recorder/get_statistics_metadata", statistic_ids=[statistic_id])
    return dict(listed[0]) if listed else {}


def _hour_of(moment: str) -> float:
    return epoch(moment) // _HOUR * _HOUR


class Hour(Resource):
    """Key: a statistic's id, and a time. Value: what the hour around that time counts.

    A write shifts every sum from that time on, so the later hours count what they did.
    """

    policy_kind = PolicyKind.STATISTICS

    def read(self, home: Home, key: list[str]) -> Any:
        """In the unit in which HA shows it."""
        rows = _changes(home.ha, key[0], _hour_of(key[1]), "hour")
        if not rows:
            return None
        unit = _metadata(home.ha, key[0])["display_unit_of_measurement"]
        return {"counted": round(rows[0]["change"], _DIGITS), "unit": unit}

    def write(self, home: Home, key: list[str], before: Any, after: Any) -> list[str]:
        """HA answers at once, and does it when the recorder's queue gets to it."""
        if before is None or after is None or before["unit"] != after["unit"]:
            raise RefusedError(f"The statistics of {key[0]} are gone, or have another unit")
        home.ha.call(
            "recorder/adjust_sum_statistics",
            statistic_id=key[0],
            start_time=key[1],
            adjustment=after["counted"] - before["counted"],
            adjustment_unit_of_measurement=after["unit"],
        )
        give_up = time.monotonic() + _QUEUE_SECONDS
        while self.read(home, key) == before:
            if time.monotonic() > give_up:
                raise TimedOutError(
                    f"The recorder has not got to the correction in {_QUEUE_SECONDS} s. It may"
                    " still make it, so look at that hour before you try again"
                )
            time.sleep(0.1)
        return key

    def holds(self, actual: Json, wanted: Json) -> bool:
        """Within rounding."""
        is_close = math.isclose(actual["counted"], wanted["counted"], abs_tol=2 * 10**-_DIGITS)
        return is_close and actual["unit"] == wanted["unit"]


def _find_sum(ha: HA, target: str) -> Json:
    """The metadata of a statistic, which need not have an entity."""
    about = _metadata(ha, target.strip().lower())
    if not about:
        entity_id = find_entity(ha, target)
        about = _metadata(ha, entity_id)
        if not about:
            hint = f"See `handrail ent why {entity_id}`."
            raise NotFoundError(f"{entity_id} has no long-term statistics", hint)
    if not about["has_sum"]:
        raise RefusedError(
            f"{about['statistic_id']} is a measurement, and HA can correct only a meter's sum"
        )
    return about


def _sums(ha: HA, statistic_id: str, since: str) -> list[Json]:
    asked = totals.ask_sums(ha, statistic_id, since)
    return [row for row in asked.result().get(statistic_id, []) if row.get("sum") is not None]


def _meter_that_jumps(ha: HA, request: FixStatistics) -> str:
    if request.at:
        raise UsageError("--at needs a meter's ID", "`handrail energy show` lists the meters.")
    meters = ha.call("recorder/list_statistic_ids", statistic_type="sum")
    last_jumps = {}
    for about in meters:
        rows = _sums(ha, about["statistic_id"], request.since)
        if jumps := totals.jumps(rows, about["display_unit_of_measurement"] or ""):
            last_jumps[about["statistic_id"]] = max(jump["time"] for jump in jumps)
    for statistic_id in list(last_jumps):  # a cost jumps with its meter, whose preview names it
        last_jumps.pop(f"{statistic_id}_cost", None)
    if not last_jumps:
        raise NotFoundError(
            f"No jump found in the {len(meters)} meters since {brief(request.since)}",
            "Look further back with --since 1y, or set an hour: ID --at WHEN --to AMOUNT.",
        )
    if len(last_jumps) > 1:
        listed = [f"{name} ({brief(moment)})" for name, moment in last_jumps.items()]
        raise AmbiguousError(
            f"{len(listed)} meters jump: {some(listed, 8)}", "Name one.", candidates=[*last_jumps]
        )
    return str(next(iter(last_jumps)))


@FixStatistics.handler
def fix(draft: Draft, request: FixStatistics) -> None:
    """Give each hour with a jump, or the one that is named, a likely amount or the given one."""
    ha = draft.home.ha
    if request.to is not None and not math.isfinite(request.to):
        raise UsageError("--to takes a number")
    target = _meter_that_jumps(ha, request) if request.target is None else request.target
    about = _find_sum(ha, target)
    statistic_id = about["statistic_id"]
    since = iso(max(0, epoch(request.at) - _USUAL_SECONDS)) if request.at else request.since
    rows = _sums(ha, statistic_id, since)
    hours = _hours_to_fix(request, about, rows)
    for hour in hours:
        key = [statistic_id, iso(_moment_of_jump(ha, statistic_id, hour))]
        before = draft.read(ResourceName.STATISTICS_HOUR, key)
        if before is None:
            raise NotFoundError(
                f"{statistic_id} has no statistics for the hour from {brief(iso(hour))}",
                "An hour has them once it has ended.",
            )
        amount = request.to
        if amount is None:
            amount, reason = _likely(rows, hour, hours)
            draft.notes.append(f"The new amount is {reason}; --at WHEN --to AMOUNT sets another.")
        after = {**before, "counted": round(amount, _DIGITS)}
        label = f"{statistic_id}, hour from {brief(iso(hour))}"
        draft.write(ResourceName.STATISTICS_HOUR, key, after, label=label, before=before)
    draft.titles.append(f"Correct the statistics of {statistic_id}")
    if _metadata(ha, cost := f"{statistic_id}_cost"):
        draft.notes.append(f"Its cost is counted apart: `handrail recorder fix {cost}`.")


def _hours_to_fix(request: FixStatistics, about: Json, rows: list[Json]) -> list[float]:
    if request.at:
        return [_hour_of(request.at)]
    if not rows:
        raise NotFoundError(
            f"{about['statistic_id']} has no hourly statistics since {brief(request.since)}",
            "A new meter gets its first after the next full hour. Else try --since 1y.",
        )
    jumps = totals.jumps(rows, about["display_unit_of_measurement"] or "")
    if not jumps:
        raise NotFoundError(
            f"No jump found in the {len(rows)} hours of {about['statistic_id']}"
            f" since {brief(request.since)}",
            "Look further back with --since 1y, or set an hour: --at WHEN --to AMOUNT.",
        )
    if request.to is not None and len(jumps) > 1:
        times = ", ".join(repr(brief(jump["time"])) for jump in jumps[-5:])
        raise UsageError(f"--to is for one hour, and {len(jumps)} jump", f"Add --at: {times}.")
    return [epoch(jump["time"]) for jump in jumps]


def _moment_of_jump(ha: HA, statistic_id: str, hour: float) -> float:
    """While HA keeps five-minute statistics, those must be corrected where they jump too."""
    rows = _changes(ha, statistic_id, hour, "5minute")
    if not rows:
        return hour
    return float(max(rows, key=lambda row: abs(row["change"]))["start"] / 1000)


def _likely(rows: list[Json], hour: float, spoilt: list[float]) -> tuple[float, str]:
    """What an hour should have counted, and how that is known."""
    ordinary = []
    for before, row in pairwise(rows):
        start = row["start"] / 1000
        if start == hour and totals.is_counted_again(before, row):
            return row["state"] - before["state"], "what the meter's own reading moved"
        if start not in spoilt:
            ordinary.append(row["sum"] - before["sum"])
    if not ordinary:
        raise UsageError("No other hour shows what is usual", "Give the amount with --to.")
    return round(median(ordinary), 3), "an estimate: the median of the other hours"


HOUR = Hour()
