"""Every state in the home, kept between judgements and brought up to date for each."""

import asyncio
import logging
import threading
from concurrent.futures import Future

from handrail_addon.core_link import REPLY_SECONDS, CoreLink
from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA, spelt_out
from handrail_engine.util.json import Json

_LOGGER = logging.getLogger(__name__)
# For so long after a judgement, Core goes on reporting every change.
KEEP_SECONDS = 120
# With a larger share of the states changed, reading all is quicker than naming those.
_MOST_CHANGED = 0.2


class _Subscription:
    """Notes which entities have changed. Core's diffs miss a list that was changed in place."""

    def __init__(self) -> None:
        self.first: Future[Json] = Future()
        self.is_whole = True
        self._changed: set[str] = set()
        self._lock = threading.Lock()

    def hear(self, message: Json | HandrailError) -> None:
        if isinstance(message, HandrailError):
            self._fail(message)
        elif message.get("success") is False:  # also sent for a state that has no JSON form
            self._fail(HandrailError("Home Assistant could not report a state"))
        elif "event" not in message:
            return
        elif not self.first.done():
            self.first.set_result(message["event"])
        else:
            with self._lock:
                for entities in message["event"].values():
                    self._changed.update(entities)

    def _fail(self, error: HandrailError) -> None:
        self.is_whole = False
        if not self.first.done():
            self.first.set_exception(error)

    def take_changed(self) -> set[str]:
        with self._lock:
            changed = self._changed
            self._changed = set()
        return changed


class KeptStates:
    """Made on the event loop, and safe to share between threads.

    The link must be its own: Core drops a connection that falls behind with a burst of changes.
    """

    def __init__(self, link: CoreLink) -> None:
        self._link = link
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._subscription: _Subscription | None = None
        self._connection = 0
        self._states: dict[str, Json] = {}
        self._expiry: asyncio.TimerHandle | None = None

    def now(self) -> dict[str, Json] | None:
        """From a worker thread: what a fresh read would give, or None if one is needed.

        The states are shared: never modify one.
        """
        with self._lock:
            try:
                if not self._catch_up():
                    self._start_again()
            except (HandrailError, TimeoutError) as error:
                _LOGGER.debug("The states could not be kept: %s", error)
                self._subscription = None
                return None
            finally:
                self._loop.call_soon_threadsafe(self._keep)
            return dict(self._states)

    def _catch_up(self) -> bool:
        subscription = self._subscription
        if subscription is None or not subscription.is_whole:
            return False
        ha = HA(self._link)
        # HA answers in order, so every change up to now is told before this reply.
        ha.call("ping")
        if not subscription.is_whole or self._link.connections != self._connection:
            return False
        changed = subscription.take_changed()
        if len(changed) > len(self._states) * _MOST_CHANGED:
            self._states = ha.states().result()
            return True
        present = ha.states(ids=changed).result()
        for entity in changed - present.keys():
            self._states.pop(entity, None)
        self._states.update(present)
        return True

    def _start_again(self) -> None:
        self._drop()
        subscription = _Subscription()
        starting = self._link.start({"type": "subscribe_entities"}, subscription.hear)
        asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        self._connection = self._link.connections
        self._states = spelt_out(subscription.first.result(REPLY_SECONDS).pop("a"))
        self._subscription = subscription

    def _drop(self) -> None:
        self._subscription = None
        self._states = {}
        asyncio.run_coroutine_threadsafe(self._link.close(), self._loop).result()

    def _keep(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._expiry = self._loop.call_later(
            KEEP_SECONDS, self._loop.run_in_executor, None, self._forget
        )

    def _forget(self) -> None:
        with self._lock:
            self._drop()
