"""Run many command lines against one home over kept connections: MCP's and `batch`'s back end."""

import contextlib
from collections.abc import Iterator

from handrail.context import TABLE, ClientContext
from handrail.transport.connection import Connection
from handrail.transport.instance import find_instance
from handrail_commands.dispatch.runner import run
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import Options
from handrail_commands.framework.results import Result
from handrail_engine.errors import RefusedError

from .mcp_masking import Masking


class Session:
    """Pinned to the home that its own options name. Calls may come from several threads."""

    commands = TABLE

    def __init__(self, pinned: Options) -> None:
        if pinned.all:
            raise RefusedError("This works on one home, so it cannot take --all")
        self._config_dir = pinned.config_dir
        self._timeout = pinned.timeout
        self._instance = None if pinned.config_dir else find_instance(pinned.dir)
        self.is_agent = bool(self._instance and self._instance.gateway)
        # By whether they are for a model.
        self._idle: dict[bool, list[Connection]] = {False: [], True: []}

    @contextlib.contextmanager
    def running(self, invocation: Invocation, host: Host, line: str = "") -> Iterator[Result]:
        """Run an admitted line. Render the result inside the block: a stream is still reading."""
        options = invocation.options
        options.config_dir = self._config_dir
        options.timeout = options.timeout or self._timeout
        used: list[Connection] = []

        def connect() -> Connection:
            if not used:
                used.append(self._take(for_model=host.for_model))
            return used[0]

        context = ClientContext.of(invocation, host, connect)
        try:
            with context.explaining():
                if host.for_model:
                    with Masking(invocation, host, connect, line) as masking:
                        yield masking.result(run(invocation, context))
                else:
                    yield run(invocation, context)
        finally:
            self._idle[host.for_model] += used

    def _take(self, *, for_model: bool) -> Connection:
        try:
            return self._idle[for_model].pop()
        except IndexError:
            instance = self._instance or find_instance(None)
            return Connection(instance, kept=True, for_model=for_model)
