"""The running gateway: who the agents are, and how the engine works for one."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web

from handrail_addon.addon import Addon
from handrail_addon.auth.admins import Caller
from handrail_addon.auth.confirmed import digest
from handrail_addon.change_runner import ChangeRunner
from handrail_addon.outcomes import masked_outcome
from handrail_engine.changes.applying import checked_plan
from handrail_engine.errors import (
    AuthError,
    HandrailError,
    LimitError,
    RefusedError,
    TimedOutError,
    UsageError,
)
from handrail_engine.ha.api import HA
from handrail_engine.home import Actor, Home
from handrail_engine.protocol.cameras import Picture
from handrail_engine.protocol.reports import Outcome, Preview
from handrail_engine.protocol.services import CallAction, ReadByAction
from handrail_engine.secrecy.boundary import Boundary
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

from .agent_home import AgentHome
from .agents import Agents
from .approvals import Approvals, denial
from .deed import Deed
from .judging import Judgement, judge
from .kept_states import KeptStates
from .policy import ALLOW, DEFAULT, DENY, NO_RULE, Policy
from .reach import guard_of
from .store import Store
from .written import WrittenNumbers

if TYPE_CHECKING:
    from handrail_commands.mcp_tool.jobs import Jobs

T = TypeVar("T")
_LOGGER = logging.getLogger(__name__)
# So that no agent can take every worker from the administrators.
READS_AT_ONCE = 6
# A judgement holds all of a home's registries in memory.
JUDGEMENTS_AT_ONCE = 2
# No request waits longer for its backtest.
BACKTEST_SECONDS = 6
_WITHHELD = "not shown to this agent"


class Gateway:
    """Made on the event loop. Whatever it hands back for an agent is masked already."""

    def __init__(self, addon: Addon, runs: ChangeRunner) -> None:
        settings = addon.settings
        self.addon = addon
        self.store = Store(settings.data_dir / "gateway.db")
        stored = self.store.run("SELECT value FROM settings WHERE name = 'policy'")
        self.policy = Policy(stored[0]["value"] if stored else DEFAULT)
        self.agents = Agents(self.store, settings)
        self.written = WrittenNumbers(self.store)
        self.approvals = Approvals(self)
        # What is wrong with a way of reaching the guardians, by its name.
        self.problems: dict[str, str] = {}
        # For each agent, the commands that each of its connections has open at Core.
        self.relayed: dict[str, dict[int, dict[int, int]]] = defaultdict(dict)
        # The pictures that agents may collect, by agent and camera.
        self.pictures: dict[tuple[str, str], Picture] = {}
        # For each agent that has used MCP, its open calls and recent previews.
        self.mcp_jobs: dict[str, Jobs] = {}
        self._runs = runs
        self._states = KeptStates(addon.own_link())
        self._recent: dict[tuple[str, str], deque[float]] = defaultdict(deque)
        self._reading: dict[str, asyncio.Semaphore] = {}
        self._judging = asyncio.Semaphore(JUDGEMENTS_AT_ONCE)
        self._backtesting = asyncio.Semaphore()
        self._tasks: set[asyncio.Task[None]] = set()

    def set_policy(self, text: str) -> None:
        """Replace the policy. It also holds for requests that are waiting."""
        policy = Policy(text)
        self.store.run("REPLACE INTO settings VALUES ('policy', ?)", text)
        self.policy = policy

    async def revoke(self, name: str) -> None:
        """End an agent's access, and withdraw what it has waiting."""
        try:
            self.agents.remove(name)
        finally:
            self.approvals.withdraw_all(name)
            self.mcp_jobs.pop(name, None)

    def admits(self, name: str) -> bool:
        """Whether an agent still has access."""
        return self.agents.admits(name)

    def require_access(self, name: str) -> None:
        """Raise for an agent that is suspended, or was revoked while a call of its own runs."""
        if self.admits(name):
            return
        if name in self.agents.names():
            raise AuthError(
                f"The agent {name} is suspended, as the add-on was restored from a backup",
                "An administrator can let it in again, in the panel or with"
                f" `handrail gateway agent resume {name}`.",
                code="suspended",
            )
        raise AuthError(f"The agent {name} has been revoked")

    async def admit(self, agent: str, limit: str) -> None:
        """Let one step of an MCP call pass, as the gateway's port would a request."""
        self.require_access(agent)
        self.count(agent, limit)

    def agent_of(self, token: str) -> str:
        """The agent that a token belongs to."""
        if token.isascii() and (name := self.agents.with_digest(digest(token))):
            self.require_access(name)
            return name
        raise AuthError("The gateway does not know this token", "Ask an administrator for one.")

    def count(self, agent: str, limit: str) -> None:
        """Count a request against one of the policy's limits for a minute."""
        recent = self._recent[agent, limit]
        now = time.monotonic()
        most = self.policy.limits[limit]
        while recent and recent[0] < now - 60:
            recent.popleft()
        if len(recent) >= most:
            raise LimitError(f"{agent} is over the limit {limit}: {most}", "Wait a minute.")
        recent.append(now)

    def caller(self, agent: str) -> Caller:
        """An agent reaches Core as the add-on."""
        return self.addon.own_caller(Actor(agent, agent=True))

    def home(self, **parts: Any) -> Home:
        """From a worker thread: an agent's setting."""
        home = AgentHome(**parts)
        home.boundary.guesses = self.written.copy()
        home.renders = self.policy.on_rendering(home.actor.name) == ALLOW
        return home

    async def query(self, agent: str, name: str, params: Json) -> Any:
        """Run a read."""
        if name == ReadByAction.op:
            await self._require_allowed(agent, {"op": CallAction.op, "params": params})
        return await self._work(self._slots(agent), agent, lambda home: home.query(name, params))

    async def _require_allowed(self, agent: str, call: Json) -> None:
        """An action that only reads needs no `allow`, but a `deny` or an `ask` holds for it."""
        _, judgement = await self.judge(agent, [call])
        if judgement and judgement.verdict.decision == DENY:
            raise denial(judgement.view["reasons"])
        if judgement and judgement.verdict.decision != ALLOW:
            raise RefusedError("The policy asks a person about this read", code="needs_approval")

    async def run(self, agent: str, job: Callable[..., Outcome], *args: Any) -> Outcome:
        """Run `job(home, *args)`, which reports on a change, in a worker thread."""
        slots = self._slots(agent)
        return await self._work(slots, agent, lambda home: home.boundary.change(job(home, *args)))

    def masked(self, value: Any) -> Any:
        """From a worker thread: something from HA's own API, as an agent may see it."""
        known = self.addon.home(self.addon.own_caller()).known_secrets
        ha = HA(self.addon.link).unmasked()
        masker = known.masker(ha, guarded=True, streaming=True)
        boundary = Boundary(masker, guarded=True)
        boundary.guesses = self.written.copy()
        return boundary.mask(value)

    def _slots(self, agent: str) -> asyncio.Semaphore:
        return self._reading.setdefault(agent, asyncio.Semaphore(READS_AT_ONCE))

    async def _work(self, slots: asyncio.Semaphore, agent: str, job: Callable[[Home], T]) -> T:
        def masked() -> T:
            home = self.addon.home(self.caller(agent))
            try:
                return job(home)
            except HandrailError as error:
                raise home.boundary.error(error) from None
            finally:
                home.look_again()

        await slots.acquire()

        def release(done: asyncio.Future[Any]) -> None:
            slots.release()
            self.addon.tidier.after_job()
            done.exception()  # nobody may be left to look at it

        # A thread cannot be cancelled, so it keeps its slot when its caller hangs up.
        working = self.addon.loop.run_in_executor(None, masked)
        working.add_done_callback(release)
        return await asyncio.shield(working)

    async def judge(
        self, agent: str, edits: list[Json], plan_id: str = ""
    ) -> tuple[Preview, Judgement | None]:
        """A change's preview, and its judgement unless it changes nothing."""

        def job(home: Home) -> tuple[Preview, Judgement | None]:
            if states := self._states.now():
                home.states = states
            return judged(home, self.policy, edits, plan_id)

        return await self._work(self._judging, agent, job)

    async def preview(self, agent: str, edits: list[Json]) -> Preview:
        """A change's preview, with what the policy would decide."""
        preview, judgement = await self.judge(agent, edits)
        if judgement:
            preview["policy"] = decision = judgement.verdict.decision
            preview["notes"].append(_forecast(decision, judgement.view["reasons"]))
        return preview

    async def backtest(self, agent: str, edits: list[Json]) -> list[str]:
        """For a guardian: what a change would have done. Empty while the twin is off."""
        if not self.addon.settings.options.get("twin"):
            return []

        def lines(home: Home) -> list[str]:
            from .backtest import backtest_lines

            return backtest_lines(home, edits, BACKTEST_SECONDS)

        try:
            async with asyncio.timeout(BACKTEST_SECONDS):
                return await self._work(self._backtesting, agent, lines)
        except (TimeoutError, TimedOutError):
            return [f"No backtest: it takes over {BACKTEST_SECONDS} s."]
        except HandrailError as error:
            return [f"No backtest: {error.message}."]
        except Exception:
            _LOGGER.exception("A backtest failed")
            return ["No backtest: it failed, and the add-on's log says why."]

    async def apply(self, agent: str, change_id: str, edits: list[Json], plan_id: str) -> Outcome:
        """Make a change that is allowed or approved."""
        caller = self.caller(agent)
        self.written.add(await self.addon.run(caller, _guesses_in, edits))
        running = self._apply(caller, change_id, edits, plan_id)
        return await masked_outcome(self.addon, caller, running, edits)

    async def _apply(
        self, caller: Caller, change_id: str, edits: list[Json], plan_id: str
    ) -> Outcome:
        blind = self.policy.on_rendering(caller.actor.name) == DENY
        try:
            result = await self._runs.apply(caller, change_id, edits, plan_id)
        except HandrailError as error:
            if blind and error.fields.get("cause") == "does_not_render":
                error.message = f"The template does not render; the reason is {_WITHHELD}"
            raise
        if blind:
            result["entries"] = [{**entry, "state": _WITHHELD} for entry in result["entries"]]
            for index, code in enumerate(result["warning_codes"]):
                if code == "template_logged":
                    result["warnings"][index] = f"What HA logged about it is {_WITHHELD}."
        return result

    def spawn(self, job: Coroutine[Any, Any, None]) -> None:
        """Run something in the background until the add-on stops."""
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _LOGGER.error("A job of the gateway failed", exc_info=error)


def judged(
    home: Home, policy: Policy, edits: list[Json], plan_id: str = ""
) -> tuple[Preview, Judgement | None]:
    """Plan and judge a change for the agent that the home names."""
    try:
        plan = checked_plan(home, edits, plan_id)
    except UsageError:
        # An action that is denied outright is not worth correcting.
        for params in (edit["params"] for edit in edits if "call" in edit["op"]):
            action = str(params.get("action", "")).strip().lower()
            if guard := guard_of(Deed("call", action)):
                verdict = policy.judge(home.actor.name, [Deed("call", action, guard=guard)])
                if verdict.decision == DENY:
                    raise denial(verdict.reasons) from None
        raise
    boundary = home.boundary
    for call in plan.draft.details.get("calls", ()):
        if "value" in call["data"] and boundary.masker.password_ids.intersection(call["entities"]):
            boundary.learn([str(call["data"]["value"])])
    preview = plan.preview()
    judgement = judge(plan, preview, policy) if plan.steps else None
    if judgement:  # the agent is told these too
        judgement.view["reasons"] = boundary.mask(judgement.view["reasons"])
    return boundary.change(preview), judgement


def _forecast(decision: str, reasons: list[str]) -> str:
    if decision == ALLOW:
        return "The policy allows this."
    if decision == DENY:
        return f"The policy denies this: {some(reasons, 3)}."
    waits = "This will wait for a person's approval."
    if special := [reason for reason in reasons if not reason.endswith(f"({NO_RULE})")]:
        return f"{waits} The reason: {some(special, 3)}."
    return waits


def _guesses_in(home: Home, edits: list[Json]) -> set[str] | None:
    home.boundary.hear([edit["params"] for edit in edits])
    return home.boundary.guesses


GATEWAY = web.AppKey("gateway", Gateway)
