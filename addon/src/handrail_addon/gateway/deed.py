"""One thing that a plan does, in the terms that a policy's rules use."""

import unicodedata
from dataclasses import dataclass

from handrail_engine.protocol.requests import PolicyKind

KINDS = tuple(kind.value for kind in PolicyKind)
# Not done to an entity: its state merely follows from another's.
FOLLOWS = "follows"
# An event that Home Assistant fires by itself, such as after a reload.
HAPPENS = "happens"
# Something that only a person can accept, whatever the rules say.
CONSENT = "consent"
RENDER = "ha_render_template"
FIRE = "ha_fire_event"
# Stands for an action, a level or a value that is known only at run time.
UNKNOWN = "?"


def folded(name: str) -> str:
    """A name as rules compare it: whatever its letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Prospect:
    """The ids that an entity may get once it is made, and what it may take from a device."""

    ids: frozenset[str]
    areas: frozenset[str]
    labels: frozenset[str]


@dataclass(frozen=True)
class Deed:
    """What the agent asks for itself has no `root`; what that sets off names it there."""

    kind: str
    action: str = ""
    entity: str = ""
    # An event's type, a config domain, an MQTT topic, or what else a deed names besides an entity.
    subject: str = ""
    # What a call's data says of a brightness, speed or position: `zero`, `some` or UNKNOWN.
    level: str = ""
    # The state that a scene asks for, or the option or number that a call sets.
    value: str = ""
    # Why its effect cannot be told.
    opaque: str = ""
    # Its action or target is known only when it runs, so no rule can name it.
    computed: bool = False
    # The automation, block or waiting run whose trigger and conditions must agree for it.
    triggered: str = ""
    # It is done to `via`, which `entity` works by or takes its state from, and so counts as this.
    counted: bool = False
    # The protected entities whose own actions it is a step of.
    inside: frozenset[str] = frozenset()
    # Its entity is yet to be made, so `entity` is only one of the ids that it may get.
    prospect: Prospect | None = None
    root: "Deed | None" = None
    via: str = ""
    # The rest is filled in from the home, once it is known what the deed reaches.
    name: str = ""
    areas: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    # The actions of the entity's own domain that Home Assistant may carry out for it.
    amounts_to: frozenset[str] = frozenset()
    # Which of the policy's `protect` settings covers it.
    guard: str = ""
    # Under `safeguards`, the protected entity that it bears on.
    bears_on: str = ""

    @property
    def domains(self) -> list[str]:
        """The domain of its entity, then that of its action."""
        named = [self.entity, self.action, self.subject if self.kind == "config" else ""]
        return [name.partition(".")[0] for name in named if name]

    def __str__(self) -> str:
        if self.kind == CONSENT:
            return self.subject
        target = f"{self.name} ({self.entity})" if self.name else self.entity or self.subject
        if self.prospect and len(self.prospect.ids) > 1:
            target += " (HA may put its area and device into the id)"
        if self.kind == FOLLOWS:
            line = f"state of {target}"
        elif self.action == f"{UNKNOWN}.{UNKNOWN}":
            line = f"any action: {target}".removesuffix(": ")
        else:
            line = f"{self.action or self.kind}: {target}".removesuffix(": ")
        if self.via:
            if self.triggered:
                line += ", perhaps"
            line += f", which works by {self.via}" if self.counted else f", through {self.via}"
        if self.triggered not in ("", self.via, self.entity):
            line += f", set off by {self.triggered}"
        if self.bears_on:
            line += f"; it bears on what opens, closes or guards {self.bears_on}"
        return line
