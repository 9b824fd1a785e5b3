"""A generated home on the rig, and the ways to reach it."""

import contextlib
import json
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rig import Rig, make_home
from rig.wire import Wire

from .furniture import AGENT, FURNITURE, HISTORY, SCENES, credit_agent, furnish
from .timing import HANDRAIL, Mcp, Sample, process, resident_mb
from .tls import server_context

OFF_SITE = 0.08


@dataclass(frozen=True)
class Route:
    """An instance folder that reaches the home through a wire."""

    wire: Wire
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """The environment for a command."""
        home = str(self.folder)
        return {"HOME": home, "HANDRAIL_DIR": home, "HANDRAIL_MANUAL_MODE": "off"}

    def cli(self, line: str, stdin: str = "") -> Sample:
        """Run one command line."""
        return process([HANDRAIL, *shlex.split(line)], self.env, stdin)

    def mcp(self) -> Mcp:
        """Start the MCP server."""
        return Mcp([HANDRAIL, "mcp"], self.env)


@dataclass(frozen=True)
class Site:
    """A running home."""

    rig: Rig
    scratch: Path

    @contextlib.contextmanager
    def route(
        self, round_trip: float | None, *, gateway: bool = False, addon: bool = True
    ) -> Iterator[Route]:
        """A route over TLS with so many seconds of round trip; with None, a direct one."""
        url, token, prefix = self.rig.url, self.rig.token, "HA"
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        if gateway:
            url, prefix = f"http://127.0.0.1:{self.rig.gateway_port}", "GATEWAY"
            token = self._agent_token
        with contextlib.ExitStack() as stack:
            if round_trip is None:
                wire = Wire(url)
            else:
                # The delay lies in front of the TLS, so that the handshake meets it too.
                secured = stack.enter_context(Wire(url, tls=server_context()))
                wire = stack.enter_context(Wire(secured.url, round_trip))
                url = wire.url = wire.url.replace("http:", "https:")
            (folder / ".env").write_text(f"{prefix}_URL={url}\n{prefix}_TOKEN={token}\n")
            route = Route(wire, folder)
            if addon:
                route.cli("health")  # the first command with a hand-written .env finds the add-on
            yield route

    @cached_property
    def _agent_token(self) -> str:
        folder = self.scratch / "agent"
        adding = [HANDRAIL, "gateway", "agent", "add", AGENT, "--out", str(folder)]
        added = process([*adding, "--confirm", "--dir", str(self.rig.dir)], {})
        assert not added.failed, added.err
        lines = (folder / ".env").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line)["GATEWAY_TOKEN"]

    def addon_mb(self) -> float:
        """The add-on's resident memory now."""
        assert self.rig.addon.process
        return resident_mb(self.rig.addon.process.pid)

    def curl(self, url: str, path: str = "/api/config", method: str = "GET") -> Sample:
        """The yardstick: one curl of /api/config."""
        header = f"Authorization: Bearer {self.rig.token}"
        return process(["curl", "-sSf", "-X", method, "-H", header, url + path], {})


@contextlib.contextmanager
def site(entities: int, automations: int, seed: int) -> Iterator[Site]:
    """Boot and furnish a home, and make its planted faults happen."""
    files = make_home.build(entities, automations, seed)
    answers = json.loads(files.pop("answers.json"))
    files |= {name: files.get(name, "") + text for name, text in FURNITURE.items()}
    files["scenes.yaml"] = SCENES
    with_packages = "homeassistant:\n  packages: !include_dir_named packages"
    files["configuration.yaml"] = files["configuration.yaml"].replace(
        "homeassistant:", with_packages
    )
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text, encoding="utf-8")
        edited = process([HANDRAIL, "batch", "--config-dir", str(tree)], {"HOME": scratch}, HISTORY)
        assert not edited.failed, edited.out
        credit_agent(tree)
        with Rig(Path(scratch) / "rig", tree) as rig:
            home = Site(rig, Path(scratch))
            with home.route(None) as route:
                furnish(route)
            for event in ("fault_event", "healthy_event"):
                rig.rest("POST", f"/api/events/{answers[event]}")
            yield home
