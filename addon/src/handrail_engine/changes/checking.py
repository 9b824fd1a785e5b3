"""Stage 3: judge HA's check of the written files, before anything is reloaded."""

import re

from handrail_engine.errors import RejectedError
from handrail_engine.tree import HELPERS, Entry
from handrail_engine.tree.entries import integration, ref
from handrail_engine.util.prose import some

from .draft import Draft
from .faults import Fault, distinct, new_faults
from .file_plan import FilePlan
from .validation import schema_faults

_NAMED = re.compile(r"(Automation|Script) with (?:alias|ID|object id) '(.*?)' (?:could|failed|has)")
_INVALID = re.compile(r"Invalid config for '(\w+)'")


def judge(draft: Draft, plan: FilePlan, baseline: list[Fault], faults: list[Fault]) -> None:
    """Raise unless a reload is safe. `baseline` is HA's check of the files as they were."""
    if blocking := [fault for fault in faults if fault.blocks_loading]:
        raise _rejection(blocking)
    spared = [fault for fault in faults if _is_of_idle(draft, plan, fault)]
    _judge_new_faults(draft, baseline, [fault for fault in faults if fault not in spared])
    for fault in distinct(faults):
        _judge_older_fault(draft, plan, fault)


def _is_of_idle(draft: Draft, plan: FilePlan, fault: Fault) -> bool:
    """Whether a sweep only rewords the fault of an entry that was broken before."""
    if not draft.spares_idle:
        return False
    victims = _victims(draft, plan, fault)
    return bool(victims) and all(ref(entry) in draft.excused for entry in victims)


def _judge_new_faults(draft: Draft, baseline: list[Fault], faults: list[Fault]) -> None:
    fresh = new_faults(faults, [fault.key for fault in baseline] + draft.known_faults)
    if any(fault.blocks_loading for fault in baseline):
        # HA stopped at the broken file, so the baseline says nothing about the other faults.
        for fault in distinct(fresh):
            draft.warn("config_fault", fault.message)
    elif fresh:
        raise _rejection(fresh)


def _judge_older_fault(draft: Draft, plan: FilePlan, fault: Fault) -> None:
    """Raise if a fault that is already on disk would make the reload stop something."""
    match = _INVALID.match(fault.message)
    if match and match[1] in HELPERS and match[1] in plan.reloads:
        raise _rejection([fault], f"All of {match[1]} fails over an older fault: ")
    running = plan.running
    victims = [entry for entry in _victims(draft, plan, fault) if ref(entry) not in draft.excused]
    lost = [entry.id for entry in victims if running and running.runs(entry)]
    if lost:
        lead = f"The reload would drop {some(lost)}, running now, over an older fault: "
        raise _rejection([fault], lead)


def _rejection(faults: list[Fault], lead: str = "Home Assistant's check failed: ") -> RejectedError:
    error = RejectedError(lead + "\n".join(fault.message for fault in distinct(faults)[:5]))
    if place := faults[0].place:
        error.fields.update(file=place[0], line=place[1])
    return error


def _victims(draft: Draft, plan: FilePlan, fault: Fault) -> list[Entry]:
    """The entries of the reloaded domains that HA will not run because of a fault."""
    entries = [entry for entry in plan.impact.new.values() if integration(entry) in plan.reloads]
    if named := _NAMED.match(fault.message):
        alike = _named(entries, kind=named[1].lower(), name=named[2])
        if len(alike) > 1:  # an alias is not unique
            return _invalid(draft, alike)
        return alike
    if "lueprint" in fault.message[:50]:
        return _invalid(draft, list(filter(_uses_blueprint, entries)))
    if place := fault.place:
        file, line = place
        return [entry for entry in entries if entry.file == file and _is_hit(entry, fault, line)]
    return []


def _named(entries: list[Entry], kind: str, name: str) -> list[Entry]:
    return [entry for entry in entries if entry.kind == kind and name in (entry.name, entry.key)]


def _uses_blueprint(entry: Entry) -> bool:
    return isinstance(entry.value, dict) and "use_blueprint" in entry.value


def _invalid(draft: Draft, entries: list[Entry]) -> list[Entry]:
    return [entry for entry, _ in schema_faults(draft.home.ha.unmasked(), entries)]


def _is_hit(entry: Entry, fault: Fault, line: int) -> bool:
    """Whether a fault on a line of an entry's file keeps that entry from running."""
    if entry.kind == "template" and "for 'template'" in fault.message:
        return _in_block(entry, line)
    return f"'{integration(entry)}'" in fault.message or "package definition" in fault.message


def _in_block(entry: Entry, line: int) -> bool:
    block = (entry.block_slot or entry.slot).included()
    return block.line <= line <= block.doc.line(block.node.last_leaf())
