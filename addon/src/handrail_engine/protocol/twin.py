"""The twin: a copy of the home for it, and what it found."""

from typing import Any, NotRequired, TypedDict

from handrail_twin.messages import GivenState, TwinHome

from .common import Skipped
from .requests import Holds, Query, Where


class Origin(TypedDict):
    """Where an automation or script of the copy is written."""

    name: str
    file: str
    line: int
    # The tags, such as `!secret limit`, whose stand-ins may decide what it does.
    stand_ins: NotRequired[list[str]]
    # Whether one of those may decide when it is triggered.
    has_stand_in_trigger: NotRequired[bool]
    # Whether it is turned off in the running home.
    is_off: NotRequired[bool]


class HomeCopy(TypedDict):
    """What the twin gets of a home. It holds no value of a `!secret`."""

    home: TwinHome
    # The Core that the home runs, if that is known.
    version: str | None
    # By `automation.ID` or `script.KEY`. An automation without an id has been given one.
    origins: dict[str, Origin]
    skipped: list[Skipped]


class CopyHome(Query[HomeCopy]):
    """A copy of the home, for a twin that runs beside the client."""

    op = "twin.copy"
    holds = Holds.STORED_TEXT

    # Made-up values for some `!secret` names.
    secrets: dict[str, Any] | None = None


class ScenarioResult(TypedDict):
    """How one scenario went. `step` counts from 1."""

    id: str
    file: str
    passed: bool
    step: int | None
    message: str | None
    causes: list[str]
    warnings: list[str]


class TestReport(TypedDict):
    """How some scenarios went."""

    ha_version: str
    passed: int
    failed: int
    items: list[ScenarioResult]
    warnings: list[str]
    skipped: list[Skipped]


class TestInAddon(Query[TestReport]):
    """Run scenarios in the add-on's twin. `texts` are their files, by name."""

    op = "addon_twin.scenarios"
    runs_in = Where.ADDON_ONLY
    agents = True

    texts: dict[str, str]


class CopyForCheck(Query[HomeCopy]):
    """A copy in which Core's messages name files and lines."""

    op = "twin.for_check"
    holds = Holds.STORED_TEXT


class RehearsalCopy(TypedDict):
    """A copy of the home as it stands, to boot on two versions."""

    copy: HomeCopy
    # The present states of the entities that the twin does not compute.
    states: list[GivenState]
    # By entity id.
    origins: dict[str, Origin]
    # The entities that legacy template blocks make.
    legacy: list[str]
    # The release that the home is offered, if any.
    offered: str | None


class CopyForRehearsal(Query[RehearsalCopy]):
    """What a rehearsal starts from."""

    op = "twin.for_rehearsal"


class Difference(TypedDict):
    """Something that is `lost`, `different` or `deprecated` on the new version."""

    id: str
    change: str
    message: str
    file: str | None
    line: int | None


# `entities` and `automations` count what was compared.
Rehearsal = TypedDict(
    "Rehearsal",
    {
        "from": str,
        "to": str,
        "entities": int,
        "automations": int,
        "items": list[Difference],
        "not_covered": str,
        "skipped": list[Skipped],
    },
)
