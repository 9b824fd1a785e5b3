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
        self._put(plan, previewed)
        newest_first = sorted(self._all().items(), key=lambda item: item[1].time, reverse=True)
        for number, (other, kept) in enumerate(newest_first):
            if number >= KEPT_PREVIEWS or _is_old(kept):
                self.forget(other)
        return f"handrail confirm {plan}"

    def recall(self, plan: str) -> Previewed | None:
        """A preview, unless it is too old or has been used."""
        kept = self._all().get(plan)
        return None if kept is None or _is_old(kept) else kept

    def forget(self, plan: str) -> None:
        """An action's plan stays the same after it has run, and must not be confirmed twice."""
        self._by_plan.pop(plan, None)

    def _all(self) -> dict[str, Previewed]:
        return self._by_plan.copy()

    def _put(self, plan: str, previewed: Previewed) -> None:
        self._by_plan[plan] = previewed


def _is_old(previewed: Previewed) -> bool:
    return time.time() - previewed.time > KEPT_SECONDS
