"""Run an agent's command lines inside the add-on, with the reach that its own client would have."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any, NoReturn, cast

from handrail_addon.web import APPLY, PLAN, QUERY, checked_body
from handrail_commands.dispatch.runner import run
from handrail_commands.framework.context import Context, Reply, new_change_id
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import Change, Result
from handrail_engine.errors import HandrailError, LimitError, RefusedError
from handrail_engine.ha.api import HA
from handrail_engine.protocol.reports import OpenRequest, Outcome, Preview, has_ended
from handrail_engine.protocol.requests import Query, Where
from handrail_engine.util.json import encode

from .agent_link import AgentLink
from .gateway import Gateway

# A command holds one of its agent's few threads for as long as it runs.
MAX_SECONDS = 3700


class AgentSession:
    """One agent's calls over MCP."""

    commands = Context.commands
    is_agent = True

    def __init__(self, gateway: Gateway, agent: str) -> None:
        self._gateway = gateway
        self._agent = agent

    @contextlib.contextmanager
    def running(self, invocation: Invocation, host: Host, line: str) -> Iterator[Result]:  # noqa: ARG002
        """Run an admitted line."""
        yield run(invocation, AgentContext(self._gateway, self._agent, invocation, host))


class AgentContext(Context):
    """Used in a thread. Everything goes through the gateway, as JSON, just as over its API."""

    def __init__(self, gateway: Gateway, agent: str, invocation: Invocation, host: Host) -> None:
        super().__init__(invocation.options, host, invocation.seconds)
        self._gateway = gateway
        self._approvals = gateway.approvals
        self._agent = agent
        self._wait = gateway.addon.wait

    @property
    def is_agent(self) -> bool:
        """Always."""
        return True

    @property
    def ha(self) -> HA:
        """The few reads of Core's API that an agent may make, masked."""
        return HA(AgentLink(self._gateway, self._agent))

    def local_home(self) -> NoReturn:
        """An agent's command gets no home of its own to work on."""
        raise _out_of_reach()

    def allow(self, seconds: float) -> None:
        """Refuse a command that would run for hours."""
        if seconds > MAX_SECONDS:
            raise LimitError("Over MCP a command may run for an hour at most")

    def query(self, request: Query[Reply]) -> Reply:
        """Run one of the engine's reads."""
        self._admit(request.runs_in, "reads_per_minute")
        body = checked_body(encode({"name": request.op, "params": request.params}), QUERY)
        answer = self._wait(self._gateway.query(self._agent, body["name"], body["params"]))
        return cast("Reply", _as_sent(answer))

    def preview(self, change: Change) -> Preview:
        """Plan and judge a change."""
        self._admit(change.runs_in, "reads_per_minute")
        edits = checked_body(encode({"edits": change.to_wire()}), PLAN)["edits"]
        return cast("Preview", _as_sent(self._wait(self._gateway.preview(self._agent, edits))))

    def apply(self, change: Change, plan: str = "") -> Outcome:
        """Ask for a change, and stay with it for as long as the host can."""
        self._admit(change.runs_in, "per_minute")
        request_id = new_change_id()
        body = checked_body(
            encode({"id": request_id, "edits": change.to_wire(), "plan": plan}), APPLY
        )
        first: Outcome = _as_sent(
            self._wait(self._approvals.submit(self._agent, body | {"wait": False}))
        )
        if has_ended(first) or self.options.no_wait:
            return first
        if self.host.when_abandoned(lambda: self._let_go(request_id)):
            self._let_go(request_id)
        timeout = self.options.timeout
        gives_up = timeout is not None and timeout <= self.host.seconds_left()
        last = self.await_request(request_id)
        if gives_up and not has_ended(last):
            last = self.withdraw_request(request_id)
        return last if has_ended(last) else {**first, "status": last["status"]}

    def await_request(self, request_id: str) -> Outcome | OpenRequest:
        """How a request ends, or how it stands when the time runs out."""
        seconds = min(self.options.timeout or MAX_SECONDS, self.host.seconds_left())
        end = time.monotonic() + seconds
        while True:
            left = end - time.monotonic()
            answer = self._wait(self._approvals.wait(self._agent, request_id, left))
            if has_ended(answer) or time.monotonic() >= end:
                return cast("Outcome | OpenRequest", _as_sent(answer))

    def withdraw_request(self, request_id: str) -> Outcome | OpenRequest:
        """Take a request back. Raises its error if it has ended without running."""

        async def withdraw() -> Outcome | OpenRequest:
            return self._approvals.withdraw(self._agent, request_id)

        return self._wait(withdraw())

    def _let_go(self, request_id: str) -> None:
        if self._approvals.stopping:  # waiting requests survive a restart
            return
        with contextlib.suppress(HandrailError):
            self.withdraw_request(request_id)

    def _admit(self, where: Where, limit: str) -> None:
        if where is Where.CLIENT_ONLY:
            raise _out_of_reach()
        self._wait(self._gateway.admit(self._agent, limit))


def _as_sent(value: object) -> Any:
    """A copy: a reply may share parts with what the add-on keeps."""
    return json.loads(encode(value))


def _out_of_reach() -> RefusedError:
    return RefusedError("That is out of an agent's reach", "Ask an administrator to run it.")
