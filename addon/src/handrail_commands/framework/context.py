"""What a command is given: its options, its host, and the engine."""

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeVar

from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA
from handrail_engine.protocol.reports import OpenRequest, Outcome, Preview
from handrail_engine.protocol.requests import Query

from .command_table import SHARED_FAMILIES, CommandTable
from .host import Host
from .options import Options
from .results import Change

if TYPE_CHECKING:
    from handrail_engine.home import Home

Reply = TypeVar("Reply")


class Context(ABC):
    """Runs the engine in this process. The client's subclass sends work to the add-on."""

    commands = CommandTable(SHARED_FAMILIES)

    def __init__(self, options: Options, host: Host, seconds: float) -> None:
        self.options = options
        self.host = host
        # The time that the command may take.
        self.seconds = seconds
        # Why the add-on is not used, once that is known.
        self.no_addon: HandrailError | None = None

    @abstractmethod
    def local_home(self) -> "Home":
        """The engine's setting in this process."""

    def writing_home(self) -> "Home":
        """The same for a change, whose record names who made it."""
        return self.local_home()

    @abstractmethod
    def allow(self, seconds: float) -> None:
        """Give what follows this much time."""

    @property
    def ha(self) -> HA:
        """Core's API. For reads that carry no resolved secrets."""
        return self.local_home().ha

    @property
    def is_agent(self) -> bool:
        """Whether the caller is an agent behind the gateway."""
        return self.local_home().actor.agent

    @property
    def home_url(self) -> str:
        """The address at which the caller reaches Home Assistant, if it does."""
        return ""

    @property
    def has_client_journal(self) -> bool:
        """Whether the client has journalled changes of its own, beside the add-on's."""
        return False

    def query(self, request: Query[Reply]) -> Reply:
        """Run one of the engine's reads."""
        return self.local_home().ask(request)

    def preview(self, change: Change) -> Preview:
        """Plan a change."""
        from handrail_engine.changes.planning import make_plan

        return make_plan(self.local_home(), change.to_wire()).preview()

    def apply(self, change: Change, plan: str = "") -> Outcome:
        """Make a change."""
        from handrail_engine.changes.applying import apply

        return apply(self.writing_home(), new_change_id(), change.to_wire(), plan)

    def await_request(self, request_id: str) -> Outcome | OpenRequest | None:
        """For an agent: how its request ends, or how it last stood when the time ran out."""
        raise NotImplementedError

    def withdraw_request(self, request_id: str) -> Outcome | OpenRequest:
        """For an agent: take a request back. Raises its error if it has ended without running."""
        raise NotImplementedError


def new_change_id() -> str:
    """An id for a change. The sender makes it up, so that it can ask how the change ended."""
    return os.urandom(4).hex()
