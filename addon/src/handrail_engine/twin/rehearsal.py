"""Boot one config on two versions of Core, and list what differs."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from handrail_engine.changes.faults import Fault, FaultSource
from handrail_engine.diagnosis.causes import plain_error
from handrail_engine.protocol.twin import Difference, Origin, Rehearsal, RehearsalCopy
from handrail_engine.util.json import Json, encode
from handrail_engine.util.prose import some
from handrail_twin.messages import Job, JobResult, Move, Play

from .explaining import Runnables, not_loaded, ref_of
from .launching import Twin, TwinError
from .matching import call_text

NOT_COVERED = (
    "Device integrations and custom integrations are not covered: the twin does not load them."
)
# Noon on a Wednesday. Each automation is then run once, and has so long before the next.
_START = 1_799_841_600
_SETTLE_SECONDS = 5
_TURN_SECONDS = 2
_DEPRECATION = re.compile(r"(?i)deprecat|will (?:be removed|stop working|break)|no longer")
# What differs between any two runs: fractions of a second, and the ids of contexts.
_NOISE = re.compile(r"(?<=:\d\d)\.\d+|(?<=\d)\.\d{5,}|\b[0-9A-HJKMNP-TV-Z]{26}\b")
_ENTITY_ID = re.compile(r"\b[a-z_]+\.[a-z0-9_]+\b")


class _Boot:
    """The config on one version."""

    def __init__(self, result: JobResult) -> None:
        self.version = result["version"]
        (self.play,) = result["plays"]
        if self.play["failure"]:
            raise TwinError(f"On Home Assistant {self.version}: {self.play['failure']}")
        self.log = [*result["log"], *self.play["log"]]
        self.rejected = not_loaded(self.play)
        states = self.play["looks"][0]["states"]
        self.entities = {key: state for key, state in states.items() if state["is_computed"]}

    @cached_property
    def deeds(self) -> dict[str, list[str]]:
        """What each automation did when it was run by hand."""
        calls = defaultdict(list)
        for call in self.play["calls"]:
            calls[call["context"]].append(call_text(call["action"], call["data"], whole=True))
        deeds = {}
        for run in self.play["runs"]:
            if run["domain"] == "automation" and run["trigger"] is None:
                done = [_NOISE.sub("", text) for text in calls[run["context"]]]
                deeds[ref_of(run)] = [*done, "an error"] if run["error"] else done
        return deeds

    def error_of(self, ref: str) -> str:
        errors = [run["error"] for run in self.play["runs"] if ref_of(run) == ref and run["error"]]
        return f" ({plain_error(errors[0])})" if errors else ""


def rehearse(old: Twin, new: Twin, source: RehearsalCopy) -> Rehearsal:
    """What the config would lose or do otherwise on the new version, and is warned of there."""
    moves = [
        Move(kind="look", time=_START + _SETTLE_SECONDS),
        Move(kind="run_each", seconds=_TURN_SECONDS),
    ]
    play = Play(start=_START, given=source["states"], moves=moves)
    job = Job(home=source["copy"]["home"], plays=[play])
    with ThreadPoolExecutor() as pool:
        before, after = map(_Boot, pool.map(Twin.run, (old, new), (job, job)))
    comparison = _Comparison(source, before, after)
    items = [*comparison.runnables(), *comparison.entities()]
    listed = {item["id"] for item in items}
    items += [item for item in comparison.users_of_lost() if item["id"] not in listed]
    items += comparison.deprecations()
    items.sort(key=lambda item: ("lost", "different", "deprecated").index(item["change"]))
    return {
        "from": before.version,
        "to": after.version,
        "entities": len(before.entities),
        "automations": len(before.deeds),
        "items": items,
        "not_covered": NOT_COVERED,
        "skipped": source["copy"]["skipped"],
    }


class _Comparison:
    def __init__(self, source: RehearsalCopy, before: _Boot, after: _Boot) -> None:
        self._origins = source["origins"] | source["copy"]["origins"]
        self._runnables = Runnables(source["copy"])
        self._legacy = source["legacy"]
        self._before = before
        self._after = after

    def _item(self, change: str, name: str, message: str, origin: Origin | None) -> Difference:
        item = Difference(id=name, change=change, message=message, file=None, line=None)
        if origin:
            item["file"] = origin["file"]
            item["line"] = origin["line"]
        return item

    def _of(self, change: str, ref: str, message: str) -> Difference:
        origin = self._origins.get(ref)
        name = ref
        if origin and ref.startswith("automation.") and origin["name"]:
            name = f"automation {origin['name']}"
        return self._item(change, name, message, origin)

    def runnables(self) -> Iterator[Difference]:
        for ref, reason in self._after.rejected.items():
            if ref not in self._before.rejected:
                yield self._of("lost", ref, f"it no longer loads: {reason}")
        for ref, was in self._before.deeds.items():
            now = self._after.deeds.get(ref, was)
            if now != was and not self._runnables.may_do(ref, "random"):
                old, new = _first_difference(was, now)
                message = f"run by hand, it gave {old}; now {new}{self._after.error_of(ref)}"
                yield self._of("different", ref, message)

    def entities(self) -> Iterator[Difference]:
        for entity_id, was in self._before.entities.items():
            if entity_id.startswith(("automation.", "script.", "sun.", "sensor.sun_")):
                continue
            now = self._after.entities.get(entity_id)
            if now is None:
                yield self._of("lost", entity_id, f"it no longer exists{self._remedy(entity_id)}")
            elif _NOISE.sub("", now["state"]) != _NOISE.sub("", was["state"]):
                yield self._of("different", entity_id, f"it was {was['state']}; now {now['state']}")

    def _remedy(self, entity_id: str) -> str:
        if entity_id in self._legacy:
            return "; `handrail config modernize` converts its legacy template"
        return ""

    def users_of_lost(self) -> Iterator[Difference]:
        """A run by hand passes over triggers and conditions, which may need a lost entity."""
        used = defaultdict(list)
        for entity_id in sorted(self._before.entities.keys() - self._after.entities.keys()):
            for ref in self._runnables.using(entity_id):
                used[ref].append(entity_id)
        for ref, entity_ids in used.items():
            yield self._of("different", ref, f"it uses {some(entity_ids)}, which is lost")

    def deprecations(self) -> Iterator[Difference]:
        known = {_issue_key(issue) for issue in self._before.play["issues"]}
        for issue in self._after.play["issues"]:
            if _issue_key(issue) not in known and not str(issue["key"]).startswith("validation_"):
                yield self._deprecation(issue["domain"], _issue_text(issue), issue["placeholders"])
        said = {line["message"] for line in self._before.log}
        for line in self._after.log:
            if line["message"] not in said and _DEPRECATION.search(line["message"]):
                said.add(line["message"])
                name = line["logger"].removeprefix("homeassistant.").removeprefix("components.")
                yield self._deprecation(name, line["message"], {})

    def _deprecation(self, name: str, message: str, details: Json) -> Difference:
        """It stands where Core says, or else where the first entity that it names does."""
        origin = None
        if place := Fault(FaultSource.LOG, message).place:
            origin = Origin(name=name, file=place[0], line=place[1])
        for entity_id in _ENTITY_ID.findall(f"{message} {encode(details)}"):
            origin = origin or self._origins.get(entity_id)
        if domain := details.get("platform_domain"):
            message += f", under `{domain}:`"
            origin = origin or self._first_lost(domain)
        return self._item("deprecated", name, " ".join(message.split()), origin)

    def _first_lost(self, domain: str) -> Origin | None:
        for entity_id in self._before.entities:
            if entity_id.startswith(f"{domain}.") and entity_id not in self._after.entities:
                return self._origins.get(entity_id)
        return None


def _first_difference(was: list[str], now: list[str]) -> tuple[str, str]:
    ended = "no further action"
    pairs = zip([*was, ended], [*now, ended], strict=False)
    return next((old[:200], new[:200]) for old, new in pairs if old != new)


def _issue_key(issue: Json) -> str:
    return json.dumps([issue["domain"], issue["key"], issue["placeholders"]], sort_keys=True)


def _issue_text(issue: Json) -> str:
    text = issue["title"] or str(issue["key"]).replace("_", " ")
    for name, value in issue["placeholders"].items():
        text = text.replace(f"{{{name}}}", str(value))
    return f"{text}; it stops working in {issue['breaks_in']}" if issue["breaks_in"] else text
