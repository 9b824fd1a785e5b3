"""Recent previews, so that `confirm PLAN` can apply one without its command line."""

import time
from typing import Any, NamedTuple

KEPT_SECONDS = 3600
KEPT_PREVIEWS = 20
_MAX_STDIN = 2**20


class Previewed(NamedTuple):
    """What was typed for a preview. To confirm runs it again, and insists on the same plan."""

    command: str
    arguments: dict[str, Any]
    stdin: str | None
    backup: bool
    # Where its relative paths start.
    folder: str
    time: float


class Previews:
    """One caller's, in memory."""

    def __init__(self) -> None:
        self._by_plan: dict[str, Previewed] = {}

    def keep(self, plan: str, previewed: Previewed) -> str:
        """Keep a preview, and return the line that applies it; nothing if it is not kept."""
        if len(previewed.stdin or "") > _MAX_STDIN:
            return ""
        others = [item for item in self._recent().items() if item[0] != plan]
        self._store(dict([*others, (plan, previewed)][-KEPT_PREVIEWS:]))
        return f"handrail confirm {plan}"

    def recall(self, plan: str) -> Previewed | None:
        """A preview, unless it is too old or has been used."""
        return self._recent().get(plan)

    def forget(self, plan: str) -> None:
        """An action's plan stays the same after it has run, and must not be confirmed twice."""
        recent = self._recent()
        if recent.pop(plan, None):
            self._store(recent)

    def _recent(self) -> dict[str, Previewed]:
        oldest = time.time() - KEPT_SECONDS
        return {plan: kept for plan, kept in self._load().items() if kept.time > oldest}

    def _load(self) -> dict[str, Previewed]:
        return self._by_plan

    def _store(self, by_plan: dict[str, Previewed]) -> None:
        self._by_plan = by_plan
