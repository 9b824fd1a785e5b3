"""Things behind an API, which a change reads and writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from handrail_engine.home import Home
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.reports import WrittenEntry
from handrail_engine.protocol.requests import PolicyKind, Role
from handrail_engine.util.masking import mask_keys


@dataclass(frozen=True)
class Store:
    """A file in HA's `.storage`. Most are saved some seconds after HA has answered."""

    name: str
    at_once: bool = False


class Resource(ABC):
    """A kind of thing behind an API. Reading and writing it gives verify, rollback and undo.

    Values are JSON, and None means that the thing does not exist. A value holds only what a
    write sets, with no timestamps or counters, so that writing an old one restores it.
    """

    role = Role.RESOURCE
    # Without a kind, an agent's change that writes it always waits for a person.
    policy_kind: ClassVar[PolicyKind | None] = None

    @abstractmethod
    def read(self, home: Home, key: Any) -> Any:
        """The thing's value now, unmasked."""

    @abstractmethod
    def write(self, home: Home, key: Any, before: Any, after: Any) -> Any:
        """Create, update or delete it. Return its key, which HA may choose on creation."""

    def holds(self, actual: Any, wanted: Any) -> bool:
        """Whether what was read back is what was written."""
        return bool(actual == wanted)

    def midway(self, actual: Any, before: Any, after: Any) -> bool:  # noqa: ARG002
        """Whether a write that takes several calls may have left it so, for a rollback to mend."""
        return False

    def provides(self, key: Any, value: Any) -> Iterable[str]:  # noqa: ARG002
        """The entity ids that writing this value brings into being."""
        return ()

    def store(self, home: Home, key: Any) -> Store | None:  # noqa: ARG002
        """Where HA saves it, if it is HA's."""
        return None

    def store_of(self, home: Home, write: ApiWrite) -> Store | None:
        """Where HA saves one write, for a thing that is spread over several files."""
        return self.store(home, write.key)

    def confirm(self, home: Home, key: Any) -> list[WrittenEntry]:  # noqa: ARG002
        """Raise unless what was stored also runs; return its entities with their states."""
        return []

    def shown(self, value: Any) -> Any:
        """The value as a diff shows it."""
        return mask_keys(value)


def resource_named(home: Home, name: str) -> Resource:
    """The resource that a step or the journal names."""
    resource: Resource = home.find(Role.RESOURCE, name)
    return resource
