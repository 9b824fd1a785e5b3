"""Read automations, scripts and their runs, and say what is wrong."""

import re
from itertools import chain
from typing import Any

from handrail_engine.diagnosis.causes import label, plain_error
from handrail_engine.diagnosis.doctor.runnables import failing
from handrail_engine.diagnosis.verdict import Inquiry, described_run, moment_of, run_row
from handrail_engine.diagnosis.why import Examiner
from handrail_engine.errors import AmbiguousError, NotFoundError
from handrail_engine.home import Home
from handrail_engine.home.places import Places
from handrail_engine.home.runnables import Runnable, find_runnable, load_configs, runnables
from handrail_engine.home.traces import fetch, locate, newest_first, runs_of
from handrail_engine.protocol.common import Items
from handrail_engine.protocol.diagnosis import (
    ExplainRunnable,
    Explanation,
    ListRunnables,
    ListTraces,
    RunnableList,
    RunnableOutline,
    RunnableRow,
    ShowRunnable,
    ShowTrace,
    TraceDetails,
    TraceRow,
    TraceStep,
)
from handrail_engine.protocol.doctor import Examination, ExamineHome
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches
from handrail_engine.util.syntax import as_list, called_action, part_of

from .doctor import examine
from .listing import skipped_folder

KINDS = ("automation", "script")
OwnedRun = tuple[Runnable | None, Json]


@ListRunnables.handler
def ls(home: Home, request: ListRunnables) -> RunnableList:
    """The automations or scripts that pass every filter."""
    inside = None
    if request.area or request.label:
        inside = Places(home.ha).load().within(request.area, request.label)
    items = []
    for item in _rows(home, request):
        if inside is not None and item["entity_id"] not in inside:
            continue
        if request.restored and item["state"] != "restored":
            continue
        if not home.online:
            item["state"] = None
        if matches(request.pattern, item["id"], item["name"], item["entity_id"], item["file"]):
            items.append(item)
    warnings = [str(problem) for problem in home.tree.warnings] if home.has_files else []
    return {"items": items, "skipped": skipped_folder(home), "warnings": warnings}


def _rows(home: Home, request: ListRunnables) -> list[RunnableRow]:
    if not request.only_failing:
        return [runnable.row() for runnable in runnables(home, request.kind)]
    found = failing(Examiner(home, history=False), request.kind)
    return [{**each.row(), "problem": causes[0].message} for each, causes in found.items()]


@ShowRunnable.handler
def show(home: Home, request: ShowRunnable) -> RunnableOutline:
    """One of them in outline, with its stored runs."""
    found = find_runnable(home, request.kind, request.target)
    load_configs(home.ha, [found])
    config = found.config or {}
    attributes = found.state["attributes"] if found.state else {}
    return {
        **found.row(),
        "description": config.get("description"),
        "mode": attributes.get("mode"),
        "running": attributes.get("current"),
        "fields": list(config.get("fields") or ()),
        "triggers": list(map(label, part_of(config, "triggers"))),
        "conditions": list(map(label, part_of(config, "conditions"))),
        "actions": list(map(_step, part_of(config, "actions"))),
        "runs": [run_row(run) for run in runs_of(home.ha, found) or []],
        "skipped": skipped_folder(home),
    }


def _step(config: Any) -> str:
    """An action in a few words."""
    if not isinstance(config, dict) or config.keys() & {"condition", "and", "or", "not"}:
        return f"condition {label(config)}"
    if name := called_action(config):
        return f"{name} {', '.join(_targets(config))}".strip()
    plain = ("alias", "enabled", "continue_on_error")
    key = next((key for key in config if key not in plain), "")
    value = config.get(key)
    if key == "delay" and isinstance(value, dict):
        value = " ".join(f"{amount} {unit}" for unit, amount in value.items())
    simple = key in ("delay", "event", "scene", "stop")
    return str(config.get("alias") or (f"{key} {value}" if simple else key))


def _targets(step: Json) -> list[str]:
    """The ids that a step names as its target."""
    target = step.get("target")
    if not isinstance(target, dict):
        target = step
    ids: list[str] = []
    for key, value in target.items():
        if key.endswith("_id"):
            ids += map(str, as_list(value))
    return ids


@ExplainRunnable.handler
def why(home: Home, request: ExplainRunnable) -> Explanation:
    """Why it did not do its work."""
    examiner = Examiner(home)
    found = find_runnable(home, request.kind, request.target, examiner.all(request.kind))
    inquiry = Inquiry(examiner, found, moment_of(home, request.at))
    return {**inquiry.verdict(), "skipped": skipped_folder(home)}


@ExamineHome.handler
def doctor(home: Home, _request: ExamineHome) -> Examination:
    """Everything that is wrong."""
    return examine(home)


def _runs(home: Home, target: str) -> list[OwnedRun]:
    """The runs whose id starts with `target`, or else of what it names; all for none."""
    asked = [home.ha.send("trace/list", domain=kind) for kind in KINDS]
    every = runnables(home, "automation") + runnables(home, "script")
    pairs = _with_owners(asked[0].result() + asked[1].result(), every)
    if not target:
        return pairs
    if by_id := _by_run_id(pairs, every, target):
        return by_id
    try:
        found = find_runnable(home, "automation", target, every)
    except NotFoundError as error:
        error.message = f"No trace, automation or script {target!r}"
        raise
    return [pair for pair in pairs if pair[0] is found]


def _with_owners(runs: list[Json], every: list[Runnable]) -> list[OwnedRun]:
    owners = {(each.kind, each.key): each for each in reversed(every)}
    return [(owners.get((run["domain"], run["item_id"])), run) for run in newest_first(runs)]


def _by_run_id(pairs: list[OwnedRun], every: list[Runnable], target: str) -> list[OwnedRun]:
    wanted = target.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{6,32}", wanted) or any(each.id == target for each in every):
        return []
    found = [pair for pair in pairs if pair[1]["run_id"].startswith(wanted)]
    if len(found) > 1:
        raise AmbiguousError(f"{target} starts the ids of {len(found)} traces")
    return found


@ListTraces.handler
def traces(home: Home, request: ListTraces) -> Items[TraceRow]:
    """Stored runs, newest first."""
    items: list[TraceRow] = []
    for owner, run in _runs(home, request.target):
        entity_id = owner.entity_id if owner else None
        items.append({**run_row(run), "of": entity_id or f"{run['domain']} {run['item_id']}"})
    return {"items": items}


@ShowTrace.handler
def trace(home: Home, request: ShowTrace) -> TraceDetails:
    """One run, step by step."""
    owner, run = next(iter(_runs(home, request.target)), (None, None))
    found = fetch(home.ha, run) if run else None
    if found is None:
        raise NotFoundError(
            f"Home Assistant has no trace of {request.target}",
            "It has not run lately, or has no id. See `handrail auto why`.",
        )
    if owner:
        load_configs(home.ha, [owner])
    row = run_row(found)
    if owner and owner.state:
        row = described_run(home, owner, found)
    entity_id = owner.entity_id if owner else None
    details: TraceDetails = {
        **row,
        "of": entity_id,
        "steps": _elements(found, owner),
        "trace": found,
    }
    if not request.full:
        del details["trace"]
    return details


def _elements(found: Json, owner: Runnable | None) -> list[TraceStep]:
    # Lines hold only while the config is the one that ran.
    if owner and owner.config != found["config"]:
        owner = None
    elements = chain.from_iterable(found["trace"].values())
    in_order = sorted(elements, key=lambda element: element["timestamp"])
    return [_element(found["config"], element, owner) for element in in_order]


def _words_for(path: str, config: Any) -> str:
    kind = path.split("/")[-2:][0]
    if path == "trigger" or kind == "choose":
        return ""
    if kind == "entity_id":
        return str(config)
    if kind in ("action", "sequence", "then", "else", "default"):
        return _step(config)
    return label(config)


def _element(config: Json, element: Json, owner: Runnable | None) -> TraceStep:
    path = element["path"]
    value, written = locate(config, path)
    file, line = owner.place(written) if owner else (None, None)
    result = dict(element.get("result", {}))
    result.pop("params", None)
    result.pop("running_script", None)
    errors = as_list(element.get("error") or element.get("template_errors"))
    return {
        "path": path,
        "time": element["timestamp"],
        "step": _words_for(path, value),
        "result": result,
        "error": plain_error(str(errors[0])) if errors else None,
        "child": element.get("child_id", {}).get("run_id", "")[:8] or None,
        "file": file,
        "line": line,
    }
