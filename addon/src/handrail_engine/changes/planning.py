"""Stage 1: turn a list of edits into steps, validate them with HA, and write nothing."""

import hmac
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from handrail_engine.changes.effects.causes import Causes
from handrail_engine.changes.effects.stages import Stage, stages_of
from handrail_engine.errors import HandrailError, LimitError, UsageError
from handrail_engine.home import Home
from handrail_engine.journal.steps import Action, ApiWrite, FileEdit, Step, outline, to_json
from handrail_engine.protocol.policy_rules import ReviewRules
from handrail_engine.protocol.reports import NOT_UNDOABLE, Preview, ReportStatus
from handrail_engine.protocol.requests import Role
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json, encode
from handrail_engine.util.masking import mask_keys
from handrail_engine.util.prose import some

from .draft import Draft
from .notices import MARK_LENGTH, Loss
from .reloads import reload_order
from .step_diffs import diff_of

if TYPE_CHECKING:
    from handrail_engine.changes.effects.forecast import Forecast

    from .file_plan import FilePlan

MAX_EDITS = 1000
# The things behind an API that the checks can read.
_CHECKED = (ResourceName.DASHBOARD_CONFIG, ResourceName.TEMPLATE_HELPER)


@dataclass
class Plan:
    """Resolved steps, in the order in which they run."""

    draft: Draft
    files: list[FileEdit] = field(default_factory=list)
    writes: list[ApiWrite] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    file_plan: "FilePlan | None" = None
    # A hash of the steps and of what they start from.
    digest: str = ""
    forecasts: "dict[Stage, Forecast]" = field(default_factory=dict)

    @property
    def losses(self) -> list[Loss]:
        """What needs consent."""
        return self.draft.losses

    @property
    def id(self) -> str:
        """Names the steps, and after a dash each loss."""
        marks = "".join(sorted({loss.mark for loss in self.losses}))
        return f"{self.digest}-{marks}" if marks else self.digest

    def unaccepted(self, plan_id: str) -> list[Loss]:
        """The losses that a preview with this id did not name."""
        marks = textwrap.wrap(plan_id.partition("-")[2], MARK_LENGTH)
        return [loss for loss in self.losses if loss.mark not in marks]

    @property
    def reloads(self) -> list[str]:
        """The domains that are reloaded."""
        domains = set(self.draft.reloads)
        if self.file_plan:
            domains.update(self.file_plan.reloads)
        return reload_order(domains)

    def foresee(self, states: dict[str, Json] | None = None) -> None:
        """Work out the side effects, from the request's first look or from these later states."""
        draft = self.draft
        home = draft.home
        if not home.online:
            return
        stages = stages_of(home, self.reloads, self.writes, self.actions)
        if not stages:
            return
        from handrail_engine.changes.effects.forecast import Forecast
        from handrail_engine.changes.effects.view import View

        old = new = None
        if home.has_files:
            old = home.tree
            new = draft.tree
        edits_known = not draft.reloads and not stages.get("actions", Causes()).reloads
        view = View(home, states or home.states, old, new, edits_known=edits_known)
        outdated = self._foreseen_losses()
        self.forecasts = {
            name: Forecast(view, causes, draft.unedited) for name, causes in stages.items()
        }
        from_planners = [loss for loss in draft.losses if loss not in outdated]
        distinct = {}
        for loss in from_planners + self._foreseen_losses():
            distinct[loss.code, loss.subject] = loss
        draft.losses = list(distinct.values())

    def _foreseen_losses(self) -> list[Loss]:
        losses = []
        for forecast in self.forecasts.values():
            losses += forecast.losses
        return losses

    @property
    def held(self) -> list[str]:
        """The automations that are switched off for a moment."""
        held = set()
        for forecast in self.forecasts.values():
            held.update(forecast.held)
        return sorted(held)

    @property
    def steps(self) -> list[Step]:
        """Every step."""
        return [*self.files, *self.writes, *self.actions]

    @property
    def title(self) -> str:
        """One line that says what the change does."""
        titles = self.draft.titles or [action.summary for action in self.actions]
        more = f" and {len(titles) - 3} more" if len(titles) > 3 else ""
        return "; ".join(titles[:3]) + more

    @property
    def undoable(self) -> bool:
        """Whether `undo` can take all of it back."""
        return not self.actions and all(write.undoable for write in self.writes)

    def _notes(self) -> list[str]:
        notes = list(self.draft.notes)
        for forecast in self.forecasts.values():
            notes += forecast.state.notes
        if self.held:
            notes.append(f"Holds {some(self.held)} meanwhile, which would otherwise be triggered.")
        return list(dict.fromkeys(notes))

    def preview(self) -> Preview:
        """What a person sees before confirming."""
        draft = self.draft
        home = draft.home
        messages = []
        codes = []
        for warning in dict.fromkeys(draft.warnings):
            messages.append(warning.message)
            codes.append(warning.code)
        notes = self._notes()
        return {
            "status": ReportStatus.PREVIEW if self.steps else ReportStatus.UNCHANGED,
            "plan": self.id,
            "title": self.title,
            "steps": list(map(outline, self.steps)),
            "diff": diff_of(home, self.steps),
            "notes": notes,
            "warnings": messages,
            "warning_codes": codes,
            "losses": [loss.to_json() for loss in self.losses],
            "held": self.held,
            "undoable": self.undoable,
            "checked": home.online or draft.is_copy or not self.files,
            "restart_needed": bool(draft.needs_restart),
            "details": mask_keys(draft.details),
        }


def make_plan(home: Home, edits: Sequence[Json]) -> Plan:
    """Plan edits, each `{"op": planner name, "params": {...}}`, as one change."""
    if len(edits) > MAX_EDITS:
        raise LimitError(f"A change takes at most {MAX_EDITS} edits", "Split it up.")
    draft = Draft(home)
    for number, edit in enumerate(edits, 1):
        try:
            home.operation(Role.EDIT, edit["op"], edit["params"]).run(draft)
        except HandrailError as error:
            if len(edits) > 1:
                error.message = f"Edit {number}: {error.message}"
            raise
    if draft.undoes and len(edits) > 1:
        raise UsageError("An undo cannot be combined with other edits")
    plan = Plan(
        draft,
        [edit for edit in draft.files.values() if edit.before != edit.after],
        [write for write in draft.writes if encode(write.before) != encode(write.after)],
        draft.actions,
    )
    if plan.files and not draft.is_copy:
        from .file_plan import plan_files

        home.vet(plan.files, edits, is_undo=draft.is_undo)
        plan.file_plan = plan_files(draft, plan.files)
    _run_checks(plan)
    if draft.lost_entities:
        from .lost_entities import warn_of_users

        warn_of_users(draft, draft.lost_entities)
    if plan.steps and home.offers(Role.REVIEW, ReviewRules.op):
        home.handle(ReviewRules(), plan)
    plan.foresee()
    if plan.steps and not plan.undoable:
        draft.notes.append(NOT_UNDOABLE)
    plan.digest = _digest(plan)
    return plan


def _run_checks(plan: Plan) -> None:
    """An undo or a copy is not checked: it brings only what has been there."""
    is_checked = plan.files or any(write.resource in _CHECKED for write in plan.writes)
    if is_checked and not (plan.draft.is_undo or plan.draft.is_copy):
        from .new_findings import note_findings

        note_findings(plan.draft, plan.files, plan.writes, plan.file_plan)


def _digest(plan: Plan) -> str:
    steps = [to_json(step) for step in plan.steps]
    private = [action.private for action in plan.actions]
    # Keyed, or a PIN that is masked in a file could be found from the digest by trying.
    key = plan.draft.home.known_secrets.key
    return hmac.new(key, encode([steps, private]).encode(), "sha256").hexdigest()[:12]
