"""Behind a gateway: send a request once, then stay with it until a person has decided."""

import contextlib
import time
from contextlib import closing
from typing import cast

from handrail_commands.framework.host import Host
from handrail_engine.errors import HandrailError, NotFoundError, TimedOutError, UnreachableError
from handrail_engine.protocol.reports import OpenRequest, Outcome, ReportStatus, has_ended
from handrail_engine.util.json import Json

from .connection import Connection

# The gateway answers every ten seconds, and takes a caller that stops asking to have gone.
_ASK_SECONDS = 30
_LAST_WORD_SECONDS = 5
# Time for the add-on to restart.
AWAY_SECONDS = 120
_RETRY_SECONDS = 0.5


class Approval:
    """One request. A `timeout` withdraws it; when the host must answer, it stays open."""

    def __init__(
        self, connection: Connection, host: Host, request_id: str, timeout: float | None
    ) -> None:
        self._connection = connection
        self._host = host
        self._id = request_id
        self._end = time.monotonic() + (timeout or float("inf"))

    def submit(self, request: Json, *, wait: bool) -> Outcome:
        """Send it. Unless it runs at once, wait for the decision, or else return its id."""
        try:
            # The gateway withdraws a request whose caller said that it would stay, and hangs up.
            first = self._send(request | {"wait": wait and self._host.answer_by is None})
            if first and (has_ended(first) or not wait):
                return first
            if self._host.when_abandoned(self._let_go):
                return self._give_up()
            last = self.wait()
        except KeyboardInterrupt:
            self._let_go()
            raise
        if last and has_ended(last):
            return last
        if time.monotonic() >= self._end:
            return self._give_up()
        if first is None:
            raise self._unknown(TimedOutError, "the gateway's first reply was lost")
        return {**first, "status": (last or first)["status"]}

    def _send(self, request: Json) -> Outcome | None:
        """The gateway's answer; None if that was lost, and only asking tells the outcome."""
        companion = self._connection.companion
        try:
            answer: Outcome = companion.call("/api/apply", request)
        except (UnreachableError, TimedOutError) as error:
            if companion.answered(error):
                raise
            return None
        return answer

    def wait(self) -> Outcome | OpenRequest | None:
        """Its outcome. If the time runs out first, how it last stood, if that was heard."""
        companion = self._connection.companion
        last: Outcome | OpenRequest | None = None
        heard = time.monotonic()
        end = min(self._end, heard + self._host.seconds_left())
        while (left := end - time.monotonic()) > 0:
            if last is None or last["status"] == ReportStatus.PENDING:
                self._host.progress(f"Waiting for approval of request {self._id}...")
            question: Json = {"id": self._id}
            if end < self._end:
                question["seconds"] = left
                left += _LAST_WORD_SECONDS
            self._connection.begin(min(left, _ASK_SECONDS))
            try:
                last = cast("Outcome | OpenRequest", companion.call("/api/outcome", question))
            except (UnreachableError, TimedOutError) as error:
                if companion.answered(error):
                    raise
                if time.monotonic() - heard > AWAY_SECONDS:
                    raise self._unknown(UnreachableError, error.message) from None
                if isinstance(error, UnreachableError):
                    time.sleep(_RETRY_SECONDS)
                continue
            if has_ended(last):
                break
            heard = time.monotonic()
        return last

    def withdraw(self) -> Outcome | OpenRequest:
        """Take it back. Raises its error if it ended without running, as it then has."""
        with closing(Connection(self._connection.instance)) as fresh:
            fresh.begin(_LAST_WORD_SECONDS)
            try:
                answer: Outcome | OpenRequest = fresh.companion.call(
                    "/api/withdraw", {"id": self._id}
                )
            except (UnreachableError, TimedOutError) as error:
                if fresh.companion.answered(error):
                    raise
                raise self._unknown(type(error), error.message) from None
        return answer

    def _let_go(self) -> None:
        with contextlib.suppress(HandrailError):
            self.withdraw()

    def _give_up(self) -> Outcome:
        try:
            answer = self.withdraw()
        except (TimedOutError, NotFoundError) as error:
            if error.code not in ("withdrawn", "not_found"):
                raise
            message = f"No decision came in time, so request {self._id} was withdrawn"
            raise TimedOutError(message, error.hint, code="withdrawn") from None
        if not has_ended(answer):
            raise self._unknown(TimedOutError, "it was approved and is still running")
        return answer

    def _unknown(self, kind: type[HandrailError], why: str) -> HandrailError:
        return kind(
            f"The outcome of request {self._id} is not known: {why}",
            f"See `handrail gateway wait {self._id}` before you try again.",
            code="outcome_unknown",
            change=self._id,
        )
