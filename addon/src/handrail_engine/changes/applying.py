"""Run a planned change through its stages, and say truthfully how it ended."""

import contextlib
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, cast

from handrail_engine.changes.effects.guard import Guard
from handrail_engine.errors import (
    ConflictError,
    HandrailError,
    LossError,
    RejectedError,
    RolledBackError,
    TimedOutError,
    UnreachableError,
)
from handrail_engine.home import Home
from handrail_engine.journal.steps import ApiWrite, FileEdit, Step
from handrail_engine.journal.store import Record
from handrail_engine.protocol.reports import (
    ChangeKind,
    ChangeStatus,
    Outcome,
    ReportStatus,
    WrittenEntry,
    as_outcome,
    ending_of,
)
from handrail_engine.protocol.requests import Role
from handrail_engine.util.json import Json

from . import writing
from .consent import require_consent
from .home_zone import note_lagging_zone
from .planning import Plan, make_plan
from .resource import resource_named
from .rollback import holds, recover_locked, roll_back
from .saves import Saves
from .step_diffs import diff_of

if TYPE_CHECKING:
    from .file_stages import FileStages

_AWAY = (
    "Any files are restored. The rest is taken back when Home Assistant can be reached again:"
    " by the add-on, or else before your next change."
)
_UNKNOWN = "It may or may not have taken effect, and was not repeated: look before trying again."


def apply(home: Home, change_id: str, edits: Sequence[Json], plan_id: str = "") -> Outcome:
    """Make a change. With `plan_id`, only exactly the change that was previewed."""
    seen = home.journal.version()
    plan = None
    try:
        plan = checked_plan(home, edits, plan_id)
    except HandrailError:
        if seen is not None and seen == home.journal.version():
            raise
    if plan and plan.actions and not (plan.files or plan.writes or plan.forecasts):
        # A long-running script must not keep the config locked.
        require_consent(plan, plan_id)
        return _Run(home, change_id, plan, plan_id).run()
    with home.journal.lock():
        if not recover_locked(home) and home.online:
            raise ConflictError(
                "An earlier change was cut off and could not be taken back yet",
                "See `handrail change ls`.",
            )
        if plan is None or seen is None or seen != home.journal.version():
            # Another writer was at work: start from what it left.
            home.look_again()
            plan = checked_plan(home, edits, plan_id)
        if not plan.steps:
            return as_outcome(plan.preview())
        # The home may have moved on while the lock was awaited. With files, it is asked later.
        require_consent(plan, plan_id, look_again=not plan.files)
        return _Run(home, change_id, plan, plan_id).run()


def checked_plan(home: Home, edits: Sequence[Json], plan_id: str) -> Plan:
    """Plan a change; with `plan_id`, refuse it unless it is still exactly that plan."""
    plan = make_plan(home, edits)
    if plan_id and plan.digest != plan_id.partition("-")[0]:
        raise ConflictError(
            f"The plan is now {plan.id}, not {plan_id}: the request, or what it starts from,"
            " has changed since the preview. Nothing was written",
            "Preview the change again.",
            code="plan_changed",
        )
    return plan


def _kind_of(plan: Plan) -> ChangeKind:
    if plan.draft.is_undo:
        return ChangeKind.UNDO
    if plan.files or plan.writes:
        return ChangeKind.CHANGE
    return ChangeKind.ACTION


class _Run:
    """One change on its way through the stages."""

    def __init__(self, home: Home, change_id: str, plan: Plan, accepted: str) -> None:
        self._home = home
        self._accepted = accepted
        self._saves = Saves(home, change_id, plan.writes)
        self._plan = plan
        self._draft = plan.draft
        self._attempted: list[Step] = []
        self._is_journalled = False
        self._record = Record(
            id=change_id,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            title=plan.title,
            kind=_kind_of(plan),
            actor=home.actor.name,
            agent=home.actor.agent,
            plan=plan.id,
            undoable=plan.undoable,
            undoes=plan.draft.undoes,
        )
        if home.actor.agent:  # HA's logbook knows an admin by name, but not an agent
            home.caused = self._record.caused

    def run(self) -> Outcome:
        home = self._home
        plan = self._plan
        record = self._record
        if home.journal.get(record.id):
            raise ConflictError(f"Change {record.id} has run already", code="repeated")
        self._saves.require_room()
        stages = None
        if plan.file_plan:
            from .file_stages import FileStages

            stages = FileStages(plan.draft, plan.file_plan, record)
        self._save()
        try:
            for edit in plan.files:
                self._swap(edit)
            if stages:
                stages.check(plan.files)
                # The check takes a while, in which a countdown or a run may have begun.
                require_consent(plan, self._accepted, look_again=True)
            guard = Guard(home, record.id, plan.forecasts)
            entries = self._put_in_effect(guard, stages)
            for edit in plan.files:
                writing.expect_file(home, edit.name, edit.after)
            results = self._act(guard)
            if "homeassistant" in plan.reloads:
                note_lagging_zone(plan.draft)
            return self._finish(guard, entries, results)
        except BaseException as error:
            failure = self._fail(error)
            if failure is error:
                raise
            raise failure from error

    def _put_in_effect(self, guard: Guard, stages: "FileStages | None") -> list[WrittenEntry]:
        """Make the API writes and reload; return the written entries as HA now runs them."""
        writes = self._plan.writes
        if not writes and not stages:
            return []
        entries: list[WrittenEntry] = []
        with contextlib.ExitStack() as listening:
            with guard.stage("entities"):
                if stages and writes:
                    stages.customize_first(self._save)
                for write in writes:
                    entries += self._write(write)
                if stages:
                    stages.reload(self._save, listening)
            if stages:
                stages.reload_automations(guard)
        if stages:
            entries += stages.verify()
        return entries

    def _save(self, *related: Record) -> None:
        plan = self._plan
        # Writes and actions note their progress. A file edit stays as it is, and may be large.
        is_stored = self._is_journalled and not (plan.writes or plan.actions)
        self._home.journal.save(self._record, *related, steps=None if is_stored else plan.steps)
        self._is_journalled = True

    def _swap(self, edit: FileEdit) -> None:
        try:
            writing.swap_file(self._home, edit.name, edit.before, edit.after)
        except HandrailError as error:
            # Syncing the folder can fail after the file has been replaced.
            if error.code == "disk" and self._home.folder.read(edit.name) == edit.after:
                self._attempted.append(edit)
            raise
        self._attempted.append(edit)

    def _write(self, step: ApiWrite) -> list[WrittenEntry]:
        home = self._home
        resource = resource_named(home, step.resource)
        if step.key is not None and resource.read(home, step.key) != step.before:
            raise ConflictError(
                f"Somebody else changed {step.label} meanwhile; their edit was kept",
                "Preview the change again.",
            )
        self._attempted.append(step)
        planned_key = step.key
        planned_ref = step.ref
        if planned_key is None:
            step.written = True  # only this tells a recovery that HA may have made it
            self._save()
        began = time.time()
        try:
            step.key = resource.write(home, step.key, step.before, step.after)
        except HandrailError as error:
            step.written &= isinstance(error, UnreachableError | TimedOutError)
            raise
        if step.key != planned_key:
            if planned_key is not None:
                self._record.moved[planned_ref] = step.ref
            self._save()
        step.observed = resource.read(home, step.key)
        step.written = True
        if not holds(resource, step.observed, step.after):
            raise RejectedError(f"Home Assistant did not keep {step.label} as it was written")
        self._saves.expect(step, began)
        return [] if step.after is None else resource.confirm(home, step.key)

    def _act(self, guard: Guard) -> list[Any]:
        results = []
        # An action that reloads in stages asks for the guard.
        with self._home.providing(guard), guard.stage("actions"):
            for step in self._plan.actions:
                step.started = True
                self._save()
                handler = self._home.find(Role.ACTION, step.name)
                results.append(handler(self._home, handler.answers(**step.params, **step.private)))
        return results

    def _finish(self, guard: Guard, entries: list[WrittenEntry], results: list[Any]) -> Outcome:
        record = self._record
        journal = self._home.journal
        for notice in guard.notices:
            self._draft.warn(notice.code, self._home.masker.text(notice.message))
        for entry in entries:
            entry["state"] = self._home.masker.data(entry["state"])
        report: Outcome = {
            **as_outcome(self._plan.preview()),
            "status": ReportStatus.DONE,
            "id": record.id,
            "entries": entries,
            "holds": guard.holds,
        }
        record.outcome = {key: value for key, value in report.items() if key != "diff"}
        record.outcome["ending"] = ending_of({**report, "results": results})
        record.touched += [write.ref for write in self._plan.writes]
        record.plan = self._plan.id
        record.status = ChangeStatus.DONE
        related = []
        if undone := journal.get(record.undoes):
            undone.undone_by = record.id
            related.append(undone)
            if redone := journal.get(undone.undoes):
                redone.undone_by = ""
                related.append(redone)
        self._saves.watch()
        self._save(*related)
        # An action's response goes to its caller alone: it may be large or private.
        return {**report, "results": results}

    def _fail(self, error: BaseException) -> BaseException:
        """Take back what can be, journal how the change ended, and return the error to raise."""
        record = self._record
        if isinstance(error, HandrailError):
            record.error = error.to_json()
            record.error.pop("preview", None)
            is_cut_off = isinstance(error, UnreachableError | TimedOutError)
        else:
            record.error = {"code": "crashed", "message": repr(error)}
            is_cut_off = True
        record.outcome = {}
        started = [step for step in self._plan.actions if step.started]
        if started and (is_cut_off or len(started) > 1 or record.status == ChangeStatus.DONE):
            record.status = ChangeStatus.UNKNOWN
        else:
            record.status = ChangeStatus.RUNNING
            roll_back(self._home, record, self._attempted)
            if started and not self._attempted:
                record.status = ChangeStatus.FAILED
        # A record left as it was is rolled back again at the next start, which is harmless.
        with contextlib.suppress(HandrailError):
            self._home.journal.save(record, steps=[*self._attempted, *started] or self._plan.steps)
        if not isinstance(error, HandrailError):
            return error
        error.fields["change"] = record.id
        if record.status == ChangeStatus.UNKNOWN:
            error.hint = _UNKNOWN
            error.fields["outcome"] = "unknown"
        return failure(record, error) if self._attempted else error


def failure(record: Record, cause: HandrailError) -> HandrailError:
    """The error for a change that began and did not finish, with what became of the home."""
    if isinstance(cause, LossError) and record.status == ChangeStatus.ROLLED_BACK:
        return cause
    restoration = _restoration(record)
    if restoration is None:
        return cause
    hint = " ".join([restoration, *record.error.get("also", [])])
    fields = cause.fields | {"change": record.id}
    if isinstance(cause, ConflictError):
        return ConflictError(cause.message, hint, code=ConflictError.code, **fields)
    is_restored = record.status in (ChangeStatus.ROLLED_BACK, ChangeStatus.RESTORED)
    code = RolledBackError.code if is_restored else "not_restored"
    return RolledBackError(cause.message, hint, code=code, **fields)


def _restoration(record: Record) -> str | None:
    """How far a change has been taken back, in words; None if that was not tried."""
    match record.status:
        case ChangeStatus.ROLLED_BACK:
            return "Everything was restored."
        case ChangeStatus.FAILED:
            left = "; ".join(record.error.get("left", []))
            return f"Restored, except: {left}." if left else "Nothing else was changed."
        case ChangeStatus.RESTORED:
            return _AWAY
        case ChangeStatus.RUNNING:
            return f"NOT restored ({record.error.get('stuck')}); the next start tries again."
        case _:
            return None


def outcome(home: Home, change_id: str) -> Outcome:
    """What `apply` returned or raised for a change that is no longer in flight."""
    record = home.journal.get(change_id)
    if record is None or (home.actor.agent and record.actor != home.actor.name):
        raise UnreachableError(
            "The connection broke before the change began; nothing was changed",
            "Run the command again.",
            code="not_started",
        )
    if record.status == ChangeStatus.DONE:
        diff = diff_of(home, home.journal.steps(change_id))
        return cast("Outcome", record.outcome | {"diff": diff, "results": []})
    message = record.error.get("message", "The change was cut off")
    if record.status == ChangeStatus.UNKNOWN:
        raise UnreachableError(
            message, _UNKNOWN, code="outcome_unknown", change=change_id, outcome="unknown"
        )
    raise failure(record, RejectedError(message))
