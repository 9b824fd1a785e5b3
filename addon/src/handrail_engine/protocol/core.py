"""Core as a whole: check its config, reload it and restart it."""

from typing import TypedDict

from .common import Gathered, Nothing
from .requests import Act, Edit, PolicyKind, Query


class ConfigFinding(TypedDict):
    """A fault in the config. Its id is its place, if that is known."""

    id: str
    severity: str
    file: str | None
    line: int | None
    message: str
    # Which of Handrail's own checks found it, if one did.
    code: str | None


class ConfigCheck(Gathered[ConfigFinding]):
    """The faults in the config."""

    # Whether HA has checked it too.
    checked: bool


class CheckConfig(Query[ConfigCheck]):
    """Check the configuration."""

    op = "core.check"
    agents = True


class ReloadConfig(Edit):
    """Reload domains from their YAML."""

    op = "core.reload"
    agents = True

    domains: list[str]
    force: bool = False


class RunReload(Act[Nothing]):
    """Have HA reload domains."""

    op = "core.do_reload"
    policy_kind = PolicyKind.SYSTEM
    private = ("files",)

    domains: list[str]
    # A digest of the config, so that a plan's id stands only for the files that were previewed.
    files: str


class RestartCore(Edit):
    """Restart Home Assistant, if its config is valid."""

    op = "core.restart"
    agents = True

    force: bool = False


class Restarted(TypedDict):
    """The Core that came back, and how long that took."""

    version: str
    seconds: float


class RunRestart(Act[Restarted]):
    """Have HA restart, and wait until it is back."""

    op = "core.do_restart"
    policy_kind = PolicyKind.SYSTEM
    private = ("files",)

    # As in `RunReload`.
    files: str
