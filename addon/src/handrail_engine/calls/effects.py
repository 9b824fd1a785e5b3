"""Watch what a call does, and hold it to the state that it promises."""

import time

from handrail_engine.errors import RejectedError
from handrail_engine.ha.promises import Promise, promise
from handrail_engine.home import Home
from handrail_engine.protocol.services import CallResult, StateChange
from handrail_engine.util.json import Json
from handrail_engine.util.masking import hide_password
from handrail_engine.util.times import epoch

from .checks import reached

SETTLE_SECONDS = 5
# A lock that says it is moving gets longer.
MOVING_SECONDS = 30
_QUIET_SECONDS = 0.15
_MOST_CAUSED = 200


class Effects:
    """Listens from before the call until its targets have settled."""

    def __init__(self, home: Home, action: str, data: Json, target: Json) -> None:
        ha = self._ha = home.ha
        owner, _, verb = action.partition(".")
        about = ha.call("get_services").get(owner, {}).get(verb, {}) if target else {}
        self._action = action
        self._caused = home.caused
        self._events = ha.subscribe("subscribe_events", event_type="state_changed")
        self._events.result()
        self.before = reached(ha.unmasked(), action, about, target)
        self._now = dict(self.before)
        self._changed: dict[str, StateChange] = {}
        self._promised: dict[str, Promise] = {}
        # The entities that have yet to come to their promised state.
        self._due: set[str] = set()
        for entity_id, state in self.before.items():
            if promised := promise(action, data, state):
                self._promised[entity_id] = promised
                if not promised.is_kept(state):
                    self._due.add(entity_id)
        self._seconds: float = SETTLE_SECONDS
        fade = data.get("transition")
        if isinstance(fade, int | float):
            self._seconds += min(fade, 300)

    def close(self) -> None:
        """Stop listening."""
        self._events.close()

    def settle(self, context: str) -> CallResult:
        """What changed; raises if a target did not come to its promised state."""
        began = time.monotonic()
        end = began + _QUIET_SECONDS
        while True:
            limit = began + self._patience() if self._due else end
            # Events from during a long call are already here, and are read before time counts.
            event = self._events.event(max(0, limit - time.monotonic()))
            if event is None or time.monotonic() > limit + 1:
                break
            self._note(event, context)
            if self._due:
                end = time.monotonic() + _QUIET_SECONDS
        if self._due:
            raise self._failure(time.monotonic() - began)
        return {"targets": self._targets(), "changed": list(self._changed.values())}

    def _patience(self) -> float:
        """How many seconds the targets get in all."""
        for entity_id in self._due:
            if self._now[entity_id]["state"] in ("locking", "unlocking"):
                return MOVING_SECONDS
        return self._seconds

    def _note(self, event: Json, context: str) -> None:
        entity_id = event["data"]["entity_id"]
        old = event["data"]["old_state"]
        new = event["data"]["new_state"]
        ours = context in (event["context"]["id"], event["context"]["parent_id"])
        if new is None or not (ours or entity_id in self.before):
            return
        if ours and len(self._caused) < _MOST_CAUSED:
            self._caused.append((entity_id, new["context"]["user_id"], epoch(new["last_updated"])))
        if entity_id in self.before:
            self._now[entity_id] = new
            # A pulse counts: a relay may switch itself off again at once.
            if entity_id in self._due and self._promised[entity_id].is_kept(new):
                self._due.discard(entity_id)
        elif (old or {}).get("state") != new["state"]:
            before = old and hide_password(old)["state"]
            state = hide_password(new)["state"]
            first: StateChange = {"id": entity_id, "before": before, "state": state}
            self._changed.setdefault(entity_id, first)["state"] = state

    def _targets(self) -> list[StateChange]:
        return [self._target(entity_id) for entity_id in sorted(self.before)]

    def _target(self, entity_id: str) -> StateChange:
        old = self.before[entity_id]
        new = self._now[entity_id]
        had = old["attributes"]
        changed = {key: value for key, value in new["attributes"].items() if had.get(key) != value}
        return {
            "id": entity_id,
            "before": hide_password(old)["state"],
            "state": hide_password(new)["state"],
            "attributes": changed,
            "verified": entity_id in self._promised and entity_id not in self._due,
        }

    def _failure(self, seconds: float) -> RejectedError:
        stuck = []
        for entity_id in sorted(self._due):
            value = hide_password(self._now[entity_id])["state"]
            stuck.append(f"{entity_id} is {value}, not {self._promised[entity_id].words}")
        listed = "; ".join(stuck[:10])
        message = f"Home Assistant took {self._action}, but after {seconds:.0f} s {listed}"
        if others := len(self._promised) - len(stuck):
            message += f" ({others} more did follow)"
        return RejectedError(
            message,
            "The call was not repeated. A slow device may yet follow: see `handrail ent show ID`.",
            code="no_effect",
            targets=self._targets(),
        )
