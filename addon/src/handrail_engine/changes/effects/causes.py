"""What a change does that the rest of the home may notice: reloads, and some writes to HA."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from handrail_engine.changes.reloads import reloadable
from handrail_engine.home import Home
from handrail_engine.journal.steps import Action, ApiWrite
from handrail_engine.protocol.assign import RemoveRegistryEntries
from handrail_engine.protocol.integrations import RunIntegrationDelete, RunIntegrationReload
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.protocol.services import RunAction

_DISTURBING_FIELDS = ("entity_id", "disabled_by", "name", "name_by_user", "icon")
_DISTURBING_RESOURCES = (
    ResourceName.STORED_HELPER,
    ResourceName.TEMPLATE_HELPER,
    ResourceName.FLOW_HELPER,
    ResourceName.INTEGRATION_OPTIONS,
)


@dataclass
class Causes:
    """What one stage of a change does that others may notice."""

    reloads: list[str] = field(default_factory=list)
    writes: list[ApiWrite] = field(default_factory=list)
    # Config entries that are set up again, and those that are deleted.
    reloaded_entries: list[str] = field(default_factory=list)
    deleted_entries: list[str] = field(default_factory=list)
    # Entities that stand for their config entry.
    reloaded_with: list[str] = field(default_factory=list)
    purged: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def renames(self) -> dict[str, str]:
        """Old entity ids with the new ones."""
        return _renames(self.writes)

    @property
    def history_moves(self) -> dict[str, str]:
        """The renames that history is meant to follow."""
        writes = [write for write in self.writes if _is_rename(write)]
        return _renames(write for write in writes if not write.key.get("leaves_history"))

    @property
    def events(self) -> set[str]:
        """The types of event that it fires, besides `state_changed` and `call_service`."""
        events = set()
        for domain in self.reloads:
            events |= {f"{domain}_reloaded", f"event_{domain}_reloaded"}
        if "homeassistant" in self.reloads:
            events.add("core_config_updated")
        if "script" in self.reloads:
            events |= {"service_removed", "service_registered"}
        if self.renames:
            events.add("entity_registry_updated")
        return events


def _is_rename(write: ApiWrite) -> bool:
    return write.resource == ResourceName.REGISTRY_FIELDS and write.key["field"] == "entity_id"


def _renames(writes: Iterable[ApiWrite]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for write in filter(_is_rename, writes):
        for title, old_id in write.before.items():
            if title in write.after:
                renames[old_id] = write.after[title]
    return renames


def disturbing(writes: Iterable[ApiWrite]) -> list[ApiWrite]:
    """The writes that change an entity's state or attributes."""
    return [write for write in writes if _is_disturbing(write)]


def _is_disturbing(write: ApiWrite) -> bool:
    if write.resource == ResourceName.REGISTRY_FIELDS:
        return write.key["field"] in _DISTURBING_FIELDS
    return write.resource in _DISTURBING_RESOURCES


def of_actions(home: Home, actions: Sequence[Action]) -> Causes:
    """The causes among actions."""
    causes = Causes()
    for action in actions:
        called = action.params.get("action", "") if action.name == RunAction.op else ""
        if action.name == RunIntegrationReload.op:
            causes.reloaded_entries.append(action.params["entry_id"])
        elif action.name == RunIntegrationDelete.op:
            causes.deleted_entries.append(action.params["entry_id"])
        elif action.name == RemoveRegistryEntries.op:
            causes.purged += action.params["entity_ids"]
        elif called == "homeassistant.reload_all":
            causes.reloads += reloadable(home.ha.call("get_services"))
        elif called == "homeassistant.reload_config_entry":
            if entry_id := action.params["data"].get("entry_id"):
                causes.reloaded_entries.append(entry_id)
            causes.reloaded_with += action.params["target"].get("entity_id", [])
        elif called.endswith(".reload"):
            causes.reloads.append(called.partition(".")[0])
    return causes
