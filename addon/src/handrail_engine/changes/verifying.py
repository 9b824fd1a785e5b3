"""Stage 5: prove that HA runs what was written, and that the neighbours survived."""

import json
import time
from typing import Any

from handrail_engine.errors import RejectedError
from handrail_engine.ha.api import HA
from handrail_engine.home.running import Running
from handrail_engine.protocol.reports import WrittenEntry
from handrail_engine.tree import Entry, Tag
from handrail_engine.tree.entries import KIND_OF_DOMAIN, integration, ref
from handrail_engine.util.json import Json, encode
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import NEW_SPELLINGS
from handrail_engine.util.templates import is_template

from .draft import Draft
from .faults import Logged
from .file_plan import FilePlan
from .validation import as_run

# HA does not wait for template entities to be set up before the reload returns.
SETTLE_SECONDS = 5
# The settings that a helper shows in its attributes.
_HELPER_ATTRIBUTES = ("min", "max", "options", "has_date", "has_time")


def settle(draft: Draft, plan: FilePlan) -> Running:
    """Read HA until every entity that should be there is, or the time is up."""
    deadline = time.monotonic() + SETTLE_SECONDS
    pause = 0.05
    while True:
        states = draft.home.ha.states()
        rows = draft.home.registry_now()
        now = Running(states.result(), rows)
        late = any(entry.kind == "template" for entry in _missing(draft, plan, now))
        if not late or time.monotonic() > deadline:
            return now
        time.sleep(pause)
        pause *= 2


def verify(draft: Draft, plan: FilePlan, now: Running, logged: list[Logged]) -> list[WrittenEntry]:
    """Raise if HA does not run the new tree; else return the written entries with their states."""
    impact = plan.impact
    if missing := _missing(draft, plan, now):
        names = some(entry.id for entry in missing)
        raise _failure(missing[0], f"does not run {names}", _why_missing(missing, now, logged))
    for entry in impact.removed:
        if integration(entry) in plan.reloads and entry.key and now.runs(entry):
            raise _failure(entry, f"still runs {entry.id}", [])
    for domain in plan.reloads:
        if domain not in KIND_OF_DOMAIN:
            _report_other(draft, plan, now, logged, domain)
    verified = []
    for entry in impact.written:
        if integration(entry) in plan.reloads:
            _verify_entry(draft, entry, now, logged)
            verified.append(_as_it_runs(entry, now))
    return verified


def _why_missing(missing: list[Entry], now: Running, logged: list[Logged]) -> list[str]:
    """What HA logged about these entries, or else every error that it logged."""
    names = []
    for entry in missing:
        names += [name for name in (entry.key, entry.name) if name]
        names += now.candidates(entry)
    return _about(logged, names) or [line.message for line in _errors(logged)]


def _errors(logged: list[Logged]) -> list[Logged]:
    return [line for line in logged if line.level != "WARNING"]


def _as_it_runs(entry: Entry, now: Running) -> WrittenEntry:
    return {
        "id": entry.id,
        "entity_id": now.entity_id(entry),
        "state": (now.state(entry) or {}).get("state"),
        "file": entry.file,
        "line": entry.line,
    }


def _report_other(
    draft: Draft, plan: FilePlan, now: Running, logged: list[Logged], domain: str
) -> None:
    """Warn of what the reload of a domain without entries has stopped, and of what it logged.

    Of such a domain it is not known what should run.
    """
    before = plan.running or now
    stopped = []
    for (_, platform, _), row in before.rows.items():
        entity_id = row["entity_id"]
        if platform == domain and before.is_live(entity_id) and not now.is_live(entity_id):
            stopped.append(entity_id)
    if stopped:
        message = f"No longer running after the reload of {domain}: {some(stopped)}."
        draft.warn("stopped_running", message)
    complaints = []
    for line in logged:
        is_own = f"{line.logger}.".startswith(f"homeassistant.components.{domain}.")
        # Triggers log under `homeassistant` as a hold ends, before their references have moved.
        if is_own and ".triggers." not in line.logger:
            complaints.append(f"HA logged: {line.message.splitlines()[0]}")
    draft.warn("logged", *complaints[:5])


def _missing(draft: Draft, plan: FilePlan, now: Running) -> list[Entry]:
    """The entries that should run and do not: those just written, and those that ran before."""
    written = {ref(entry) for entry in plan.impact.written}
    missing = []
    for key, entry in plan.impact.new.items():
        if integration(entry) not in plan.reloads or key in draft.excused:
            continue
        is_written = key in written and _can_be_found(entry)
        should_run = is_written or (plan.running and plan.running.runs(entry))
        if should_run and not now.runs(entry) and not now.disabled(entry):
            missing.append(entry)
    return missing


def _can_be_found(entry: Entry) -> bool:
    value = entry.value if isinstance(entry.value, dict) else {}
    name = value.get("alias", value.get("name"))
    has_fixed_name = isinstance(name, str) and not is_template(name)
    return bool(entry.key) or has_fixed_name or isinstance(value.get("default_entity_id"), str)


def _verify_entry(draft: Draft, entry: Entry, now: Running, logged: list[Logged]) -> None:
    entity_ids = [entity_id for entity_id in now.candidates(entry) if now.is_live(entity_id)]
    if not entity_ids:
        reason = _why_not_found(entry, now)
        draft.warn("not_verified", f"{entry.id} {reason}, so it could not be verified.")
        return
    ha = draft.home.ha.unmasked()
    if not any(_runs_as_written(ha, entry, now.states[entity_id]) for entity_id in entity_ids):
        raise _failure(entry, f"runs another version of {entry.id}", _about(logged, entity_ids))
    if entry.kind == "template":
        state = now.states[entity_ids[0]]["state"]
        errors = _about(_errors(logged), entity_ids)
        is_excused = draft.is_undo or draft.spares_idle
        if errors and state in ("unavailable", "unknown") and not is_excused:
            error = _failure(entry, f"cannot work out the state of {entry.id}", errors)
            error.fields["cause"] = "does_not_render"
            raise error
        draft.warn("template_logged", *_about(logged, entity_ids))
        if state == "unavailable":
            draft.warn("unavailable", f"{entity_ids[0]} is running, but its state is unavailable.")


def _why_not_found(entry: Entry, now: Running) -> str:
    if now.disabled(entry):
        return "is disabled in the entity registry"
    if _can_be_found(entry):
        return "is not running"
    return "has no id or fixed name to find it by"


def _runs_as_written(ha: HA, entry: Entry, state: Json) -> bool:
    if entry.kind in ("automation", "script"):
        config = ha.call(f"{entry.kind}/config", entity_id=state["entity_id"])["config"]
        return runs_config(ha, entry, config)
    return shows_settings(entry, state)


def shows_settings(entry: Entry, state: Json) -> bool:
    """Whether a scene's or a helper's state agrees with its entry, as far as a state tells."""
    value = entry.slot.value if isinstance(entry.slot.value, dict) else {}
    attributes = state["attributes"]
    if entry.kind == "scene" and isinstance(value.get("entities"), dict):
        return {str(name).lower() for name in value["entities"]} == set(attributes["entity_id"])
    if entry.kind == "helper":
        return _helper_shows(value, attributes)
    return True


def _helper_shows(settings: Json, attributes: Json) -> bool:
    for key in _HELPER_ATTRIBUTES:
        if key not in settings or key not in attributes or isinstance(settings[key], Tag | str):
            continue
        if _loosely(settings[key]) != _loosely(attributes[key]):
            return False
    return True


def runs_config(ha: HA, entry: Entry, config: Json) -> bool:
    """Whether an automation or script in the files is the config that HA reports."""
    wanted = as_run(ha, entry)
    if isinstance(wanted, dict) and "use_blueprint" in wanted:
        # Its inputs hold tags, so only its own keys compare.
        wanted = {key: item for key, item in wanted.items() if key != "use_blueprint"}
        config = {key: config.get(key) for key in wanted}
    return same_config(wanted, config)


def _loosely(value: Any) -> Any:
    return set(map(str, value)) if isinstance(value, list) else value


def same_config(wanted: Any, actual: Any) -> bool:
    """Equality with what HA reports, where a tag stands for any value."""
    if isinstance(wanted, Tag):
        return True
    if isinstance(wanted, dict) and isinstance(actual, dict):
        ours = _canonical(wanted)
        theirs = _canonical(actual)
        if ours.keys() != theirs.keys():
            return False
        return all(same_config(ours[key], theirs[key]) for key in ours)
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and all(map(same_config, wanted, actual))
    return bool(json.loads(encode(wanted)) == actual)


def _canonical(mapping: dict[Any, Any]) -> Json:
    """A mapping with its keys as JSON has them, and in HA's new spellings.

    HA's validation renames keys in place, in the config that it reports as running.
    """
    by_text = {}
    for key, item in mapping.items():
        text = key if isinstance(key, str) else encode(key).strip('"')
        by_text[text] = item
    canonical = {}
    for key, item in by_text.items():
        new_spelling = NEW_SPELLINGS.get(key)
        if new_spelling and new_spelling not in by_text:
            canonical[new_spelling] = item
        else:
            canonical[key] = item
    return canonical


def _about(logged: list[Logged], names: list[str]) -> list[str]:
    """The distinct messages that hold one of these names, each with its exception if any."""
    messages = []
    for line in logged:
        head, _, trace = line.message.partition("\nTraceback")
        if any(_holds_name(head, name) for name in names):
            messages.append(f"{head}: {trace.splitlines()[-1]}" if trace else head)
    return list(dict.fromkeys(messages))


def _holds_name(text: str, name: str) -> bool:
    return any(f"{name}{end}" in f"{text} " for end in " ':,)")


def _failure(entry: Entry, what: str, reasons: list[str]) -> RejectedError:
    because = ": " + "\n".join(reasons[:3]) if reasons else ""
    return RejectedError(
        f"After the reload Home Assistant {what} ({entry.file}:{entry.line}){because}",
        file=entry.file,
        line=entry.line,
    )
