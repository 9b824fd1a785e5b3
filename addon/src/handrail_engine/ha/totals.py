"""What goes wrong with a running total: jumps in its statistics, and dips in its states."""

from itertools import pairwise

from handrail_engine.protocol.history import Anomaly
from handrail_engine.util.json import Json
from handrail_engine.util.times import iso

from .api import HA, Reply
from .history import Point

STATE_CLASSES = ("total", "total_increasing")
_HOUR_MS = 3_600_000
_FEWEST_HOURS = 6
_JUMP_FACTOR = 20
# For a unit without a limit below: a mostly idle meter has honest hours far above its usual one.
_BLIND_FACTOR = 500
# More than a home uses in an hour.
_IMPLAUSIBLE = {"Wh": 50_000, "kWh": 50, "MWh": 0.05, "m³": 20, "L": 5000, "gal": 1500, "ft³": 700}
# HA takes a fall below this share for a new meter.
_RESET_SHARE = 0.9


def ask_sums(ha: HA, statistic_id: str, since: str) -> Reply:
    """Start reading the hourly rows that `jumps` takes."""
    return ha.send(
        "recorder/statistics_during_period",
        statistic_ids=[statistic_id],
        start_time=since,
        period="hour",
        types=["sum", "state"],
    )


def jumps(rows: list[Json], unit: str) -> list[Anomaly]:
    """The hours in which the sum moved by far more than it usually does, oldest first."""
    pairs = list(pairwise(row for row in rows if row.get("sum") is not None))
    rates = sorted(filter(None, (abs(_rate(before, row)) for before, row in pairs)))
    if len(rates) < _FEWEST_HOURS:
        return []
    usual = rates[len(rates) * 3 // 4]
    oddities: list[Anomaly] = []
    for before, row in pairs:
        rate = abs(_rate(before, row))
        is_huge = rate >= _IMPLAUSIBLE.get(unit, _BLIND_FACTOR * usual)
        if rate < _JUMP_FACTOR * usual or not (is_huge or is_counted_again(before, row)):
            continue
        change = round(row["sum"] - before["sum"], 3)
        amount = f"{change:+.10g} {unit}".strip()
        detail = f"{amount} in one hour, where {usual:.3g} is usual"
        if is_counted_again(before, row):
            detail += "; the reading itself did not move so, as after a dip to 0"
        start = row["start"] / 1000
        until = iso(start + 3600)
        oddities.append(
            {"kind": "jump", "time": iso(start), "until": until, "value": change, "detail": detail}
        )
    return oddities


def _rate(before: Json, row: Json) -> float:
    """The change for each hour: after a gap, a meter catches up."""
    return float((row["sum"] - before["sum"]) * _HOUR_MS / (row["start"] - before["start"]))


def is_counted_again(before: Json, row: Json) -> bool:
    """Whether the sum rose by a whole reading that did not reset."""
    if not before.get("state") or row.get("state") is None:
        return False
    moved = row["state"] - before["state"]
    return bool(
        moved >= 0 and row["sum"] - before["sum"] - moved >= _RESET_SHARE * before["state"] > 0
    )


def _numbers(points: list[Point]) -> list[Point]:
    return [reading for reading in points if reading.is_number]


def dips(points: list[Point]) -> list[Anomaly]:
    """The falls from which a total came straight back, which a reset does not."""
    numbers = _numbers(points)
    oddities: list[Anomaly] = []
    for index in range(1, len(numbers) - 1):
        before, low, after = numbers[index - 1 : index + 2]
        # A meter that counts one step and then resets looks the same.
        has_counted = index == 1 or numbers[index - 2].value > low.value
        if (
            has_counted
            and 0 <= low.value < _RESET_SHARE * before.value <= _RESET_SHARE * after.value
        ):
            detail = f"fell from {before.value:g} to {low.value:g} and came back to {after.value:g}"
            oddities.append(
                {
                    "kind": "dip",
                    "time": iso(low.time),
                    "until": iso(after.time),
                    "value": low.value,
                    "detail": detail,
                }
            )
    return oddities


def count_falls(points: list[Point]) -> int:
    """How often a total fell by enough to count as a reset, but not to near 0."""
    count = 0
    for before, after in pairwise(_numbers(points)):
        if before.value * (1 - _RESET_SHARE) < after.value < before.value * _RESET_SHARE:
            count += 1
    return count


def last_reset(points: list[Point]) -> Point | None:
    """The newest fall to 0 of a value that otherwise only rose."""
    falls = [after for before, after in pairwise(_numbers(points)) if after.value < before.value]
    if falls and not any(reading.value for reading in falls):
        return falls[-1]
    return None
