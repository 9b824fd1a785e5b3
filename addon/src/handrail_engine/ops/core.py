"""Core as a whole: check its config, reload it and restart it."""

import contextlib
import hashlib
import time
from contextlib import closing

from handrail_engine.changes import writing
from handrail_engine.changes.checking import judge
from handrail_engine.changes.draft import Draft
from handrail_engine.changes.effects.derived import every_derivation
from handrail_engine.changes.effects.guard import Guard
from handrail_engine.changes.effects.stopped_statistics import stopped_statistics
from handrail_engine.changes.effects.view import View
from handrail_engine.changes.faults import check_config, distinct
from handrail_engine.changes.file_plan import FilePlan
from handrail_engine.changes.impact import Impact, entries_of
from handrail_engine.changes.in_effect import note_in_effect
from handrail_engine.changes.loaded import needless, note_loaded, unedited
from handrail_engine.changes.notices import Notice
from handrail_engine.changes.reloads import reload_action, reload_order, reloadable
from handrail_engine.changes.restarts import maybe_needing_restart, needing_restart
from handrail_engine.checks import Surroundings, check_tree
from handrail_engine.errors import NotFoundError, RejectedError, TimedOutError, UnreachableError
from handrail_engine.ha.api import HA
from handrail_engine.home import Home
from handrail_engine.home.running import Running
from handrail_engine.protocol.common import Nothing, Skipped
from handrail_engine.protocol.core import (
    CheckConfig,
    ConfigCheck,
    ConfigFinding,
    ReloadConfig,
    RestartCore,
    Restarted,
    RunReload,
    RunRestart,
)
from handrail_engine.protocol.requests import Role
from handrail_engine.protocol.rescue import RescueRestart
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

STOP_SECONDS = 180
START_SECONDS = 540
_FORCE = "Mend it, or add --force to go ahead without what is broken."


@CheckConfig.handler
def check(home: Home, _request: CheckConfig) -> ConfigCheck:
    """Every fault that HA finds or only logs, and what the files themselves show."""
    # Taken first: in recovery mode every entity would seem to be missing.
    findings = _of_checks(home)
    home.accept_recovery()
    faults = []
    if home.online:
        faults = check_config(home.ha)
    items = []
    for fault in distinct(faults):
        file, line = fault.place or (None, None)
        severity = "error" if fault.source == "error" else "invalid"
        items.append(_finding(severity, file, line, fault.message))
    skipped: list[Skipped] = []
    if home.has_files:
        for problem in home.tree.skipped:
            if not problem.fatal:
                skipped.append({"source": problem.file, "reason": problem.message})
            elif not any(fault.blocks_loading for fault in faults):
                items.append(_finding("error", problem.file, problem.line, problem.message))
        for problem in home.tree.warnings:
            warning = _finding("warning", problem.file, problem.line, problem.message)
            items.append(warning)
        items += findings
    else:
        skipped.append({"source": "Handrail's own checks", "reason": home.no_folder.message})
    return {"items": items, "skipped": skipped, "checked": home.online}


def _of_checks(home: Home) -> list[ConfigFinding]:
    """What HA accepts and that will not work; first what never can."""
    items = []
    for located in sorted(
        check_tree(Surroundings(home)), key=lambda each: not each.finding.certain
    ):
        finding = located.finding
        severity = "error" if finding.certain else "warning"
        name = f"{located.entry.id}: " if located.entry else ""
        item = _finding(severity, located.file, located.line, name + finding.message)
        item["code"] = finding.code
        items.append(item)
    return items


def _finding(severity: str, file: str | None, line: int | None, message: str) -> ConfigFinding:
    place = f"{file}:{line}" if file else ""
    return {
        "id": place,
        "severity": severity,
        "file": file,
        "line": line,
        "message": message,
        "code": None,
    }


def _require_safe(draft: Draft, domains: list[str], *, force: bool) -> None:
    """Refuse to load a config that HA cannot read, or that would drop what runs now."""
    home = draft.home
    faults = check_config(home.ha)
    if errors := [fault.message for fault in faults if fault.source == "error"]:
        raise RejectedError(
            f"Home Assistant's check failed: {errors[0]}", "See `handrail config check`."
        )
    draft.warn("config_fault", *[fault.message for fault in distinct(faults)])
    if not home.has_files:
        if faults and not force:
            raise RejectedError(f"Home Assistant's check found: {faults[0].message}", _FORCE)
        return
    entries = entries_of(home.tree, domains)
    running = home.running
    if not force:
        try:
            judge(draft, FilePlan(Impact(new=entries), running, domains), faults, faults)
        except RejectedError as error:
            error.hint = _FORCE
            raise
    if lost := running.without_entry(domains, entries.values()):
        draft.warn("would_drop", f"This removes what is no longer in the files: {some(lost)}.")


def _files_digest(home: Home) -> str:
    digest = hashlib.sha256()
    if home.has_files:
        for name, content in sorted(home.tree.files.items()):
            digest.update(name.encode() + hashlib.sha256(content).digest())
        digest.update(repr(home.folder.secrets()).encode())
    return digest.hexdigest()


@ReloadConfig.handler
def reload(draft: Draft, request: ReloadConfig) -> None:
    """Reload some domains, or all that can be."""
    domains = request.domains
    services = draft.home.ha.call("get_services")
    for domain in domains:
        owner, _, name = reload_action(domain).partition(".")
        if name not in services.get(owner, {}):
            raise NotFoundError(f"{domain} cannot be reloaded", "Use `handrail restart`.")
    home = draft.home
    every = reloadable(services)
    if home.has_files and home.tree.sections("template") and "template" not in every:
        every = reload_order([*every, "template"])
    due = reload_order(set(domains)) or every
    with_entries = [domain for domain in due if domain in KIND_OF_DOMAIN]
    _require_safe(draft, with_entries, force=request.force)
    if home.has_files:
        view = View(home, home.states, home.tree, home.tree)
        if not request.force:
            draft.unedited = unedited(view, {"input_select", "group"}.intersection(due))
            if skipped := needless(view, due):
                draft.notes.append(f"Unchanged, so not reloaded: {', '.join(skipped)}.")
                due = [domain for domain in due if domain not in skipped]
        if not domains:
            _note_restarts(draft, view, every)
    else:
        draft.warn("unchecked", "Without the add-on, what this stops or leaves out cannot be told.")
    summary = f"Reload {', '.join(domains) or 'all YAML config'}"
    if due:
        draft.reloads += due
        draft.act(RunReload(domains=due, files=_files_digest(home)), summary)
    else:
        draft.titles.append(summary)


def _note_restarts(draft: Draft, view: View, every: list[str]) -> None:
    needing = needing_restart(view, view.ha.call("get_config"), every)
    draft.needs_restart += needing
    if needing:
        draft.notes.append(f"Restart needed for {', '.join(needing)}. Run `handrail restart`.")
    if maybe := [domain for domain in maybe_needing_restart(view, every) if domain not in needing]:
        draft.notes.append(f"If you have edited {some(maybe, 12)}, that needs a restart too.")


@RunReload.handler
def do_reload(home: Home, request: RunReload) -> Nothing:
    """Reload, and see that HA then runs what the files define."""
    domains = request.domains
    guard = home.service(Guard)
    if "template" in domains and "reload" not in home.ha.call("get_services").get("template", {}):
        writing.start_template_integration(home.ha)
    guard.reload(domains)
    if home.has_files:
        note_loaded(home, home.tree, domains)
        note_in_effect(home, home.tree, domains)
        running = Running.read(home.ha)
        entries = entries_of(home.tree, domains).values()
        known = [entry for entry in entries if entry.key and not entry.key.startswith("!")]
        idle = [entry.id for entry in known if not (running.runs(entry) or running.disabled(entry))]
        if idle:
            message = f"In the files, but not running: {some(idle)}. See `handrail doctor`."
            guard.notices.append(Notice("will_not_run", message))
    return {}


@RestartCore.handler
def restart(draft: Draft, request: RestartCore) -> None:
    """Restart Core, if its config is fit to start from."""
    home = draft.home
    if not home.online and home.offers(Role.EDIT, RescueRestart.op):
        rescue = RescueRestart(force=request.force)
        home.operation(Role.EDIT, rescue.op, rescue.params).run(draft)
        return
    _require_safe(draft, list(KIND_OF_DOMAIN), force=request.force)
    if home.has_files:
        view = View(home, home.states, home.tree, home.tree)
        draft.losses += stopped_statistics(view, every_derivation(view))
    draft.act(RunRestart(files=_files_digest(home)), "Restart Home Assistant")
    draft.notes.append("Automations and the API stop until it is back.")


@RunRestart.handler
def do_restart(home: Home, _request: RunRestart) -> Restarted:
    """Restart, and wait until Core has gone and runs again."""
    ha = home.ha
    began = time.monotonic()
    with home.journal.lock():
        with closing(ha.subscribe("subscribe_events", event_type="homeassistant_close")) as alive:
            alive.result()
            with contextlib.suppress(UnreachableError):
                ha.service("homeassistant.restart")
                while alive.event(STOP_SECONDS) is not None:
                    continue
                raise TimedOutError(f"Home Assistant had not stopped after {STOP_SECONDS} s")
        return came_back(ha, began)


def came_back(ha: HA, began: float) -> Restarted:
    """Wait for Core after a restart; raise if it could not start from its config."""
    core = wait_until_running(ha)
    if core.get("recovery_mode") or core.get("safe_mode"):
        raise RejectedError(
            "Home Assistant came back in recovery or safe mode", "See `handrail companion rescue`."
        )
    return {"version": core["version"], "seconds": round(time.monotonic() - began, 1)}


def wait_until_running(ha: HA) -> Json:
    """Core's config, once it has started."""
    give_up = time.monotonic() + START_SECONDS
    while time.monotonic() < give_up:
        with contextlib.suppress(UnreachableError):
            core: Json = ha.call("get_config")
            if core["state"] == "RUNNING":
                return core
        time.sleep(0.5)
    raise TimedOutError(f"Home Assistant was not back after {START_SECONDS} s")
