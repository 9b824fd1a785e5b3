"""Everything that one operation can reach: HA, the config folder and the journal."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from handrail_engine.errors import (
    HandrailError,
    NoAddonError,
    RefusedError,
    UnreachableError,
    UsageError,
)
from handrail_engine.ha.api import HA, Link
from handrail_engine.protocol.operations import ENGINE_OPS, Operation, from_params, lookup
from handrail_engine.protocol.requests import Holds, Query, Request, Role
from handrail_engine.util.json import Json
from handrail_engine.util.masking import Masker

from .kept_registry import KeptRegistry

if TYPE_CHECKING:
    from handrail_engine.journal.steps import FileEdit
    from handrail_engine.journal.store import Journal
    from handrail_engine.secrecy.boundary import Boundary
    from handrail_engine.secrecy.known import KnownSecrets
    from handrail_engine.tree import Folder, Tree

    from .running import Running

T = TypeVar("T")
STATE_FOLDER = ".handrail"


@dataclass(frozen=True)
class Actor:
    """Who is asking: an admin, or an agent behind the gateway."""

    name: str = ""
    agent: bool = False
    # An admin's request whose answer goes to a model, over MCP.
    model: bool = False

    @property
    def guarded(self) -> bool:
        """Whether it may see no credential of any kind."""
        return self.agent or self.model


def in_recovery() -> UnreachableError:
    """The error for what a Core in recovery mode cannot answer truly."""
    return UnreachableError(
        "Home Assistant is in recovery mode, and runs none of the config",
        "For the cause: `handrail doctor`.",
        code="recovery_mode",
    )


class Home:
    """The setting of one request. Without a link HA is away; without a folder, the add-on."""

    def __init__(
        self,
        *,
        link: Link | None,
        folder: "Folder | None",
        state_dir: Path,
        actor: Actor,
        packages: Sequence[str] = (),
        services: Mapping[type, object] | None = None,
        no_folder: HandrailError | None = None,
        recovery_link: Link | None = None,
    ) -> None:
        self.actor = actor
        # Whether a preview may show what the caller's own Jinja renders as.
        self.renders = True
        # The states that this request's calls changed, as the journal keeps them.
        self.caused: list[tuple[str, str | None, float]] = []
        # When this request began to read `tree`.
        self.tree_read_at = 0.0
        self.online = link is not None
        self.has_files = folder is not None
        self.state_dir = state_dir
        self._link = link
        self._recovery_link = recovery_link
        self._folder = folder
        self._packages = (ENGINE_OPS, *packages)
        self._services = dict(services or {})
        self.no_folder = no_folder or NoAddonError("This needs the Handrail add-on")

    @cached_property
    def ha(self) -> HA:
        """Home Assistant's API."""
        if self._link is None and self._recovery_link:
            raise in_recovery()
        if self._link is None:
            raise UnreachableError(
                "This needs a running Home Assistant",
                "With --config-dir, or while Core is down, only the files can be reached.",
                code="no_core",
            )
        return HA(self._link, lambda: self.masker)

    def accept_recovery(self) -> None:
        """Let this request ask a Core in recovery mode, which otherwise counts as away."""
        if self._recovery_link:
            self._link = self._recovery_link
            self.online = True

    @property
    def folder(self) -> "Folder":
        """The config folder."""
        if self._folder is None:
            raise self.no_folder
        return self._folder

    @cached_property
    def tree(self) -> "Tree":
        """The config as it stood on disk when this request first looked."""
        self.tree_read_at = time.time()
        return self.folder.load()

    @cached_property
    def registry(self) -> list[Json]:
        """The entity registry when this request first looked. It is shared: never modify it."""
        return self.registry_now()

    def registry_now(self) -> list[Json]:
        """The same as it is now."""
        if self._services.get(KeptRegistry):
            return self.service(KeptRegistry).rows(self.ha)
        return list(self.ha.call("config/entity_registry/list"))

    @cached_property
    def states(self) -> dict[str, Json]:
        """Every state when this request first looked. It is shared: never modify it."""
        return self.ha.states().result()

    @cached_property
    def running(self) -> "Running":
        """What HA ran when this request first looked."""
        from .running import Running

        return Running(self.states, self.registry)

    def look_again(self) -> None:
        """Forget those first looks."""
        for name in ("tree", "registry", "states", "running"):
            vars(self).pop(name, None)

    @cached_property
    def known_secrets(self) -> "KnownSecrets":
        """The add-on's, which has a memory; elsewhere, what can be seen now."""
        from handrail_engine.secrecy.known import KnownSecrets

        kept = self._services.get(KnownSecrets)
        if isinstance(kept, KnownSecrets):
            return kept
        return KnownSecrets(self._folder)

    @cached_property
    def boundary(self) -> "Boundary":
        """What this request's answer crosses."""
        from handrail_engine.secrecy.boundary import Boundary

        guarded = self.actor.guarded
        # In the client, asking HA for its secrets would add a round trip to every read.
        asks = self._link is not None and (guarded or self.has_files)
        ha = HA(self._link).unmasked() if self._link and asks else None
        return Boundary(self.known_secrets.masker(ha, guarded=guarded), guarded=guarded)

    @property
    def masker(self) -> Masker:
        """For text that is about to be cut, reworded or stored; the boundary masks the rest."""
        return self.boundary.masker

    @cached_property
    def journal(self) -> "Journal":
        """The record of changes."""
        from handrail_engine.journal.store import Journal

        return Journal(self.state_dir)

    def service(self, kind: type[T]) -> T:
        """Something that only this process has, such as the add-on's tunnel manager."""
        if kind not in self._services:
            raise self.no_folder
        return cast("T", self._services[kind])

    def provides(self, kind: type) -> bool:
        """Whether this process has it."""
        return kind in self._services

    @contextlib.contextmanager
    def providing(self, service: object) -> Iterator[None]:
        """Offer one more service within the block."""
        self._services[type(service)] = service
        try:
            yield
        finally:
            del self._services[type(service)]

    def find(self, role: Role, name: str) -> Any:
        """A handler or resource by name."""
        return lookup(self._packages, role, name)

    def offers(self, role: Role, name: str) -> bool:
        """Whether this process has a handler or resource that not every process has."""
        try:
            self.find(role, name)
        except UsageError:
            return False
        return True

    def handle(self, request: Request[T], subject: object) -> T:
        """Run a request of the engine's own making, with no check of the caller and no masking."""
        reply: T = self.find(request.role, request.op)(subject, request)
        return reply

    def operation(self, role: Role, name: str, params: Json) -> Operation:
        """The query or edit that a caller names, if this caller may run it."""
        handler = self.find(role, name)
        if self.actor.agent and not handler.answers.agents:
            raise RefusedError(f"An agent may not use {name}", "Ask an administrator to run it.")
        request = from_params(handler.answers, params)
        is_relayed = isinstance(request, Query) and request.holds is Holds.RELAYED
        if self.actor.guarded and not is_relayed:
            self.boundary.hear(params, edit=role is Role.EDIT)
        return Operation(request, handler)

    def vet(self, files: Sequence["FileEdit"], edits: Sequence[Json], *, is_undo: bool) -> None:
        """Refuse file edits that this caller may not make, before HA is asked about them."""

    def query(self, name: str, params: Json) -> Any:
        """Run a read. Its answer, or its error, crosses the boundary."""
        try:
            operation = self.operation(Role.QUERY, name, params)
            answer = operation.run(self)
        except HandrailError as error:
            if self.actor.guarded:
                self.boundary.hear([name, params])
            raise self.boundary.error(error) from None
        holds = cast("Query[Any]", operation.request).holds
        if holds in (Holds.RELAYED, Holds.PICTURE):
            return answer
        if holds is not Holds.ANYTHING and not self.actor.guarded:
            return answer
        return self.boundary.answer(answer, is_stored_text=holds is Holds.STORED_TEXT)

    def ask(self, request: Query[T]) -> T:
        """As `query`, for a caller in this process."""
        answer: T = self.query(request.op, request.params)
        return answer

    def searchable(self, value: Any, *, is_stored_text: bool = False) -> Any:
        """What a search may look at: a match inside a mask would spell out what it hides."""
        if not self.actor.guarded:
            return value
        return self.boundary.mask(value, is_stored_text=is_stored_text)
