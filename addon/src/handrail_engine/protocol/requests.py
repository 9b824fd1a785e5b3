"""What every request is: typed fields, and a declaration of where and for whom it runs."""

import enum
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar, dataclass_transform

from handrail_engine.util.json import Json

Reply_co = TypeVar("Reply_co", covariant=True)
# What a handler works on: a `Home`, or for an edit a `Draft`.
Subject = TypeVar("Subject")


class Role(enum.StrEnum):
    """What a name in an `ops` package stands for."""

    QUERY = "query"
    EDIT = "edit"
    ACTION = "action"
    REVIEW = "review"
    RESOURCE = "resource"


class Where(enum.Enum):
    """The process that runs a request."""

    # The add-on if there is one; else the client, with what it can reach.
    ADDON_FIRST = enum.auto()
    # It needs no files and carries no secrets, so the client does not look for the add-on.
    NEAREST = enum.auto()
    ADDON_ONLY = enum.auto()
    # The add-on may not manage apps or backups, and has not got the client's journal.
    CLIENT_ONLY = enum.auto()


class Holds(enum.Enum):
    """What a query's answer holds, which decides how it is masked."""

    ANYTHING = enum.auto()
    # An admin at a shell gets these two as they are.
    STORED_TEXT = enum.auto()
    STATES = enum.auto()
    # Data that the client has read from HA by itself, and that the handler masks.
    RELAYED = enum.auto()
    # No text, and a mask would corrupt it.
    PICTURE = enum.auto()


class PolicyKind(enum.StrEnum):
    """What the gateway's policy calls a step: the `kind` in its rules."""

    CALL = "call"
    CONFIG = "config"
    REGISTRY = "registry"
    DASHBOARD = "dashboard"
    SYSTEM = "system"
    EVENT = "event"
    RENDER = "render"
    CAMERA = "camera"
    STATISTICS = "statistics"


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Request(Generic[Reply_co]):
    """A subclass declares its fields as a frozen dataclass does.

    It is not made one, as that takes half a millisecond per class at every start.
    """

    # Its name on the wire and in the journal: the handler's module and function.
    op: ClassVar[str]
    role: ClassVar[Role]
    runs_in: ClassVar[Where] = Where.ADDON_FIRST
    # Whether a gateway agent may ask for it.
    agents: ClassVar[bool] = False

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A request cannot be changed, so {name} cannot be set")

    @property
    def params(self) -> Json:
        """The fields that were given. The others have their defaults on both sides."""
        return dict(vars(self))

    @classmethod
    def handler(
        cls, function: Callable[[Subject, Self], Reply_co]
    ) -> Callable[[Subject, Self], Reply_co]:
        """Mark the function in an `ops` package that answers this request."""
        vars(function)["answers"] = cls
        return function


class Query(Request[Reply_co]):
    """A read. It changes nothing."""

    role = Role.QUERY
    holds: ClassVar[Holds] = Holds.ANYTHING

    @property
    def is_small(self) -> bool:
        """Whether it takes one small batch, which on a kept WebSocket beats the hops of ingress."""
        return False


class Edit(Request[None]):
    """A part of a change. Its handler, a planner, adds steps to a draft and writes nothing."""

    role = Role.EDIT

    def to_wire(self) -> Json:
        """The edit as it is sent, and as the gateway stores it."""
        return {"op": self.op, "params": self.params}


class Act(Request[Reply_co]):
    """An action: a step that runs once and cannot be undone. Only a planner can ask for one.

    Its handler raises unless it has read back that it worked.
    """

    role = Role.ACTION
    # Without a kind, an agent's change that holds it always waits for a person.
    policy_kind: ClassVar[PolicyKind | None] = None
    # The fields that are never shown or stored.
    private: ClassVar[tuple[str, ...]] = ()

    @property
    def public_params(self) -> Json:
        """The fields that may be shown and stored."""
        return {name: value for name, value in vars(self).items() if name not in self.private}

    @property
    def private_params(self) -> Json:
        """The other fields."""
        return {name: value for name, value in vars(self).items() if name in self.private}


@cache
def field_types(request_type: type) -> dict[str, Any]:
    """A request's fields, each with its annotation."""
    hints = typing.get_type_hints(request_type)
    return {name: hint for name, hint in hints.items() if typing.get_origin(hint) is not ClassVar}
