"""What an entity that is made from others reads and runs."""

from dataclasses import dataclass, field
from typing import Any

from handrail_addon.gateway.steps import steps_in
from handrail_engine.changes.effects.runnables import triggers_of
from handrail_engine.util.json import Json
from handrail_engine.util.templates import is_template

_LOOKS = ("name", "icon", "picture", "attributes")


@dataclass
class Definition:
    """An entity that is made from others: a template entity or a helper."""

    # The steps that it runs, by the key that holds them, such as `turn_on`.
    actions: dict[str, list[Any]] = field(default_factory=dict)
    # The parts of its config that decide its state, and those that decide only how it looks.
    state: list[Any] = field(default_factory=list)
    looks: list[Any] = field(default_factory=list)
    triggers: list[Any] = field(default_factory=list)
    variables: Json = field(default_factory=dict)
    # The switch that it presents as another kind of entity, and whether `on` then means closed.
    wraps: str = ""
    inverted: bool = False
    # It runs its actions by itself when what it reads changes.
    regulates: bool = False

    def add(self, config: Json, block: Json) -> None:
        """Take in an entity's config, and what its template block gives it."""
        self.triggers += triggers_of(block)
        for holder in (block, config):
            if isinstance(holder.get("variables"), dict):
                self.variables |= holder["variables"]
        for key, item in config.items():
            if isinstance(item, str) and "." not in item and not is_template(item):
                continue
            if key in _LOOKS:
                self.looks.append({key: item})
            elif key != "variables" and any(steps_in(item)):
                self.actions.setdefault(key, []).append(item)
            elif key != "default_entity_id":
                self.state.append({key: item})
