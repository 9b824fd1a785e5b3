"""How a run that a call started ended: HA reports success even if an automation fails."""

import time

from handrail_engine.diagnosis.why import Examiner
from handrail_engine.errors import RejectedError
from handrail_engine.ha.api import Reply
from handrail_engine.home import Home
from handrail_engine.home.runnables import Runnable, runnables
from handrail_engine.home.traces import fetch_all, runs_of, short_id
from handrail_engine.protocol.services import RunOutcome
from handrail_engine.util.json import Json

from .pauses import Pause, pause_of

# A run that neither ends nor settles into a wait is left to itself after so long.
PATIENCE_SECONDS = 12
_POLL_SECONDS = 0.5
# These mean that the run did not do its work.
_FAILED = ("error", "template_error", "missing_action")


class Runs:
    """The automations or scripts that a call starts."""

    def __init__(self, home: Home, action: str, entity_ids: list[str]) -> None:
        self._home = home
        self._started: list[Runnable] = []
        # The ids of the runs from before the call.
        self._earlier: set[str] = set()
        kind, _, verb = action.partition(".")
        has_target = verb in ("trigger", "turn_on")
        for runnable in runnables(home, kind):
            if not runnable.state:
                continue
            is_called = runnable.entity_id in entity_ids if has_target else runnable.key == verb
            if is_called:
                self._started.append(runnable)
                self._earlier.update(run["run_id"] for run in self._runs(runnable))

    def outcomes(self, context: str | None) -> list[RunOutcome]:
        """Each run's end; raises if one failed. A call that HA refused has no context."""
        return [self._outcome(runnable, context) for runnable in self._started]

    def ends_soon(self, call: Reply) -> bool:
        """Wait for the call's reply, unless its runs settle into a wait or take long."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        examiner = None
        while not call.has_come(_POLL_SECONDS):
            examiner = examiner or Examiner(self._home)
            pauses = [self._pause(examiner, runnable) for runnable in self._started]
            if time.monotonic() > give_up or all(pause and pause.has_settled for pause in pauses):
                return call.has_come(0)
        return True

    def context_so_far(self) -> str:
        """The context of a run whose call has not been answered."""
        runnable = self._started[0]
        if trace := self._own_trace(runnable, None):
            return str(trace["context"]["id"])
        # A run that starts writes its entity's state.
        states = self._home.ha.states(ids=[str(runnable.entity_id)]).result()
        return "".join(state["context"]["id"] for state in states.values())

    def _pause(self, examiner: Examiner, runnable: Runnable) -> Pause | None:
        trace = self._own_trace(runnable, None)
        return pause_of(examiner, examiner.run(runnable, trace)) if trace else None

    def _runs(self, runnable: Runnable) -> list[Json]:
        return runs_of(self._home.ha.unmasked(), runnable) or []

    def _own_trace(self, runnable: Runnable, context: str | None) -> Json | None:
        """The trace of the run that the call started."""
        new = [run for run in self._runs(runnable) if run["run_id"] not in self._earlier]
        for trace in fetch_all(self._home.ha.unmasked(), new):
            if trace and context in (None, trace["context"]["id"], trace["context"]["parent_id"]):
                return trace
        return None

    def _outcome(self, runnable: Runnable, context: str | None) -> RunOutcome:
        trace = self._own_trace(runnable, context)
        if trace is None:
            return {
                "id": runnable.id,
                "result": "started; no trace shows how it ended",
                "causes": [],
            }
        examiner = Examiner(self._home)
        causes = examiner.explain(runnable, trace)
        shown = self._home.masker.data([cause.to_json() for cause in causes])
        stopped = trace["script_execution"] == "failed_conditions"
        for cause, text in zip(causes, shown, strict=True):
            if stopped or cause.code in _FAILED or cause.in_action:
                raise RejectedError(
                    f"{runnable.name} ({runnable.entity_id}) did not do all its work:"
                    f" {text['message']}",
                    f"Any earlier steps did run. See `handrail trace show {short_id(trace)}`.",
                    code="run_failed",
                    causes=shown,
                )
        result = trace["script_execution"] or "running"
        if result == "aborted":
            result = "stopped early"
        outcome: RunOutcome = {
            "id": runnable.id,
            "result": result,
            "trace": short_id(trace),
            "causes": shown,
        }
        if trace["state"] == "running":
            pause = pause_of(examiner, examiner.run(runnable, trace))
            outcome["at"] = {"words": pause.words, "file": pause.file, "line": pause.line}
        return outcome
