"""The headline figures, beside curl and the peers."""

import itertools
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from websockets.sync.client import connect

from . import peers
from .site import OFF_SITE, Site
from .timing import HANDRAIL, Mcp, Sample, in_turn, median, process, resident_mb, table, verdict

ENTITY = "sensor.outdoor_temperature"
SHOW = f"ent show {ENTITY}"
# By command, our line.
READS = {
    "ent show": SHOW,
    "health": "health",
    "ent ls": "ent ls --domain light",
    "auto ls": "auto ls",
}
# As a multiple of curl.
READ_TARGET = 1.2
LOOPBACK_TARGET = 7
_LIBRARIES = "argparse, dotenv, http.client, inspect, json, os, threading, typing, zoneinfo"
_FLOOR = [sys.executable, "-c", f"import {_LIBRARIES}; os._exit(0)"]
HOMES = 20


def _ms(sample: Sample) -> object:
    return "failed" if sample.failed else sample.ms


def off_site(home: Site, runs: int) -> None:
    """The everyday reads with 80 ms of round trip."""
    token = home.rig.token
    with (
        home.route(OFF_SITE) as route,
        route.mcp() as ours,
        peers.ha_mcp(route.wire.url, token, home.scratch) as theirs,
    ):
        url = route.wire.url
        curl = median(partial(home.curl, url), runs).ms

        def rows() -> Iterator[list[object]]:
            for name, line in READS.items():
                other, (tool, arguments) = peers.HASS_CLI[name], peers.HA_MCP[name]
                cli = median(partial(route.cli, line), runs, route.wire)
                assert not cli.failed, cli.err
                peer = median(partial(peers.hass_cli, url, token, other), runs)
                yield [
                    *(line.replace(ENTITY, "ID"), cli.ms, f"{cli.ms / curl:.2f}"),
                    *(verdict(cli.ms / curl, READ_TARGET), cli.trips, cli.kb, cli.mb),
                    "failed" if peer.failed else f"{peer.ms / curl:.2f}",
                    _ms(median(partial(ours.call, "handrail", command=line), runs)),
                    _ms(median(partial(theirs.call, tool, **arguments), runs)),
                ]

        head = ["read", "ms", "x curl", "target", "trips", "KB", "MB", "hass-cli x curl"]
        table(f"Off-site (curl: {curl:.0f} ms)", [*head, "MCP ms", "ha-mcp ms"], rows())


def loopback(home: Site, runs: int) -> None:
    """Start-up, and the cost of each interface."""
    url, token = home.rig.url, home.rig.token

    def rows() -> Iterator[list[object]]:
        with home.route(None) as route:
            for line, other in ((SHOW, peers.HASS_CLI["ent show"]), ("--help", "--help")):
                ours, peer = in_turn(
                    3 * runs, partial(route.cli, line), partial(peers.hass_cli, url, token, other)
                )
                name = f"`{line.replace(ENTITY, 'ID')}`, ms"
                yield [
                    name,
                    ours,
                    f"hass-cli {peer:.0f}",
                    f"{ours / peer:.2f}: {verdict(ours / peer, 0.4)}",
                ]
            for line in READS.values():
                ours, curl = in_turn(3 * runs, partial(route.cli, line), partial(home.curl, url))
                ratio = f"{ours / curl:.1f}: {verdict(ours / curl, LOOPBACK_TARGET)}"
                yield [f"`{line.replace(ENTITY, 'ID')}`, ms", ours, f"curl {curl:.1f}", ratio]
            ours, floor = in_turn(3 * runs, partial(route.cli, SHOW), partial(process, _FLOOR, {}))
            yield ["`ent show ID`, ms", ours, f"Python and the libraries alone {floor:.0f}", ""]
            for line, limit in (("find grandma lamp", 500), ("doctor", 2000)):
                ours = median(partial(route.cli, line), runs).ms
                yield [f"`{line}`, ms", ours, "", verdict(ours, limit)]
            ready, size = _started(route.mcp, "handrail", {"command": SHOW})
            peer, peer_size = _started(
                partial(peers.ha_mcp, url, token, home.scratch), *peers.HA_MCP["ent show"]
            )
            yield ["MCP ready, ms", ready, f"ha-mcp {peer:.0f}", verdict(ready, 1000)]
            yield [
                "MCP memory after a call, MB",
                size,
                f"ha-mcp {peer_size:.0f}",
                verdict(size, 90),
            ]
            own, direct = _own_time(home), _warm(route.mcp)
            yield [
                "warm MCP `ent show`, ms",
                direct,
                f"HA alone {own:.1f}",
                f"adds {direct - own:.1f}: {verdict(direct - own, 5)}",
            ]
            with home.route(None, gateway=True) as agent:
                gated = _warm(agent.mcp)
            yield [
                "the same through the gateway, ms",
                gated,
                "",
                f"adds {gated - direct:.1f}: {verdict(gated - direct, 5)}",
            ]

    table("On loopback", ["what", "Handrail", "beside", "target"], rows())


def _started(
    start: Callable[[], Mcp], tool: str, arguments: dict[str, object]
) -> tuple[float, float]:
    times = []
    for _ in range(5):
        with start() as server:
            times.append(server.ready_ms)
            assert not server.call(tool, **arguments).failed
            size = resident_mb(server.process.pid)
    return statistics.median(times), size


def _warm(start: Callable[[], Mcp]) -> float:
    with start() as server:
        sample = median(partial(server.call, "handrail", command=SHOW), 200)
    assert not sample.failed, sample.err
    return sample.ms


def _own_time(home: Site) -> float:
    """HA's time for the three commands that `ent show` sends, on an open socket."""
    messages: list[dict[str, object]] = [
        {"type": "subscribe_entities", "entity_ids": [ENTITY]},
        {"type": "render_template", "template": f"{{{{ area_name('{ENTITY}') }}}}"},
        {"type": "config/entity_registry/get_entries", "entity_ids": [ENTITY]},
    ]
    ids, times = itertools.count(1), []
    with connect(home.rig.url.replace("http", "ws") + "/api/websocket", proxy=None) as socket:

        def exchange(batch: list[dict[str, object]], replies: int) -> list[int]:
            sent = [next(ids) for _ in batch]
            for number, message in zip(sent, batch, strict=True):
                socket.send(json.dumps({**message, "id": number}))
            for _ in range(replies):
                socket.recv(10)
            return sent

        socket.send(json.dumps({"type": "auth", "access_token": home.rig.token}))
        exchange([], 2)
        for _ in range(200):
            began = time.perf_counter()
            sent = exchange(messages, 5)
            times.append(time.perf_counter() - began)
            exchange([{"type": "unsubscribe_events", "subscription": n} for n in sent[:2]], 2)
    return statistics.median(times) * 1000


def fleet(home: Site, title: str, runs: int) -> None:
    """`--all health` on many instance folders."""

    def rows() -> Iterator[list[object]]:
        for trip, label in ((None, "loopback"), (OFF_SITE, "80 ms")):
            one, many = _fleet(home, trip, runs)
            yield [label, one, many, f"{many / one:.2f}: {verdict(many / one, 2)}"]

    table(
        f"`--all health`: {title}", ["link", "one home, ms", f"{HOMES} homes, ms", "target"], rows()
    )


def without_addon(home: Site, runs: int) -> None:
    """Off-site reads when the client has to do the add-on's work."""
    home.rig.stop_addon()
    with home.route(OFF_SITE, addon=False) as route:
        curl = median(partial(home.curl, route.wire.url), runs).ms
        lines = [*READS.values(), "auto why 'Balcony Watering'", "doctor"]
        samples = ((line, median(partial(route.cli, line), runs)) for line in lines)
        rows = ([line.replace(ENTITY, "ID"), _ms(each), each.ms / curl] for line, each in samples)
        table("Off-site, without the add-on", ["read", "ms", "x curl"], rows)
    home.rig.start_addon()


def _fleet(home: Site, trip: float | None, runs: int) -> tuple[float, float]:
    """All the instance folders lead to the one rig, which so does every home's work."""
    times = []
    with home.route(trip) as route:
        for count in (1, HOMES):
            for number in range(count):
                folder = route.folder / ".handrail" / f"home{number}"
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(route.folder / ".env", folder)
                process([HANDRAIL, "companion", "status", "--dir", str(folder)], route.env)
            sample = median(partial(route.cli, "--all health --json"), runs)
            assert json.loads(sample.out)["total"] == count, sample.err
            times.append(sample.ms)
    return times[0], times[1]


def checkout(home: Site, runs: int) -> None:
    """A git checkout's commands off-site, unchanged and with 200 new files."""

    def rows() -> Iterator[list[object]]:
        with home.route(OFF_SITE) as route:
            folder = route.folder / "checkout"
            assert not route.cli(f"config pull {folder} --confirm").failed
            curl = median(partial(home.curl, route.wire.url), runs).ms

            def row(what: str, line: str) -> list[object]:
                sample = median(partial(route.cli, f"{line} {folder}"), runs, route.wire)
                assert not sample.failed, sample.err
                return [what, sample.ms, sample.ms / curl, sample.trips, sample.kb]

            yield row("`config diff`, unchanged", "config diff")
            yield row("`config push`, unchanged", "config push")
            (folder / "packages").mkdir(exist_ok=True)
            for number in range(200):
                script = f"script:\n  pushed_{number}:\n    sequence: [event: pushed]\n"
                (folder / "packages" / f"pushed_{number}.yaml").write_text(script)
            yield row("`config push` of 200 files, preview", "config push")

    table("A checkout, off-site", ["what", "ms", "x curl", "trips", "KB"], rows())
