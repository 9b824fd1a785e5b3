"""A request's life: judged, waiting, decided, and run at most once. All on the event loop."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from handrail_engine.changes.applying import outcome
from handrail_engine.errors import (
    AuthError,
    ConflictError,
    HandrailError,
    LimitError,
    NotFoundError,
    RefusedError,
    TimedOutError,
    UnreachableError,
    from_wire,
)
from handrail_engine.home import Home
from handrail_engine.protocol.reports import (
    OpenRequest,
    Outcome,
    Preview,
    ReportStatus,
    RequestStatus,
    as_outcome,
)
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.times import iso

from .judge_and_runner import JudgeAndRunner
from .judging import Judgement
from .policy import ALLOW, ASK, DENY
from .sealing import holds
from .wording import failure, short_of_done

_LOGGER = logging.getLogger(__name__)
# A caller that waits asks again this often, which shows that it is still there.
HOLD_SECONDS = 10
ABSENT_SECONDS = 15
RUNNING_AT_ONCE = 8
JUDGING_ATTEMPTS = 20
_NOTHING = "Nothing was changed."
_FINAL = "Nothing was changed. This is final: do not look for another way to the same end."
_OUTDATED = "What it would change or set off is no longer as it was when it was asked for"


@dataclass
class _Open:
    id: str
    agent: str
    status: RequestStatus
    expires: float
    detached: bool
    callers: int = 0
    seen: float = field(default_factory=time.time)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Approvals:
    """Every change of status is on disk before anything follows from it."""

    def __init__(self, gateway: JudgeAndRunner) -> None:
        self._gateway = gateway
        self._store = gateway.store
        self._open: dict[str, _Open] = {}
        # Ids that a caller was told never arrived; one that straggles in must not run.
        self._void: deque[str] = deque(maxlen=1000)
        self._slots = asyncio.Semaphore(RUNNING_AT_ONCE)
        self._editing = asyncio.Lock()
        self.stopping = False
        # Each is called with a request's id and status, when that changes or it goes out of date.
        self.listeners: list[Callable[[str, RequestStatus], None]] = []

    async def resume(self) -> None:
        """Take up what the last run of the add-on left open."""
        gateway = self._gateway
        columns = "id, agent, status, expires, detached"
        for row in self._store.requests("ended IS NULL", columns=columns):
            row["status"] = RequestStatus(row["status"])
            request = self._open[row["id"]] = _Open(**row)
            if not gateway.admits(request.agent):
                self._end(request, RequestStatus.UNKNOWN, _from_a_backup(request.id))
                continue
            if request.status != RequestStatus.RUNNING:
                gateway.spawn(self._attend(request))
                continue
            try:
                result = await gateway.run(request.agent, outcome, request.id)
            except HandrailError:
                cut_off = UnreachableError(
                    f"The add-on stopped while it ran request {request.id}",
                    "It may or may not have taken effect, and is never repeated: look first.",
                    code="outcome_unknown",
                    outcome="unknown",
                )
                self._end(request, RequestStatus.UNKNOWN, cut_off)
            else:
                self._finish(request, {**result, "entries": []})

    async def submit(self, agent: str, body: Json) -> Outcome:
        """Judge a change. Return its result if the policy allows it, or else that it waits."""
        gateway = self._gateway
        request_id = body["id"]
        self._admit(agent, request_id)
        now = time.time()
        row = {"id": request_id, "agent": agent, "time": now}
        try:
            preview, judged = await self._judged(agent, body)
        except HandrailError as error:
            self._admit(agent, request_id)
            title = some(edit["op"][:40] for edit in body["edits"])
            is_denied = isinstance(error, RefusedError)
            status = RequestStatus.DENIED if is_denied else RequestStatus.INVALID
            self._store.add(**row, title=title, verdict=DENY, view={}, **_ending(status, error))
            raise
        if judged is None:
            return as_outcome(preview)
        if judged.verdict.decision == ASK and _edits_files(preview):
            judged.view["edits_files"] = True
            judged.view["backtest"] = await gateway.backtest(agent, body["edits"])
        self._admit(agent, request_id)
        verdict = judged.verdict.decision
        row |= {"title": judged.view["title"][:500], "verdict": verdict, "view": judged.view}
        row |= {"plan": preview["plan"]}
        if verdict != ASK:
            row |= {"approver": "the policy", "decided": now}
        if verdict == DENY:
            refusal = denial(judged.view["reasons"])
            self._store.add(**row, **_ending(RequestStatus.DENIED, refusal))
            raise refusal
        status = RequestStatus.PENDING
        if verdict == ALLOW:
            status = RequestStatus.APPROVED
        request = _Open(
            request_id,
            agent,
            status,
            expires=now + gateway.policy.limits["lapse_seconds"],
            detached=not body["wait"],
        )
        row |= {"status": request.status, "expires": request.expires, "detached": request.detached}
        self._store.add(**row, seal=judged.seal, nonce=secrets.token_hex(8), edits=body["edits"])
        self._open[request_id] = request
        gateway.spawn(self._attend(request))
        self._tell(request)
        if verdict != ALLOW:
            return {**as_outcome(preview), **_waiting(request)}
        return {**as_outcome(preview), **await self.wait(agent, request_id)}

    async def _judged(self, agent: str, change: Json) -> tuple[Preview, Judgement | None]:
        """Judge a home that stands still: halfway through a rename, no rule names the entity."""
        addon = self._gateway.addon
        version = await addon.run(addon.own_caller(), _settled)
        for _ in range(JUDGING_ATTEMPTS):
            result = await self._gateway.judge(agent, change["edits"], change["plan"])
            before = version
            version = await addon.run(addon.own_caller(), _settled)
            if version == before:
                return result
        raise ConflictError("The home kept changing while the request was judged", _NOTHING)

    def _admit(self, agent: str, request_id: str) -> None:
        if request_id in self._void or self._store.request(request_id, "id"):
            raise ConflictError(f"Request {request_id} was sent before", code="repeated")
        if not self._gateway.admits(agent):
            raise AuthError(f"The agent {agent} has been revoked")
        most = self._gateway.policy.limits["pending"]
        if sum(request.agent == agent for request in self._open.values()) >= most:
            raise LimitError(f"{agent} has {most} requests open already", "Wait for one to end.")

    async def wait(
        self, agent: str, request_id: str, seconds: float = HOLD_SECONDS
    ) -> Outcome | OpenRequest:
        """For the agent that made it: how a request ended, or after a while that it has not."""
        request = self._open.get(request_id)
        if request and request.agent == agent:
            request.callers += 1
            request.stirred.set()
            try:
                await self.ended(request_id, min(seconds, HOLD_SECONDS))
            except asyncio.CancelledError:
                if not (request.detached or self.stopping):
                    self._withdraw(request, "its caller went away")
                raise
            finally:
                request.callers -= 1
                request.seen = time.time()
                request.stirred.set()
        return self._answer(agent, request_id)

    async def ended(self, request_id: str, seconds: float) -> None:
        """Return once a request has ended, or after so long."""
        if request := self._open.get(request_id):
            await _until(request.ended, seconds)

    def withdraw(self, agent: str, request_id: str) -> Outcome | OpenRequest:
        """Take back a request unless it has begun to run; say how it stands."""
        request = self._open.get(request_id)
        if request and request.agent == agent:
            self._withdraw(request, "its caller took it back")
        return self._answer(agent, request_id)

    def withdraw_all(self, agent: str) -> None:
        """For an agent that has been revoked."""
        for request in [opened for opened in self._open.values() if opened.agent == agent]:
            self._withdraw(request, "its agent was revoked")

    def decide(self, request_id: str, approver: str, *, allow: bool) -> None:
        """A person's word. Only the first counts, and only in time."""
        request = self._open.get(request_id)
        if request and request.status == RequestStatus.PENDING and time.time() >= request.expires:
            self._lapse(request)
        if request is None or request.status != RequestStatus.PENDING:
            raise not_waiting(request_id, self._store.request(request_id))
        decided = {"approver": approver, "decided": time.time()}
        if allow:
            self._set(request, status=RequestStatus.APPROVED, **decided)
        else:
            hint = _FINAL
            if self._store.request(request_id, "view")["view"].get("outdated"):
                hint = f"{_NOTHING} It had gone out of date; ask again if it is still wanted."
            refusal = RefusedError("A guardian denied the request", hint, code="denied")
            self._set(request, **_ending(RequestStatus.DENIED, refusal), **decided)

    def _answer(self, agent: str, request_id: str) -> Outcome | OpenRequest:
        row = self._store.request(request_id, "agent, status, answer")
        if row.get("agent") != agent:
            self._void.append(request_id)
            raise NotFoundError(f"The gateway has no request {request_id} of yours", _NOTHING)
        if request := self._open.get(request_id):
            return _waiting(request)
        if row["answer"] is None:
            raise NotFoundError(f"Request {request_id} is {row['status']}; its answer is not kept")
        if "error" in row["answer"]:
            raise from_wire(row["answer"])
        answer: Outcome = row["answer"]
        return answer

    async def _attend(self, request: _Open) -> None:
        while request.status in (RequestStatus.PENDING, RequestStatus.APPROVED):
            request.stirred.clear()
            present = request.detached or request.callers
            until = request.expires if present else request.seen + ABSENT_SECONDS
            if time.time() >= request.expires:
                self._lapse(request)
            elif time.time() >= until:
                self._withdraw(request, "its caller went away")
            elif request.status == RequestStatus.APPROVED and present:
                async with self._slots:
                    await self._run(request)
            else:
                await _until(request.stirred, min(until, request.expires) - time.time())

    async def _run(self, request: _Open) -> None:
        row = self._store.request(request.id, "edits, plan, seal, verdict, view")
        # Two edits of one file must not both start from the same text.
        turn = self._editing if row["view"].get("edits_files") else contextlib.nullcontext()
        try:
            async with turn:
                await self._check_and_apply(request, row)
        except HandrailError as error:
            if not request.ended.is_set():
                said = _outdated() if error.code == "plan_changed" else error
                self._end(request, _status_after(error, request), said)
        except Exception:
            _LOGGER.exception("Request %s failed", request.id)
            crash = HandrailError("The add-on failed", "Look before trying again.", code="internal")
            self._end(request, RequestStatus.UNKNOWN, crash)

    async def _check_and_apply(self, request: _Open, row: Json) -> None:
        plan_id = row["plan"]
        if row["verdict"] == ASK:
            plan_id = await self._check_again(request, row)
        if request.status != RequestStatus.APPROVED:
            return
        self._set(request, status=RequestStatus.RUNNING)
        result = await self._gateway.apply(request.agent, request.id, row["edits"], plan_id)
        self._finish(request, result)

    async def _check_again(self, request: _Open, row: Json) -> str:
        """Raise unless it still does what was shown; return the id of the plan that does so now."""
        preview, judged = await self._judged(request.agent, {"edits": row["edits"], "plan": ""})
        if judged and judged.verdict.decision == DENY:
            raise denial(judged.view["reasons"])
        if judged is None or not holds(row["seal"], judged.seal):
            raise _outdated()
        # Only the losses that were shown are accepted.
        _, dash, losses = row["plan"].partition("-")
        return f"{preview['plan'].partition('-')[0]}{dash}{losses}"

    async def look_again(self, request_id: str) -> None:
        """Mark a waiting request that could not run now, or unmark it. It goes on waiting."""
        request = self._open.get(request_id)
        if request is None or request.status != RequestStatus.PENDING:
            return
        row = self._store.request(request_id, "edits, plan, seal, view")
        reason = ""
        try:
            await self._check_again(request, row)
        except (UnreachableError, TimedOutError, AuthError):
            raise
        except HandrailError as error:
            reason = "Your policy now denies it" if error.code == "denied" else _OUTDATED
        if request.status == RequestStatus.PENDING and reason != row["view"].get("outdated", ""):
            self._store.update(request_id, view=row["view"] | {"outdated": reason}, told=None)
            self._tell(request)

    def _lapse(self, request: _Open) -> None:
        error = TimedOutError(f"Request {request.id} lapsed unanswered", _NOTHING, code="lapsed")
        self._end(request, RequestStatus.LAPSED, error)

    def _withdraw(self, request: _Open, why: str) -> None:
        if request.status in (RequestStatus.PENDING, RequestStatus.APPROVED):
            message = f"Request {request.id} was withdrawn: {why}"
            error = TimedOutError(message, _NOTHING, code="withdrawn")
            self._end(request, RequestStatus.WITHDRAWN, error)

    def _finish(self, request: _Open, result: Outcome) -> None:
        foretold = self._store.request(request.id, "view")["view"].get("notes", [])
        ending = _ending(RequestStatus.DONE, result)
        self._set(request, **ending, outcome=short_of_done(result, foretold))

    def _end(self, request: _Open, status: RequestStatus, error: HandrailError) -> None:
        self._set(request, **_ending(status, error))

    def _set(self, request: _Open, **fields: object) -> None:
        self._store.update(request.id, **fields)
        request.status = RequestStatus(str(fields["status"]))
        request.stirred.set()
        if "ended" in fields:
            self._open.pop(request.id, None)
            request.ended.set()
        self._tell(request)

    def _tell(self, request: _Open) -> None:
        _LOGGER.info("Request %s of %s is %s", request.id, request.agent, request.status)
        for listener in self.listeners:
            listener(request.id, request.status)


def denial(reasons: list[str]) -> RefusedError:
    """The policy's refusal."""
    return RefusedError(f"The policy denies {some(reasons, 3)}", _FINAL, code="denied")


def _from_a_backup(request_id: str) -> UnreachableError:
    return UnreachableError(
        f"Request {request_id} was open in the backup that the add-on was restored from",
        "It may have run since that backup, and is never repeated: look first.",
        code="outcome_unknown",
        outcome="unknown",
    )


def _outdated() -> ConflictError:
    return ConflictError(_OUTDATED, f"{_NOTHING} Ask again.", code="plan_changed")


def not_waiting(request_id: str, row: Mapping[str, Any]) -> HandrailError:
    """The error for a decision that comes too late."""
    if not row:
        return NotFoundError(f"No request {request_id}", "See `handrail gateway pending`.")
    return ConflictError(f"Request {request_id} is {row['status']} already", code="not_pending")


def _edits_files(preview: Preview) -> bool:
    return any(step["type"] == "file" for step in preview["steps"])


def _settled(home: Home) -> str | None:
    """Wait for the change that is under way; return a value that differs after every change."""
    if (version := home.journal.version()) is not None:
        return version
    with home.journal.lock():
        return home.journal.version()


def _status_after(error: HandrailError, request: _Open) -> RequestStatus:
    """How an approved request ends that has raised an error."""
    if error.fields.get("outcome") == "unknown":
        return RequestStatus.UNKNOWN
    if request.status == RequestStatus.RUNNING:
        return RequestStatus.FAILED
    return RequestStatus.REFUSED


def _waiting(request: _Open) -> OpenRequest:
    is_pending = request.status == RequestStatus.PENDING
    status = ReportStatus.PENDING if is_pending else ReportStatus.RUNNING
    return {"status": status, "id": request.id, "expires": iso(request.expires)}


def _ending(status: RequestStatus, answer: Outcome | HandrailError) -> Json:
    fields = {"status": status, "ended": time.time(), "edits": None}
    if isinstance(answer, HandrailError):
        words = failure(answer) if status == RequestStatus.FAILED else answer.message
        return fields | {"answer": answer.to_wire(), "outcome": words[:500]}
    return fields | {"answer": answer}


async def _until(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
