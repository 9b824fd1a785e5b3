"""One change on many homes: previewed on all under one plan id, then applied to one at a time."""

import copy
import hashlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail_commands.dispatch.runner import as_error
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import ChangeResult, Look, Report
from handrail_commands.output import render
from handrail_engine.errors import ConflictError, HandrailError, RefusedError
from handrail_engine.protocol.reports import ReportStatus, as_outcome
from handrail_engine.util.json import Json, encode

from .all_homes import gather, run_on

_FAILED = "failed"
_NOT_TRIED = "not_tried"
_LEFT_OUT = "left_out"


def change_everywhere(invocation: Invocation, host: Host, folders: list[Path]) -> Report:
    """Preview on every home. With --confirm and that preview's id, apply."""
    options = invocation.options
    if options.confirm and not options.plan:
        raise RefusedError(
            "A change to many homes needs the id of its preview",
            "Run it without --confirm, then add: --confirm --plan ID",
        )
    previewing = _with_options(invocation, confirm=False, plan="", dry_run=True)
    rows = {}
    for folder, result in zip(folders, gather(previewing, host, folders).values(), strict=True):
        rows[folder] = _row(folder, result, _LEFT_OUT)
    plan = _plan_id(list(rows.values()))
    if not options.confirm:
        return _report(list(rows.values()), plan, applied=False)
    if options.plan != plan:
        raise ConflictError(
            f"The plan is now {plan}, not {options.plan}: a home, or the list of homes, has"
            " changed since the preview. Nothing was written",
            "Preview the change again.",
            code="plan_changed",
        )
    has_stopped = False
    for folder, row in rows.items():
        if row["status"] != ReportStatus.PREVIEW:
            continue
        if has_stopped:
            rows[folder] = {"id": folder.name, "home": folder.name, "status": _NOT_TRIED}
            continue
        host.announce(f"Changing {folder.name}...")
        rows[folder] = _apply(invocation, host, folder, row["plan"])
        has_stopped = rows[folder]["status"] != ReportStatus.DONE
    host.announce("")
    return _report(list(rows.values()), plan, applied=True)


def _with_options(invocation: Invocation, **values: Any) -> Invocation:
    options = copy.copy(invocation.options)
    vars(options).update(values)
    return invocation._replace(options=options)


def _apply(invocation: Invocation, host: Host, folder: Path, plan: str) -> Json:
    result: object
    try:
        result = run_on(_with_options(invocation, plan=plan), host, folder)
    except KeyboardInterrupt:
        result = HandrailError(
            "Interrupted, so it is not known how the change ended here",
            f"See `handrail --dir {shlex.quote(str(folder))} change ls`.",
            code="interrupted",
        )
    except Exception as error:  # noqa: BLE001  # what stands on the other homes must still be told
        result = as_error(error)
    return _row(folder, result, _FAILED)


def _row(folder: Path, result: object, failure: str) -> Json:
    row: Json = {"id": folder.name, "home": folder.name}
    if isinstance(result, HandrailError):
        return row | {"status": failure, "error": result.to_json(), "exit_code": result.exit_code}
    if not isinstance(result, ChangeResult):  # a command that words its own outcome
        answer = render.to_json(result)  # type: ignore[arg-type]
        if exit_code := getattr(result, "exit_code", 0):
            error = {"code": _FAILED, "message": "It did not succeed", "hint": ""}
            return row | {
                "status": failure,
                "error": error,
                "exit_code": exit_code,
                "answer": answer,
            }
        return row | {"status": ReportStatus.DONE, "answer": answer}
    outcome = as_outcome(result.data)
    row = {**render.to_json(result), **row, "change": outcome.get("id")}
    if outcome["status"] == ReportStatus.DONE and outcome["undoable"]:
        row["undo"] = f"handrail --dir {shlex.quote(str(folder))} undo {outcome['id']} --confirm"
    return row


def _plan_id(rows: list[Json]) -> str:
    """Names each home's plan with its losses, and the homes that are left out."""
    plans = [[row["home"], row.get("plan")] for row in rows]
    return hashlib.sha256(encode(plans).encode()).hexdigest()[:16]


def _report(rows: list[Json], plan: str, *, applied: bool) -> Report:
    statuses = {row["status"] for row in rows}
    exit_code = max(row.pop("exit_code", 0) for row in rows)
    if statuses <= {ReportStatus.UNCHANGED}:
        status = str(ReportStatus.UNCHANGED)
    elif not applied and ReportStatus.PREVIEW in statuses:
        status = ReportStatus.PREVIEW
    elif statuses <= {ReportStatus.DONE, ReportStatus.UNCHANGED}:
        status = ReportStatus.DONE
    else:
        status = "partly_done" if ReportStatus.DONE in statuses else _FAILED
        exit_code = exit_code or 1
    data = {"status": status, "plan": plan, "items": rows, "total": len(rows)}
    return Report(data, _lines, exit_code=exit_code, written=True, is_whole=True, look=Look.CHANGES)


def _lines(data: Json) -> Iterator[str]:
    rows = data["items"]
    for row in rows:
        if row["status"] == _NOT_TRIED:
            continue
        yield f"== {row['home']}"
        if "error" in row:
            yield f"error: {row['error']['message']}"
            yield from filter(None, [row["error"]["hint"]])
        elif "diff" in row:
            is_told = row["status"] != ReportStatus.PREVIEW
            shown: Any = row | {"diff": ""} if is_told and not row["restart_needed"] else row
            yield from render.described(ChangeResult(shown))
        yield ""
    yield from _summary(data)


def _summary(data: Json) -> Iterator[str]:
    labels = {
        ReportStatus.PREVIEW: "Would change",
        ReportStatus.DONE: "Done on",
        ReportStatus.PENDING: "Waits for approval on",
        ReportStatus.RUNNING: "Still running on",
        ReportStatus.UNCHANGED: "Nothing to do on",
        _FAILED: "FAILED on",
        _NOT_TRIED: "Not tried, after that failure, on",
        _LEFT_OUT: "LEFT OUT, as it could not be previewed, on",
    }
    rows = data["items"]
    for status, label in labels.items():
        if homes := [row["home"] for row in rows if row["status"] == status]:
            yield f"{label}: {', '.join(homes)}"
    if data["status"] == ReportStatus.PREVIEW:
        has_losses = any(row.get("losses") for row in rows)
        how = "To apply it with these losses" if has_losses else "To apply"
        yield f"Nothing has changed. {how}, add: --confirm --plan {data['plan']}"
    if undos := [row["undo"] for row in reversed(rows) if "undo" in row]:
        yield "To take it back:"
        yield from (f"  {line}" for line in undos)
