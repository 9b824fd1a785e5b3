"""Helpers with a config entry, categories, an entity's looks, repairs and statistics."""

import contextlib
from datetime import UTC, datetime, timedelta
from functools import partial

from tests.managing.scenario import Scenario
from tests.support import until

METER = "own:meter"


@contextlib.contextmanager
def a_repair(rig, name="plain"):
    complain = partial(rig.rest, "POST", "/api/services/mendable/complain")
    complain({"name": name})
    yield
    complain({"name": name, "over": True})


def repairs(rig):
    issues = rig.ws("repairs/list_issues")["issues"]
    return {each["issue_id"]: each["ignored"] for each in issues if each["domain"] == "mendable"}


def hourly_sums(rig):
    since = (datetime.now(UTC) - timedelta(days=5)).isoformat()
    rows = rig.ws(
        "recorder/statistics_during_period",
        statistic_ids=[METER],
        start_time=since,
        period="hour",
        types=["sum"],
    )
    return [round(row["sum"], 4) for row in rows.get(METER, ())]


@contextlib.contextmanager
def a_jump(rig):
    """80 hours of 0.7 kWh, with 9000 more in the one that it yields."""
    first = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=82)
    stats = []
    for hour in range(80):
        total = 0.7 * hour + (9000 if hour >= 40 else 0)
        start = (first + timedelta(hours=hour)).isoformat()
        stats.append({"start": start, "sum": total, "state": total})
    metadata = {"statistic_id": METER, "source": "own", "name": "Meter", "has_sum": True}
    metadata |= {"mean_type": 0, "unit_class": "energy", "unit_of_measurement": "kWh"}
    rig.ws("recorder/import_statistics", metadata=metadata, stats=stats)
    until(lambda: len(hourly_sums(rig)) == 80, "the statistics are in")
    yield {"hour": stats[40]["start"]}
    rig.ws("recorder/clear_statistics", statistic_ids=[METER])


def categories(rig):
    return [
        (row["name"], row["icon"])
        for scope in ("automation", "script")
        for row in rig.ws("config/category_registry/list", scope=scope)
    ]


def aliases(rig):
    return rig.ws("config/entity_registry/get", entity_id="light.hall")["aliases"]


_CATEGORY = "category create Lights --icon mdi:lamp"
_IGNORE = "issues ignore mendable/plain"

SCENARIOS = [
    Scenario("helper create group name=Lamps entities=light.hall,light.bed_light"),
    Scenario("helper set Cold upper 3"),
    Scenario(_CATEGORY, read=categories),
    Scenario("category set lights --name Lamps --clear icon", given=[_CATEGORY], read=categories),
    Scenario("category delete Lights", given=[_CATEGORY], read=categories),
    Scenario("ent set light.hall --icon mdi:lamp --alias Big --hide --name Big", read=aliases),
    Scenario("ent set sensor.temperature_gap --unhide"),
    Scenario("ent set 'automation.*,script.*' --category All", read=categories),
    Scenario(_IGNORE, around=a_repair, read=repairs),
    Scenario("issues unignore plain", given=[_IGNORE], around=a_repair, read=repairs),
    Scenario("issues fix plain", undoable=False, around=a_repair, read=repairs),
    Scenario(f"recorder fix {METER}", around=a_jump, read=hourly_sums),
]
