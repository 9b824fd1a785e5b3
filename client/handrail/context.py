"""A command's context in the client: it chooses where the engine runs."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from handrail.transport.connection import Connection
from handrail_commands.dispatch.runner import as_error
from handrail_commands.framework.command_table import SHARED_FAMILIES, CommandTable
from handrail_commands.framework.context import Context, Reply, new_change_id
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import Options
from handrail_commands.framework.results import Change
from handrail_engine.errors import HandrailError, NoAddonError, RefusedError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.protocol.reports import OpenRequest, Outcome, Preview
from handrail_engine.protocol.requests import Query, Where
from handrail_engine.util import zones
from handrail_engine.util.json import Json

if TYPE_CHECKING:
    from handrail.transport.approval import Approval
    from handrail_engine.home import Home

TABLE = CommandTable(SHARED_FAMILIES, "handrail.commands")
_NOT_ASKED: Any = object()
_THERE_BUT_SILENT = ("stopped", "not_listening", "cannot_dial")


def _named(home: "Home", name: str) -> "Home":
    from dataclasses import replace

    home.actor = replace(home.actor, name=name)
    return home


class FolderContext(Context):
    """The engine on a local folder, with no HA."""

    def __init__(self, options: Options, host: Host, root: Path) -> None:
        super().__init__(options, host, 0)
        self._root = root

    def allow(self, seconds: float) -> None:
        """Nothing here waits for a network."""

    def local_home(self) -> "Home":
        """The folder's files, with a journal of its own."""
        from handrail_engine.home import STATE_FOLDER, Actor, Home
        from handrail_engine.tree import Folder

        return Home(
            link=None,
            folder=Folder(self._root),
            state_dir=self._root / STATE_FOLDER,
            actor=Actor(model=self.host.for_model),
        )

    def writing_home(self) -> "Home":
        """With no HA to ask, the user is the one of this machine."""
        import getpass

        try:
            name = f"{getpass.getuser()} (local)"
        except (KeyError, OSError):  # a container's user may have no name
            name = "local"
        return _named(self.local_home(), name)


class ClientContext(Context):
    """The engine runs in the add-on if there is one, else here with what can be reached."""

    commands = TABLE

    def __init__(
        self, options: Options, host: Host, connect: Callable[[], Connection], seconds: float
    ) -> None:
        super().__init__(options, host, seconds)
        self._connect = connect

    @classmethod
    def of(cls, invocation: Invocation, host: Host, connect: Callable[[], Connection]) -> Self:
        """The context for a command line."""
        context = cls(invocation.options, host, connect, invocation.seconds)
        zones.SOURCE.set(context)
        return context

    def zone_name(self, *, ask: bool) -> str:
        """The home's time zone."""
        if self.options.config_dir or not (ask or "connection" in vars(self)):
            return ""
        return self.connection.zone_name(ask=ask)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Around a command and the showing of its answer: say if a version is to blame."""
        try:
            yield
        except (HandrailError, LookupError, TypeError) as raised:
            if "connection" not in vars(self) or os.environ.get("HANDRAIL_DEBUG"):
                raise
            error = as_error(raised)
            self.connection.explain(error)
            raise error from None

    @cached_property
    def connection(self) -> Connection:
        """The transports. The command's time starts when it first asks for them."""
        if self.options.config_dir:
            raise UsageError("This command needs Home Assistant, so it cannot use --config-dir")
        connection = self._connect()
        connection.begin(self.seconds)
        return connection

    @property
    def ha(self) -> HA:
        """Core's API, straight from the client. For reads that carry no resolved secrets."""
        return self.connection.ha

    @property
    def is_agent(self) -> bool:
        """Whether the instance's token is a gateway's."""
        return self.connection.instance.gateway

    @property
    def home_url(self) -> str:
        """The address at which the client reaches Home Assistant."""
        return self.connection.instance.url

    @property
    def has_client_journal(self) -> bool:
        """Whether the client has journalled changes of its own for this home."""
        if self.options.config_dir or self.is_agent:
            return False
        return (self.connection.instance.state_dir / "journal.db").exists()

    def allow(self, seconds: float) -> None:
        """Give what follows this much time."""
        self.connection.begin(seconds)

    def query(self, request: Query[Reply]) -> Reply:
        """Run one of the engine's reads: one round trip with the add-on."""
        body = {"name": request.op, "params": request.params}
        answer: Reply = self._ask_addon(self._place_of(request), "/api/query", body)
        if answer is not _NOT_ASKED:
            return answer
        self._require_masking(request.runs_in)
        return super().query(request)

    def _require_masking(self, where: Where) -> None:
        """Only the add-on knows the home's secrets, which a state, a trace or a log may hold."""
        absence = self.no_addon
        if where is Where.CLIENT_ONLY or not self.host.for_model:
            return
        if absence and absence.code in _THERE_BUT_SILENT:
            message = f"{absence.message}, and without it this answer could show secrets"
            raise NoAddonError(message, absence.hint, code=absence.code)

    def _place_of(self, request: Query[Any]) -> Where:
        """Where a read runs; for one that either side can run, the quicker side."""
        if request.runs_in is not Where.NEAREST:
            return request.runs_in
        connection = self.connection
        if self.host.for_model or connection.instance.companion_url:
            return Where.ADDON_FIRST
        if request.is_small and connection.kept:
            return Where.CLIENT_ONLY
        return Where.ADDON_FIRST if connection.ingress.is_worth_trying else Where.CLIENT_ONLY

    def preview(self, change: Change) -> Preview:
        """Plan a change."""
        if change.folder:
            return self._in_folder(change.folder).preview(change._replace(folder=None))
        preview: Preview = self._ask_addon(change.runs_in, "/api/plan", {"edits": change.to_wire()})
        if preview is not _NOT_ASKED:
            return preview
        self._require_masking(change.runs_in)
        return super().preview(change)

    def apply(self, change: Change, plan: str = "") -> Outcome:
        """Make a change."""
        if change.folder:
            return self._in_folder(change.folder).apply(change._replace(folder=None), plan)
        # Once the write is sent there is no falling back, so first see that the add-on answers.
        if self._ask_addon(change.runs_in, "/api/status", None) is _NOT_ASKED:
            self._require_masking(change.runs_in)
            outcome = super().apply(change, plan)
            if self.options.config_dir:
                outcome["details"]["config_dir"] = self.options.config_dir
            return outcome
        change_id = new_change_id()
        request = {"id": change_id, "edits": change.to_wire(), "plan": plan}
        if not self.is_agent:
            return self.connection.companion.apply(request)
        return self._approval(change_id).submit(request, wait=not self.options.no_wait)

    def await_request(self, request_id: str) -> Outcome | OpenRequest | None:
        """For an agent: how its request ends, or how it last stood when the time ran out."""
        self.connection.companion.call("/api/status")  # one that is down must not read as slow
        return self._approval(request_id).wait()

    def withdraw_request(self, request_id: str) -> Outcome | OpenRequest:
        """For an agent: take a request back. Raises its error if it has ended without running."""
        self.connection.companion.call("/api/status")
        return self._approval(request_id).withdraw()

    def _approval(self, request_id: str) -> "Approval":
        from handrail.transport.approval import Approval

        return Approval(self.connection, self.host, request_id, self.options.timeout)

    def local_home(self) -> "Home":
        """The engine's setting in this process: a local folder, or HA without its files."""
        from handrail_engine.home import Actor, Home

        if not self.options.config_dir:
            if self.connection.instance.gateway:
                raise RefusedError(
                    "That is out of an agent's reach", "Ask an administrator to run it."
                )
            return Home(
                link=self.connection.core,
                folder=None,
                state_dir=self.connection.instance.state_dir,
                actor=Actor(model=self.host.for_model),
                packages=("handrail.ops",),
                services={ClientContext: self},
                no_folder=self.no_addon,
            )
        root = Path(self.options.config_dir).expanduser()
        if not (root / "configuration.yaml").is_file():
            raise UsageError(f"{root} has no configuration.yaml", "Give HA's config folder.")
        return self._in_folder(root).local_home()

    def writing_home(self) -> "Home":
        """The user is the token's, as in the add-on's journal."""
        home = self.local_home()
        if self.options.config_dir:
            return self._in_folder(Path(self.options.config_dir).expanduser()).writing_home()
        return _named(home, self.ha.call("auth/current_user")["name"] or "")

    def _in_folder(self, root: Path) -> "FolderContext":
        return FolderContext(self.options, self.host, root)

    def _ask_addon(self, where: Where, path: str, body: Json | None) -> Any:
        """The add-on's answer, or `_NOT_ASKED` if the work is left to this process."""
        if where is Where.CLIENT_ONLY:
            return _NOT_ASKED
        is_required = where is Where.ADDON_ONLY
        if not is_required and (self.options.config_dir or self.no_addon):
            return _NOT_ASKED
        try:
            return self.connection.companion.call(path, body)
        except HandrailError as error:
            is_absent = isinstance(error, NoAddonError) or error.code == "not_admin"
            if not is_absent or is_required or self.is_agent:
                raise
            self.no_addon = error
            self.connection.ingress.note_absence()
            return _NOT_ASKED
