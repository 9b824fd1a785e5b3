"""Every command through every interface, on loopback and off-site."""

import contextlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from handrail_commands.framework.command import Effect

from . import peers
from .furniture import props
from .lines import ONLY_AGENTS, Line, every_line
from .site import OFF_SITE, Route, Site
from .timing import Mcp, Sample, median, table, verdict

INTERFACES = ("CLI", "MCP", "gateway")
FAR = " +80"
WAYS = (*INTERFACES, *(name + FAR for name in (*INTERFACES, "hass-cli", "ha-mcp")))
TARGET = 3.5
GATEWAY_TARGET = 1.3
GROWTH = 12
# Slow commands get fewer runs, or the largest home would take hours.
ENOUGH_MS = 1500
# How MCP and the gateway refuse what they do not offer.
_CLOSED = (
    "An agent ",
    "Only a person may",
    "out of an agent's reach",
    "This interface cannot reach",
    "is over 20,000 tokens",
)


@dataclass
class Timed:
    """One command's samples by way. A way that does not offer it has none."""

    samples: dict[str, Sample] = field(default_factory=dict)
    addon_mb: float = 0
    kind: str = ""

    def own(self, link: str = "") -> Sample:
        """The sample from a shell: an admin's, or else an agent's."""
        return self.samples.get(f"CLI{link}") or self.samples[f"gateway{link}"]

    def ms(self, way: str) -> float | None:
        """The time, if the command worked that way."""
        sample = self.samples.get(way)
        return sample.ms if sample and not sample.failed else None

    def errors(self) -> dict[str, str]:
        """By way, the errors that are neither a peer's nor a refusal."""
        return {
            way: (sample.err or sample.out).strip().partition("\n")[0]
            for way, sample in self.samples.items()
            if sample.failed and way.startswith(INTERFACES) and not _is_closed(way, sample)
        }


def _is_closed(way: str, sample: Sample) -> bool:
    return not way.startswith("CLI") and any(words in sample.err for words in _CLOSED)


class _Link:
    """The three interfaces at one distance."""

    def __init__(self, home: Site, trip: float | None, stack: contextlib.ExitStack) -> None:
        self.admin: Route = stack.enter_context(home.route(trip))
        self.agent: Route = stack.enter_context(home.route(trip, gateway=True))
        self._mcp: Mcp = stack.enter_context(self.admin.mcp())
        self._suffix = FAR if trip else ""

    def time(self, line: Line, runs: int) -> dict[str, Sample]:
        cli, agent = (partial(r.cli, line.text, line.stdin) for r in (self.admin, self.agent))
        mcp = partial(self._mcp.call, "handrail", command=line.text, stdin=line.stdin)
        ways = {"CLI": (cli, self.admin.wire)}
        if line.command.effect is not Effect.LOCAL:
            ways |= {"MCP": (mcp, self.admin.wire), "gateway": (agent, self.agent.wire)}
        if line.command.name in ONLY_AGENTS:
            ways = {"gateway": ways["gateway"]}
        samples = {
            way + self._suffix: median(run, runs, wire, ENOUGH_MS)
            for way, (run, wire) in ways.items()
        }
        return {way: _answered(sample) for way, sample in samples.items()}


def _answered(sample: Sample) -> Sample:
    """A planted fault makes `config check` exit 5, which is its right answer."""
    return replace(sample, failed=False) if "The config is not valid" in sample.out else sample


def _peers(name: str, url: str, token: str, ha_mcp: Mcp, runs: int) -> Iterator[tuple[str, Sample]]:
    if line := peers.HASS_CLI.get(name):
        yield f"hass-cli{FAR}", median(partial(peers.hass_cli, url, token, line), runs)
    if call := peers.HA_MCP.get(name):
        yield f"ha-mcp{FAR}", median(partial(ha_mcp.call, call[0], **call[1]), runs)


def sweep(home: Site, title: str, runs: int, match: str) -> dict[str, Timed]:
    """Print a row for each command that starts with one of the words in `match`, and a summary."""
    found: dict[str, Timed] = {}
    with contextlib.ExitStack() as stack:
        near, far = _Link(home, None, stack), _Link(home, OFF_SITE, stack)
        url, token = far.admin.wire.url, home.rig.token
        ha_mcp = stack.enter_context(peers.ha_mcp(url, token, home.scratch))
        lines = every_line(**stack.enter_context(props(home, near.admin, near.agent)))
        local, curl = (median(partial(home.curl, each), 7).ms for each in (home.rig.url, url))

        check = median(partial(home.curl, url, "/api/config/core/check_config", "POST"), 1).ms

        def rows() -> Iterator[list[object]]:
            for line in lines:
                if (name := line.command.name).startswith(tuple(match.split(","))):
                    timed = found[name] = Timed(near.time(line, runs) | far.time(line, runs))
                    is_read = line.command.effect is Effect.READ
                    timed.kind = "reads" if is_read else "changes and actions"
                    timed.addon_mb = home.addon_mb()
                    timed.samples.update(_peers(name, url, token, ha_mcp, runs))
                    yield _row(name, timed, curl)

        head = ["command", *WAYS, "x curl", "trips", "KB", "MB", "add-on MB", "error"]
        table(f"Every command, in ms: {title}", head, rows())
        print(f"\ncurl: {local:.0f} ms, {curl:.0f} off-site, {check:.0f} of HA's own config check.")
    _summary(title, found, curl)
    return found


def _row(name: str, timed: Timed, curl: float) -> list[object]:
    def cell(way: str) -> object:
        if way not in timed.samples:
            return ""
        return timed.ms(way) or ("closed" if _is_closed(way, timed.samples[way]) else "failed")

    far, error = timed.own(FAR), next(iter(timed.errors().values()), "")[:90]
    sizes = [far.trips, far.kb, timed.own().mb, timed.addon_mb]
    return [name, *map(cell, WAYS), far.ms / curl, *sizes, error]


def _summary(title: str, found: dict[str, Timed], curl: float) -> None:
    def rows() -> Iterator[list[object]]:
        for way in (way for way in WAYS if way.endswith(FAR)):
            ratios = {name: ms / curl for name, timed in found.items() if (ms := timed.ms(way))}
            over = [f"{name} {ratio:.1f}" for name, ratio in ratios.items() if ratio > TARGET]
            failed = [name for name, timed in found.items() if way in timed.errors()]
            middle = statistics.median(ratios.values()) if ratios else ""
            yield [way, len(ratios), middle, ", ".join(over), ", ".join(failed)]

    head = ["way", "commands", "median x curl", f"over {TARGET}", "failed"]
    table(f"Off-site in sum: {title}", head, rows())
    _gateway_cost(title, found)


def _gateway_cost(title: str, found: dict[str, Timed]) -> None:
    """The time through the gateway over the direct one, for reads and for the rest."""

    def rows() -> Iterator[list[object]]:
        for link, where in (("", "loopback"), (FAR, "off-site")):
            for what in ("all", "reads", "changes and actions"):
                ratios = []
                for timed in found.values():
                    direct, gated = timed.ms(f"CLI{link}"), timed.ms(f"gateway{link}")
                    if direct and gated and what in ("all", timed.kind):
                        ratios.append(gated / direct)
                if ratios:
                    middle = statistics.median(ratios)
                    yield [
                        where,
                        what,
                        len(ratios),
                        f"{middle:.2f}",
                        max(ratios),
                        verdict(middle, GATEWAY_TARGET),
                    ]

    head = ["link", "commands", "count", "median", "most", "target"]
    table(f"Through the gateway, over direct: {title}", head, rows())


def growth(smaller: dict[str, Timed], larger: dict[str, Timed]) -> None:
    """What grows most on loopback, from one home to one of ten times its size."""

    def row(what: str, sizes: dict[str, tuple[float | None, float | None]]) -> list[object]:
        ratios = sorted(((b / a, name) for name, (a, b) in sizes.items() if a and b), reverse=True)
        shown = ratios[: max(3, sum(ratio > GROWTH for ratio, _ in ratios))]
        middle = statistics.median(ratio for ratio, _ in ratios) if ratios else ""
        return [what, middle, ", ".join(f"{name} {ratio:.1f}" for ratio, name in shown)]

    pairs = {name: (was, larger[name]) for name, was in smaller.items()}
    rows = [
        row(f"time, {way}", {name: (a.ms(way), b.ms(way)) for name, (a, b) in pairs.items()})
        for way in INTERFACES
    ]
    rows.append(
        row("client's memory", {n: (a.own().mb, b.own().mb) for n, (a, b) in pairs.items()})
    )
    rows.append(
        row("add-on's memory", {n: (a.addon_mb, b.addon_mb) for n, (a, b) in pairs.items()})
    )
    table(f"Ten times the home (target: at most {GROWTH})", ["what", "median", "most"], rows)
