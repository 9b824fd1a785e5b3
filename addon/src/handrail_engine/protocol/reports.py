"""What a change says of itself: its preview, its outcome, and the statuses on its way."""

import enum
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, TypeGuard, cast

from handrail_engine.util.json import Json

if TYPE_CHECKING:
    from .backtests import Backtests

NOT_UNDOABLE = "This cannot be undone."


class ReportStatus(enum.StrEnum):
    """How a change stands for its caller. A failure is an error, and has no report."""

    PREVIEW = "preview"
    UNCHANGED = "unchanged"
    DONE = "done"
    # Only behind a gateway: it waits for a person, or may run and has not ended yet.
    PENDING = "pending"
    RUNNING = "running"


class Ending(enum.StrEnum):
    """How far a change has come whose status is `done`."""

    COMPLETE = "complete"
    UNCHECKED = "unchecked"
    # An action has left an automation or script running in HA.
    RUNS_ON = "runs_on"
    AFTER_RESTART = "after_restart"
    IN_PART = "in_part"


class ChangeKind(enum.StrEnum):
    """What a record in the journal is of."""

    CHANGE = "change"
    UNDO = "undo"
    # Actions alone, with nothing to take back.
    ACTION = "action"


class ChangeStatus(enum.StrEnum):
    """How a change stands in the journal."""

    RUNNING = "running"
    # The files are back, and HA has yet to be told.
    RESTORED = "restored"
    DONE = "done"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    # An action was cut off.
    UNKNOWN = "unknown"


class RequestStatus(enum.StrEnum):
    """How an agent's request stands in the gateway's database."""

    PENDING = "pending"
    APPROVED = "approved"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"
    # By the policy or by a guardian.
    DENIED = "denied"
    # It could not be planned.
    INVALID = "invalid"
    # It was approved, but no longer passed when it was judged again.
    REFUSED = "refused"
    LAPSED = "lapsed"
    WITHDRAWN = "withdrawn"


class StepOutline(TypedDict):
    """What a step touches: by its `type`, a `file`, an API's `target` or an `action`."""

    type: str
    file: NotRequired[str]
    target: NotRequired[str]
    action: NotRequired[str]


class LossRow(TypedDict):
    """A side effect that needs consent."""

    code: str
    subject: str
    message: str


class WrittenEntry(TypedDict):
    """An entry that a change wrote, as HA runs it afterwards."""

    id: str
    entity_id: str | None
    state: str | None
    file: NotRequired[str]
    line: NotRequired[int]


class HoldRow(TypedDict):
    """Automations that were switched off during a change, and for how long."""

    automations: list[str]
    seconds: float


class Preview(TypedDict):
    """What a change would do."""

    status: ReportStatus
    plan: str
    title: str
    steps: list[StepOutline]
    diff: str
    notes: list[str]
    warnings: list[str]
    warning_codes: list[str]
    losses: list[LossRow]
    held: list[str]
    undoable: bool
    checked: bool
    restart_needed: bool
    details: Json
    # From a gateway: what its policy would decide.
    policy: NotRequired[str]
    # With --backtest.
    backtest: NotRequired["Backtests"]


class Outcome(Preview):
    """The answer to applying a change. For one that changes nothing, it is just the preview."""

    id: NotRequired[str]
    # Once it is done. `results` holds what each action returned.
    entries: NotRequired[list[WrittenEntry]]
    holds: NotRequired[list[HoldRow]]
    results: NotRequired[list[Any]]
    # From the journal, which keeps no results.
    ending: NotRequired[Ending]
    # From a gateway, while the request is open.
    expires: NotRequired[str]


class OpenRequest(TypedDict):
    """A gateway's answer about a request that has not ended."""

    status: ReportStatus
    id: str
    expires: str


def as_outcome(preview: Preview) -> Outcome:
    """A copy of a preview, to which the keys of an outcome can be added."""
    return cast("Outcome", preview.copy())


def ending_of(outcome: Outcome) -> Ending:
    """Only a complete change may be called "Done"."""
    if "ending" in outcome:
        return outcome["ending"]
    if not outcome["checked"]:
        return Ending.UNCHECKED
    if outcome["restart_needed"]:
        return Ending.AFTER_RESTART if outcome["diff"] else Ending.IN_PART
    for result in outcome.get("results", ()):
        if isinstance(result, dict) and result.get("unfinished"):
            return Ending.RUNS_ON
    return Ending.COMPLETE


def has_ended(answer: Outcome | OpenRequest) -> TypeGuard[Outcome]:
    """Whether an answer is the last word on its change."""
    return answer["status"] not in (ReportStatus.PENDING, ReportStatus.RUNNING)
