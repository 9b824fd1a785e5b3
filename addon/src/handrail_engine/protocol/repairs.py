"""Fix or ignore one of HA's repairs."""

from collections.abc import Sequence
from typing import TypedDict

from .requests import Act, Edit


class IgnoreRepair(Edit):
    """Have HA hide a repair, or show it again."""

    op = "repairs.ignore"
    agents = True

    target: str
    ignored: bool


class FixRepair(Edit):
    """Run a repair's own fix."""

    op = "repairs.fix"
    agents = True

    target: str
    answers: Sequence[str]


class FixedRepair(TypedDict):
    """A repair that HA no longer lists."""

    id: str


class RunRepair(Act[FixedRepair]):
    """Walk through a repair's flow. It has no policy kind: a fix can do anything."""

    op = "repairs.do_fix"
    private = ("answers",)

    id: str
    answers: Sequence[str]
