"""Calls that take longer than an MCP host waits: they run on, and `wait ID` gets the answer."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

from handrail_commands.framework.context import new_change_id
from handrail_commands.framework.host import Host
from handrail_engine.protocol.cameras import Picture

from .calls import Calls
from .lines import as_request_wait, waited_for

# Most hosts give up after a minute.
HOST_SECONDS = 45
RUNNING_AT_ONCE = 16
_KEPT_ANSWERS = 20
# A wait for a person ends so much earlier, since its own answer says more.
_MARGIN_SECONDS = 3


class Finished(NamedTuple):
    """What a call is answered with."""

    blocks: list[str]
    failed: bool = False
    pictures: Sequence[Picture] = ()


def refusal(text: str) -> Finished:
    """The answer to a call that is not run."""
    return Finished([f"error: {text}"], failed=True)


class Jobs:
    """One caller's calls. Used on the event loop; each call has a thread."""

    def __init__(
        self, calls: Calls, seconds: float = HOST_SECONDS, *, pictures: bool = True
    ) -> None:
        self.calls = calls
        self._seconds = seconds
        self._pictures = pictures
        self._running: set[Future[Finished]] = set()
        self._open: dict[str, Future[Finished]] = {}
        self._withdrawals: list[threading.Thread] = []

    async def call(self, text: str, stdin: str | None, *, read_only: bool) -> Finished:
        """Answer within the host's time."""
        if job_id := waited_for(text):
            if job := self._open.get(job_id):
                return await self._answer(job, job_id)
            if not self.calls.is_agent:
                return refusal(f"No call {job_id} is open. See `handrail change ls`.")
            text = as_request_wait(job_id)
        self._running = {job for job in self._running if not job.done()}
        if len(self._running) >= RUNNING_AT_ONCE:
            return refusal(f"{RUNNING_AT_ONCE} calls are running. Wait for one to end.")
        host = Host(stdin)
        host.takes_pictures = self._pictures
        host.answer_by = time.monotonic() + self._seconds - _MARGIN_SECONDS
        job = self._start(text, host, read_only=read_only)
        try:
            return await self._answer(job, new_change_id())
        except asyncio.CancelledError:  # which must withdraw a request that waits for approval
            withdrawal = threading.Thread(target=host.abandon, daemon=True)
            withdrawal.start()
            self._withdrawals = [*filter(threading.Thread.is_alive, self._withdrawals), withdrawal]
            raise

    def close(self) -> None:
        """Before the process ends: let cancelled calls withdraw their requests."""
        for withdrawal in self._withdrawals:
            withdrawal.join()

    def _start(self, text: str, host: Host, *, read_only: bool) -> Future[Finished]:
        job: Future[Finished] = Future()
        job.set_running_or_notify_cancel()

        def work() -> None:
            try:
                blocks, failed = self.calls.call(text, host, read_only=read_only)
                job.set_result(Finished(blocks, failed, host.pictures))
            except Exception as error:  # noqa: BLE001  # raised again to whoever waits
                job.set_exception(error)

        # Not the loop's executor, whose workers a command in the add-on waits for.
        threading.Thread(target=work, daemon=True).start()
        self._running.add(job)
        return job

    async def _answer(self, job: Future[Finished], job_id: str) -> Finished:
        await asyncio.wait([asyncio.wrap_future(job)], timeout=self._seconds - 1)
        if job.done():
            return job.result()
        self._open[job_id] = job
        answered = [key for key, other in self._open.items() if other.done()]
        for key in answered[:-_KEPT_ANSWERS]:
            del self._open[key]
        return Finished([f"Still open: it runs on, so do not repeat it. Next: wait {job_id}"])
