"""Who or what the logbook names as the cause of something."""

from contextlib import closing

from handrail_engine.changes.effects.history import NO_RECORDER
from handrail_engine.home import Home
from handrail_engine.home.authors import Authors
from handrail_engine.util.json import Json
from handrail_engine.util.times import iso

# The call that caused a change is logged this much earlier at most.
_CAUSE_SECONDS = 5
_SAME_MOMENT = 0.5
# A busy recorder, or one on an SD card, may need seconds to commit.
_CATCH_UP_SECONDS = 10


class Logbook:
    """Empty where HA has no logbook."""

    def __init__(self, home: Home) -> None:
        self._ha = home.ha
        self._authors = Authors(home)

    def entries(self, start: float, end: float, *entity_ids: str) -> list[Json]:
        """The entries of some entities or of all, oldest first."""
        fields: Json = {"start_time": iso(start), "end_time": iso(end)}
        if entity_ids:
            fields["entity_ids"] = list(entity_ids)
        return list(self._ha.send("logbook/get_events", **fields).result_or([], *NO_RECORDER))

    def catch_up(self, entity_id: str, now: float) -> None:
        """Have the recorder write what it holds back, as opening the logbook does."""
        reply = self._ha.subscribe(
            "logbook/event_stream", start_time=iso(now - 1), entity_ids=[entity_id]
        )
        with closing(reply):
            if reply.result_or("refused", *NO_RECORDER) == "refused":
                return
            event = reply.event(_CATCH_UP_SECONDS)
            while event and event.get("partial"):
                event = reply.event(_CATCH_UP_SECONDS)

    def entry_at(self, entity_id: str, moment: float) -> Json:
        """An entity's entry at a moment, or an empty one."""
        # Only among all entries does HA look up the cause of a cause.
        entries = self.entries(moment - _CAUSE_SECONDS, moment + _SAME_MOMENT)
        own = [entry for entry in entries if entry.get("entity_id") == entity_id]
        nearest = min(own, key=lambda entry: abs(entry["when"] - moment), default={})
        if nearest and abs(nearest["when"] - moment) < _SAME_MOMENT:
            return nearest
        return {}

    def author(self, entry: Json) -> str | None:
        """The automation, script or user behind an entry."""
        source = str(entry.get("context_entity_id"))
        if source.startswith(("automation.", "script.")) and source != entry.get("entity_id"):
            return source
        return self.user(entry.get("context_user_id"), entry.get("entity_id"), entry.get("when", 0))

    def user(
        self, user_id: str | None, entity_id: str | None = None, moment: float = 0
    ) -> str | None:
        """A user by name; or the agent that changed an entity at a moment as that user."""
        return self._authors.name(user_id, entity_id, moment)
