"""What an edit costs beside HA's own work, and how that grows."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator

from .site import Site, site
from .timing import Sample, median, table, verdict

# HA's garbage collector adds a third of a second to some calls and not to others. So an edit and
# HA's own work are run in turn, often, and their means are compared.
ROUNDS = 30


def _timed(work: Callable[[], object]) -> Sample:
    began = time.perf_counter()
    work()
    return Sample((time.perf_counter() - began) * 1000)


def _edit(home: Site, runs: int, rounds: int) -> tuple[float, float, float]:
    """Milliseconds for a warm preview and a confirmed edit, and for HA's one check and reload."""
    rig, values = home.rig, itertools.count()

    def own_work() -> None:
        rig.rest("POST", "/api/config/core/check_config")
        rig.rest("POST", "/api/services/automation/reload")

    with home.route(None) as route, route.mcp() as mcp:
        line = "auto set 'Healthy Control' description 'take {}'"
        preview = median(lambda: mcp.call("handrail", command=line.format(next(values))), runs)
        assert not preview.failed, preview.err
        confirmed, own = [], []
        for _ in range(rounds + 1):
            done = route.cli(f"{line.format(next(values))} --confirm")
            assert not done.failed, done.err
            confirmed.append(done.ms)
            own.append(_timed(own_work).ms)
    return preview.ms, statistics.mean(confirmed[1:]), statistics.mean(own[1:])


def edits(seed: int, runs: int, *, large: bool) -> None:
    """One value changed in a file of 100 and 1,000 automations, and if `large` of 10,000."""

    def rows() -> Iterator[list[object]]:
        before = None
        for count in (100, 1000, 10_000) if large else (100, 1000):
            with site(count, count, seed) as home:
                preview, confirmed, own = _edit(home, runs, runs if count > 1000 else ROUNDS)
            ratio = confirmed / own
            marks = [verdict(preview, 500), verdict(ratio, 1.2)] if count == 1000 else ["", ""]
            growth = max(preview / before[0], confirmed / before[1]) if before else None
            grown = f"{growth:.1f}: {verdict(growth, 12)}" if growth else ""
            yield [count, preview, marks[0], confirmed, own, f"{ratio:.2f}", marks[1], grown]
            before = preview, confirmed

    head = ["automations", "preview ms", "target", "confirmed ms", "HA's own ms", "ratio", "target"]
    table("Editing one automation", [*head, "growth"], rows())
