"""Who is behind a change of state. To HA, every agent is the add-on's own user."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .home import Home

# The logbook times a run by its event, which comes just beside its change of state.
_SAME_MOMENT = 0.1


class Authors:
    """HA's users, and the agents in the journal. Each is read when first needed."""

    def __init__(self, home: "Home") -> None:
        self._home = home

    def name(self, user_id: str | None, entity_id: str | None, moment: float) -> str | None:
        """The agent or user behind what a user id did to an entity at a moment."""
        if not user_id:
            return None
        for seen_user, seen_at, agent in self._by_agents.get(entity_id or "", ()):
            # What an automation does has no user; the logbook takes that of whoever started it.
            if seen_user in (user_id, None) and abs(seen_at - moment) < _SAME_MOMENT:
                return agent
        return f"user {self._users.get(user_id) or user_id}"

    @cached_property
    def _users(self) -> dict[str, str]:
        users = self._home.ha.send("config/auth/list").result_or([], "not_admin")
        return {user["id"]: user["name"] for user in users}

    @cached_property
    def _by_agents(self) -> dict[str, list[tuple[str | None, float, str]]]:
        """As which user, and when, agents changed each entity. None is told another's name."""
        actor = self._home.actor
        found = defaultdict(list)
        for record in self._home.journal.records():
            is_hidden = actor.agent and record.actor != actor.name
            agent = "another agent" if is_hidden else f"agent {record.actor}"
            for entity_id, user_id, moment in record.caused:
                found[entity_id].append((user_id, moment, agent))
        return found
