"""The state of Core at a glance, its repairs, and its custom integrations."""

from typing import TypedDict, final

from .common import Items, Skipped
from .requests import Query, Where


class Health(TypedDict):
    """Core's version and state, and counts of what needs attention."""

    ok: bool
    name: str
    version: str
    state: str
    # True in recovery mode too.
    safe_mode: bool
    recovery_mode: bool
    # None if HA does not say.
    restart_required: bool | None
    time_zone: str
    recorder: bool
    # "running", or in a few words what keeps it from recording.
    recorder_state: str
    entities: int
    unavailable: int
    automations: int
    unavailable_automations: int
    failed_integrations: list[str]
    repairs: int
    errors: int
    warnings: int
    updates: int
    skipped: list[Skipped]


class GetHealth(Query[Health]):
    """Core's version and state, and counts of what is wrong."""

    op = "health.summary"
    runs_in = Where.NEAREST
    agents = True

    @property
    def is_small(self) -> bool:
        """It always is."""
        return True


class Repair(TypedDict):
    """A repair issue, in the words of HA's UI."""

    id: str
    severity: str
    title: str
    detail: str | None
    description: str
    domain: str
    entity_id: str | None
    created: str
    breaks_in: str | None
    fixable: bool
    ignored: bool


class ListRepairs(Query[Items[Repair]]):
    """HA's repair issues."""

    op = "health.repairs"
    agents = True

    ignored: bool = False


class CustomEntry(TypedDict):
    """A config entry of a custom integration."""

    entry_id: str
    title: str
    state: str
    reason: str | None


@final
class CustomIntegration(TypedDict):
    """A custom integration, loaded or not."""

    id: str
    name: str | None
    version: str | None
    loaded: bool
    entities: int
    errors: int
    entries: list[CustomEntry]
    documentation: str | None
    issue_tracker: str | None
    requirements: list[str] | None


@final
class CustomIntegrations(Items[CustomIntegration]):
    """Every custom integration: the reply if there is no target."""


class GetCustomIntegrations(Query[CustomIntegration | CustomIntegrations]):
    """The custom integrations, or one of them."""

    op = "health.custom"
    agents = True

    target: str = ""
