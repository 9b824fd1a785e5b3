"""The past: an entity's values, who changed what, and the energy totals."""

import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail_engine.errors import LimitError, NotFoundError
from handrail_engine.ha import attribute_history, history, set_points, totals
from handrail_engine.ha.api import HA, Reply
from handrail_engine.ha.entities import domain_of, name_of
from handrail_engine.ha.history import Point, point
from handrail_engine.home import Home
from handrail_engine.home.authors import Authors
from handrail_engine.home.registries import find_entity
from handrail_engine.protocol.common import Items
from handrail_engine.protocol.history import (
    Anomalies,
    Anomaly,
    AnomalyRow,
    EntityHistory,
    FindAnomalies,
    GetEnergy,
    GetEntityHistory,
    ListEntityCauses,
    ListStateChanges,
    LogbookRow,
    MeterRow,
    Reading,
)
from handrail_engine.util.json import Json
from handrail_engine.util.masking import MASK
from handrail_engine.util.names import matches
from handrail_engine.util.passwords import TEXT_DOMAINS, hide_password, is_password
from handrail_engine.util.times import brief, epoch, iso

_HOUR = 3600
_MOST_ENTITIES = 20
_RELOAD_SECONDS = 2
_FLOWS = {
    "grid": {"stat_energy_from": "grid import", "stat_energy_to": "grid export"},
    "battery": {"stat_energy_from": "battery out", "stat_energy_to": "battery in"},
}


class _Past(NamedTuple):
    """An entity's state now, and what is known of a period."""

    state: Json
    rows: list[Json]
    # From the hourly statistics, for the time before the recorder's window.
    older: list[Point]
    recent: list[Point]


def _past(
    ha: HA, entity_id: str, since: str, until: float, attr: str, *, attributes: bool = False
) -> _Past:
    state, rows = _recorded(ha, entity_id, since, until, attributes=attributes or bool(attr))
    if attr:
        _require_attribute(state, rows, attr)
    recent = _changes_of_value(rows, attr)
    begins = recent[0].time if recent else min(until, time.time())
    if attr or begins < epoch(since) + _HOUR:
        return _Past(state, rows, [], recent)
    return _Past(state, rows, _statistics(ha, entity_id, since, begins), recent)


def _require_attribute(state: Json, rows: list[Json], attr: str) -> None:
    if attr not in state["attributes"] and not any(attr in row.get("a", ()) for row in rows):
        known = ", ".join(state["attributes"]) or "none"
        raise NotFoundError(f"{state['entity_id']} has no attribute {attr!r}", f"It has: {known}.")


def _recorded(
    ha: HA, entity_id: str, since: str, until: float, *, attributes: bool
) -> tuple[Json, list[Json]]:
    """An entity's state, and the recorder's rows up to and including it."""
    reading = ha.states(ids=[entity_id])
    period = {"start_time": since}
    if until < math.inf:
        period["end_time"] = iso(until)
    rows = ha.call(
        "history/history_during_period",
        entity_ids=[entity_id],
        significant_changes_only=not attributes,
        minimal_response=not attributes,
        no_attributes=not attributes,
        **period,
    ).get(entity_id, [])
    state = reading.result().get(entity_id) or {"entity_id": entity_id, "attributes": {}}
    if is_password(state):
        rows = [row | {"s": MASK} for row in rows]
    # The recorder writes a few seconds late.
    changed = state.get("last_updated" if attributes else "last_changed")
    if changed is not None and changed < until:
        moment = max(changed, epoch(since))
        rows = [row for row in rows if row["lu"] < moment]
        rows.append({"lu": moment, "s": state["state"], "a": state["attributes"]})
    return state, rows


def _changes_of_value(rows: list[Json], attr: str) -> list[Point]:
    """A point for each row whose state, or attribute, differs from the one before."""
    points: list[Point] = []
    for row in rows:
        value = row.get("a", {}).get(attr) if attr else row["s"]
        current = point(row["lu"], value)
        if not points or points[-1].value != current.value:
            points.append(current)
    return points


def _statistics(ha: HA, entity_id: str, since: str, until: float) -> list[Point]:
    rows = ha.call(
        "recorder/statistics_during_period",
        statistic_ids=[entity_id],
        start_time=since,
        end_time=iso(until),
        period="hour",
        types=["mean", "min", "max", "state"],
    ).get(entity_id, [])
    points = []
    for row in rows:
        value = row.get("state")
        if row.get("mean") is not None:
            value = round(row["mean"], 3)
        if value is not None:
            low = value if row.get("min") is None else row["min"]
            high = value if row.get("max") is None else row["max"]
            points.append(Point(row["start"] / 1000, value, low, high))
    return points


@GetEntityHistory.handler
def values(home: Home, request: GetEntityHistory) -> Items[EntityHistory]:
    """Newest first. Numbers come in intervals of `resample` seconds, or in about so many `rows`."""
    if len(request.targets) > _MOST_ENTITIES:
        raise LimitError(f"A history takes {_MOST_ENTITIES} entities at most")
    entity_ids = dict.fromkeys(find_entity(home.ha, target) for target in request.targets)
    return {"items": [_history(home.ha, entity_id, request) for entity_id in entity_ids]}


def _history(ha: HA, entity_id: str, request: GetEntityHistory) -> EntityHistory:
    until = epoch(request.until) if request.until else math.inf
    domain = domain_of(entity_id)
    telling = attribute_history.TELLING.get(domain, ())
    if domain == "light" and request.attr in telling:
        # It is not recorded, so by itself it would seem never to have had a value.
        fields: Json = request.params | {"attr": "", "beside": [request.attr]}
        request = GetEntityHistory(**fields)
    names = request.beside
    if not (names or request.attr or request.resample):
        names = telling
    past = _past(ha, entity_id, request.since, until, request.attr, attributes=bool(names))
    for name in request.beside:
        _require_attribute(past.state, past.rows, name)
    end = min(until, time.time())
    if not names:
        points = past.older + past.recent
        result = _summary(past, request, end, *_readings(points, request.resample, request.rows))
    else:
        passive = () if request.beside else attribute_history.MEASURED
        readings = attribute_history.readings(past.rows, names, passive)
        if domain == "light":
            readings += attribute_history.asked_of_light(ha, entity_id, request.since, end)
            readings.sort(key=lambda reading: reading["time"])
        result = _summary(past._replace(older=[]), request, end, readings, 0)
        result["ranges"] = attribute_history.ranges(past.rows, passive)
        if domain == "light":
            result["notes"].append(attribute_history.LIGHT_NOTE)
    return result


def _summary(
    past: _Past, request: GetEntityHistory, end: float, readings: list[Reading], interval: float
) -> EntityHistory:
    state, _, older, recent = past
    points = older + recent
    latest = None
    latest_at = None
    if points:
        latest = points[-1].value
        latest_at = iso(points[-1].time)
    statistics_until = None
    if older:
        statistics_until = iso(recent[0].time if recent else end)
    unit = None
    if not request.attr:
        unit = state["attributes"].get("unit_of_measurement")
    notes = []
    if points and not request.attr and points[0].time > epoch(request.since) + _HOUR:
        notes.append(f"Nothing is recorded of this period before {brief(iso(points[0].time))}.")
    return {
        "id": state["entity_id"],
        "name": name_of(state),
        "unit": unit,
        "latest": latest,
        "latest_at": latest_at,
        **history.extremes(points),
        "points": len(points),
        "resample": interval or None,
        "statistics_until": statistics_until,
        "ranges": {},
        "notes": notes,
        "items": [{"id": reading["time"], **reading} for reading in readings[::-1]],
    }


def _readings(points: list[Point], interval: float, rows: int) -> tuple[list[Reading], float]:
    """The points as readings, and the seconds that each covers; 0 if they are not summed up."""
    if interval:
        return list(history.resample(points, interval)), interval
    if 0 < rows < len(points) and any(sample.is_number for sample in points):
        origin = points[0].time
        interval = (points[-1].time - origin) * 1.0001 / rows or 1
        return list(history.resample(points, interval, origin)), interval
    readings = []
    for sample in points:
        reading: Reading = {"time": iso(sample.time), "value": sample.value}
        if sample.low != sample.high:
            reading["min"] = sample.low
            reading["max"] = sample.high
        readings.append(reading)
    return readings, 0


@FindAnomalies.handler
def anomalies(home: Home, request: FindAnomalies) -> Anomalies:
    """Jumps and dips of a total; then gaps, stuck values and spikes. Each newest first."""
    entity_id = find_entity(home.ha, request.target)
    state, _, older, recent = _past(home.ha, entity_id, request.since, math.inf, request.attr)
    measures = state["entity_id"].startswith("sensor.") and not request.attr
    # Hourly means are judged apart: beside live readings, each would look stuck.
    found = history.anomalies(recent, time.time(), measures=measures)
    found += history.anomalies(older, 0, measures=False)
    if measures:
        found = _of_total(home.ha, state, request.since, recent, found)
    items: list[AnomalyRow] = [{"id": state["entity_id"], **anomaly} for anomaly in found]
    return {"items": items, "points": len(older) + len(recent)}


def _of_total(
    ha: HA, state: Json, since: str, recent: list[Point], found: list[Anomaly]
) -> list[Anomaly]:
    """A sensor's anomalies with the jumps of its sum first. A meter's reset is no spike."""
    entity_id = state["entity_id"]
    rows = totals.ask_sums(ha, entity_id, since).result().get(entity_id, [])
    unit = state["attributes"].get("unit_of_measurement") or ""
    spoilers = totals.jumps(rows, unit)
    if state["attributes"].get("state_class") == "total_increasing":
        spoilers += totals.dips(recent)
        found = [anomaly for anomaly in found if not _is_part_of_count(anomaly, recent)]
    return [*sorted(spoilers, key=lambda anomaly: anomaly["time"], reverse=True), *found]


def _is_part_of_count(anomaly: Anomaly, recent: list[Point]) -> bool:
    """Whether a spike is only where a meter fell, or its last reading before a reset."""
    if anomaly["kind"] != "spike":
        return False
    numbers = [reading for reading in recent if reading.is_number]
    for before, reading, after in zip(numbers, numbers[1:], [*numbers[2:], None], strict=False):
        if iso(reading.time) == anomaly["time"]:
            return bool(reading.value < before.value or (after and after.value < before.value))
    return False


def _cause(event: Json, authors: Authors) -> str | None:
    user = authors.name(event.get("context_user_id"), event.get("entity_id"), event["when"])
    origin = event.get("context_entity_id")
    source = event.get("context_source")
    if origin and origin != event.get("entity_id"):
        what = f"{origin} ({source})" if source else origin
    elif "context_service" in event:
        what = f"{event['context_domain']}.{event['context_service']}"
    else:
        what = event.get("source")
    return ", ".join(filter(None, [user, what])) or None


def _events(ha: HA, authors: Authors, since: str, **only: Any) -> list[LogbookRow]:
    logbook = ha.send("logbook/get_events", start_time=since, **only)
    texts = ha.states(domains=TEXT_DOMAINS)
    password_ids = frozenset(key for key, state in texts.result().items() if is_password(state))
    rows: list[LogbookRow] = []
    for logged in reversed(logbook.result()):
        event = hide_password(logged, password_ids)
        rows.append(
            {
                "id": event.get("entity_id") or event.get("domain"),
                "time": iso(event["when"]),
                "change": event.get("state") or event.get("message"),
                "by": _cause(event, authors),
                "user_id": event.get("context_user_id"),
                "source": event.get("context_entity_id"),
            }
        )
    return rows


def _without_reloads(rows: list[LogbookRow]) -> list[LogbookRow]:
    """One row in place of the two that a reload leaves: `unavailable`, and then the state."""
    kept = []
    later_rows: dict[str | None, LogbookRow] = {}
    for row in rows:
        later = later_rows.get(row["id"])
        later_rows[row["id"]] = row
        is_runnable = domain_of(row["id"] or "") in ("automation", "script")
        if later and is_runnable and row["change"] == "unavailable":
            gap = epoch(later["time"]) - epoch(row["time"])
            if gap < _RELOAD_SECONDS and later["change"] in ("on", "off"):
                later["by"] = later["by"] or "a reload"
                continue
        kept.append(row)
    return kept


@ListStateChanges.handler
def changes(home: Home, request: ListStateChanges) -> Items[LogbookRow]:
    """The logbook, newest first."""
    rows = _without_reloads(_events(home.ha, Authors(home), request.since))
    return {"items": [row for row in rows if matches(request.pattern, row["id"], row["by"])]}


@ListEntityCauses.handler
def who(home: Home, request: ListEntityCauses) -> Items[LogbookRow]:
    """Who or what changed an entity, newest first."""
    ha = home.ha
    entity_id = find_entity(ha, request.target)
    authors = Authors(home)
    items = _events(ha, authors, request.since, entity_ids=[entity_id])
    for item in items:
        item["by"] = item["by"] or "its device or integration"
    state = ha.states(ids=[entity_id]).result().get(entity_id)
    newest = epoch(items[0]["time"]) + 0.002 if items else epoch(request.since)
    if state and state["last_changed"] > newest:
        # The logbook leaves out measurements, and lags by some seconds.
        # A state's context is that of its last update, which may have been of an attribute.
        is_last_update = state["last_updated"] == state["last_changed"]
        user_id = state["context"].get("user_id") if is_last_update else None
        author = authors.name(user_id, entity_id, state["last_changed"])
        latest: LogbookRow = {
            "id": entity_id,
            "time": iso(state["last_changed"]),
            "change": state["state"],
            "by": author or "not recorded",
            "user_id": user_id,
            "source": None,
        }
        items.insert(0, latest)
    if domain_of(entity_id) in set_points.SETTINGS:
        items += _set_point_causes(ha, authors, entity_id, request.since)
        items.sort(key=lambda item: item["time"], reverse=True)
    return {"items": items}


def _set_point_causes(ha: HA, authors: Authors, entity_id: str, since: str) -> Iterator[LogbookRow]:
    state, rows = _recorded(ha, entity_id, since, math.inf, attributes=True)
    for change in set_points.changes(ha, state, rows):
        event = change.call | {"entity_id": entity_id, "when": change.time}
        yield {
            "id": entity_id,
            "time": iso(change.time),
            "change": change.words,
            "by": _cause(event, authors) or "no call is recorded; perhaps on the device",
            "user_id": change.call.get("context_user_id"),
            "source": change.call.get("context_entity_id"),
        }


class _Meter(NamedTuple):
    statistic_id: str
    role: str
    name: str | None = None


def _meters(prefs: Json) -> Iterator[_Meter]:
    for source in prefs["energy_sources"]:
        kind = source["type"]
        flows = _FLOWS.get(kind) or dict.fromkeys(_FLOWS["grid"], kind)
        # Older Cores list a grid's meters apart.
        for part in (source, *source.get("flow_from", ()), *source.get("flow_to", ())):
            for key, role in flows.items():
                if part.get(key):
                    yield _Meter(part[key], role)
    for device in prefs.get("device_consumption", ()):
        yield _Meter(device["stat_consumption"], "device", device.get("name"))
    for device in prefs.get("device_consumption_water", ()):
        yield _Meter(device["stat_consumption"], "water device", device.get("name"))


def _totals(ha: HA, ids: list[str], since: str) -> dict[str, float]:
    """Whole hours as the dashboard counts them, then the minutes that no hour covers yet."""

    def ask(period: str, start: str) -> Reply:
        return ha.send(
            "recorder/statistics_during_period",
            statistic_ids=ids,
            start_time=start,
            period=period,
            types=["change"],
        )

    hours = ask("hour", since)
    minutes = ask("5minute", iso(max(epoch(since), time.time() - 2 * _HOUR)))
    totals = {}
    for name in ids:
        rows = list(hours.result().get(name, []))
        covered_until = rows[-1]["end"] if rows else 0
        rows += [row for row in minutes.result().get(name, []) if row["start"] >= covered_until]
        if rows:
            totals[name] = _total_change(rows)
    return totals


def _total_change(rows: list[Json]) -> float:
    return sum(row.get("change") or 0 for row in rows)


@GetEnergy.handler
def energy(home: Home, request: GetEnergy) -> Items[MeterRow]:
    """Each meter of the energy settings, with its change over the period."""
    ha = home.ha
    prefs = ha.send("energy/get_prefs").result_or(None, "not_found", "unknown_command")
    meters: list[_Meter] = []
    if prefs:
        meters = list(_meters(prefs))
    if not meters:
        return {"items": []}
    ids = [meter.statistic_id for meter in meters]
    totals = _totals(ha, ids, request.since)
    listed = ha.call("recorder/get_statistics_metadata", statistic_ids=ids)
    metadata = {about["statistic_id"]: about for about in listed}
    items = []
    for meter in meters:
        about = metadata.get(meter.statistic_id, {})
        row: MeterRow = {
            "id": meter.statistic_id,
            "role": meter.role,
            "name": meter.name or about.get("name"),
            "change": None,
            "unit": about.get("display_unit_of_measurement"),
            "note": None,
        }
        if meter.statistic_id in totals:
            row["change"] = round(totals[meter.statistic_id], 3)
        else:
            row["note"] = "no statistics in this period"
        items.append(row)
    return {"items": items}
