"""The command line's front end: streams, exit codes, and the one place errors are caught."""

import io
import os
import sys
import threading
from importlib import import_module
from pathlib import Path

from handrail.context import TABLE, ClientContext
from handrail.transport.connection import Connection
from handrail.transport.instance import find_instance
from handrail_commands.dispatch.parser import Help, parse
from handrail_commands.dispatch.runner import as_error, run
from handrail_commands.framework.command import Effect
from handrail_commands.framework.host import Host, Screen
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import Result, Stream
from handrail_commands.output import render
from handrail_commands.output.narrow import tokens
from handrail_engine.errors import HandrailError, RefusedError, UsageError
from handrail_engine.util import zones

INTERRUPTED = 130
# By then the request has been sent.
_RICH_AFTER_SECONDS = 0.03


class Shell(Host):
    """The user's own shell."""

    roams = True

    def __init__(self) -> None:
        super().__init__()
        self._piped = sys.stdin is not None
        self.interactive = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        terminal = sys.stdout.isatty()
        # In CI a person reads the log, though a program has both streams.
        is_ci = os.environ.get("CI", "").strip().lower() not in ("", "0", "false")
        self.screen = Screen(terminal, captured=not (terminal or sys.stderr.isatty() or is_ci))
        self._loading: threading.Timer | None = None
        self.status_line = None
        if sys.stderr.isatty():
            from .progress import Progress

            self.status_line = Progress()

    def load_rich_meanwhile(self) -> None:
        """The import takes as long as a round trip, so at a terminal it runs during one."""
        if self.screen.terminal:
            self._loading = threading.Timer(_RICH_AFTER_SECONDS, import_module, ["rich.table"])
            self._loading.daemon = True
            self._loading.start()

    def prepare_painter(self) -> None:
        """At a terminal, have what follows drawn."""
        if self._loading:
            self._loading.cancel()
            self._loading.join()
        if self.screen.terminal and not self.screen.painter:
            from .pretty.painter import RichPainter

            colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
            self.screen = self.screen._replace(painter=RichPainter(colour=colour))

    def teach(self, invocation: Invocation) -> None:
        """Put the pages that are due on stderr, unless a person is reading."""
        if self.screen.captured:
            from .manual_sessions import due_in_shell

            if pages := due_in_shell(invocation):
                sys.stderr.write(f"{pages}\n\n")
                sys.stderr.flush()

    def path(self, name: str) -> Path:
        """A path on this machine."""
        return self.folder / Path(name).expanduser()

    def ask(self, prompt: str, *, secret: bool = False) -> str:
        """One value from the person, or else from stdin."""
        self.has_asked = True
        if not self.interactive:
            return super().ask(prompt)
        import getpass

        self.progress("")
        if secret:
            return getpass.getpass(f"{prompt}: ")
        sys.stderr.write(f"{prompt}: ")
        sys.stderr.flush()
        return sys.stdin.readline().strip()

    def answer(self, question: str) -> str:
        """A line from the person; empty at the end of the input."""
        sys.stderr.write(f"{question}: ")
        sys.stderr.flush()
        return sys.stdin.readline().strip() if sys.stdin else ""

    def show(self, text: str) -> None:
        """Write to stderr, which leaves stdout to the answer."""
        _say(text)

    def open_editor(self, path: Path) -> None:
        """Run $VISUAL or $EDITOR on a file, and wait for it."""
        import shlex
        import subprocess

        self.progress("")
        self.prepare_painter()
        usual = "notepad" if os.name == "nt" else "vi"
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual
        if editor == usual and not self.interactive:
            raise UsageError(
                "`edit` needs a terminal", "In a script, use `apply` or `config write`."
            )
        try:
            words = shlex.split(editor, posix=os.name != "nt")
            code = subprocess.run([*words, path], check=False).returncode  # noqa: S603
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot run the editor {editor}: {error}", "Set EDITOR.") from None
        if code:
            raise RefusedError(f"The editor ended with status {code}. Nothing was changed")

    def announce(self, text: str) -> None:
        """Show a status line at a terminal, and elsewhere write a line."""
        if sys.stderr.isatty():
            self.progress(text)
        elif text:
            _say(text)

    def progress(self, text: str) -> None:
        """Show a status line at a terminal."""
        if self.status_line:
            self.status_line.show(text)

    def stdin(self) -> str:
        """The text on standard input, which a person may be typing."""
        if self.interactive:
            self.progress("")
        return super().stdin()


class _SharedShell(Shell):
    """For one line on many homes, which all get the same input."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.status_line = shell.status_line
        self._lock = threading.RLock()
        self._inputs: dict[str | None, str] = {}

    def stdin(self) -> str:
        with self._lock:
            if None not in self._inputs:
                self._inputs[None] = super().stdin()
            return self._inputs[None]

    def ask(self, prompt: str, *, secret: bool = False) -> str:
        with self._lock:
            if prompt not in self._inputs:
                self._inputs[prompt] = super().ask(prompt, secret=secret)
            return self._inputs[prompt]


def run_line(argv: list[str], early: Connection | None = None) -> int:
    """Run a command line, print its answer or error, and return the exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    host = Shell()
    is_read = False
    try:
        parsed = parse(TABLE.for_line(argv), argv)
        if isinstance(parsed, Help):
            from handrail_commands.dispatch.help import help_text

            sys.stdout.write(help_text(TABLE, parsed.words))
            return 0
        is_read = parsed.effect is Effect.READ
        return _run(parsed, host, early)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        if is_read and host.interactive and "--json" not in argv:
            host.progress("")
            _say("")  # ends the line that has the terminal's ^C
            return INTERRUPTED
        hint = "If a change was under way, `handrail change ls` says how it ended."
        stopped = HandrailError("Interrupted", "" if is_read else hint, code="interrupted")
        _print_error(stopped, host, as_json="--json" in argv)
        return INTERRUPTED
    except Exception as raised:
        if os.environ.get("HANDRAIL_DEBUG"):
            raise
        error = as_error(raised)
        _print_error(error, host, as_json="--json" in argv)
        return error.exit_code


def _print_error(error: HandrailError, host: Shell, *, as_json: bool) -> None:
    host.progress("")
    host.prepare_painter()
    painter = host.screen.painter if sys.stderr.isatty() else None
    _say(render.error_text(error, as_json=as_json, painter=painter))


def _run(invocation: Invocation, host: Shell, early: Connection | None) -> int:
    options = invocation.options

    def connect() -> Connection:
        instance = find_instance(options.dir)
        return early if early and early.instance == instance else Connection(instance)

    if invocation.effect is not Effect.LOCAL:
        host.teach(invocation)
        host.progress("Working...")
    host.load_rich_meanwhile()
    if options.all:
        from .all_changes import change_everywhere
        from .all_homes import homes_for, read_everywhere

        everywhere = read_everywhere if invocation.effect is Effect.READ else change_everywhere
        result = everywhere(invocation, _SharedShell(host), homes_for(invocation))
        zones.SOURCE.set(zones.ToldZone())  # each home's times have their offset by now
        return _print(result, invocation, host)
    if invocation.effect is not Effect.READ:
        from .stored_previews import StoredPreviews

        host.previews = StoredPreviews(options)
    context = ClientContext.of(invocation, host, connect)
    with context.explaining():
        return _print(run(invocation, context), invocation, host)


def _print(result: Result, invocation: Invocation, host: Shell) -> int:
    options = invocation.options
    host.progress("")
    host.prepare_painter()
    size = 0
    for chunk in render.render(result, options, host.screen):
        sys.stdout.write(chunk)
        size += len(chunk.encode(errors="replace")) if options.tokens else 0
        if isinstance(result, Stream):
            sys.stdout.flush()
    sys.stdout.flush()
    painter = host.screen.painter if sys.stderr.isatty() else None
    for line in render.sentences(render.remarks(result, options), painter):
        _say(line)
    if options.tokens:
        _say(f"about {tokens(' ' * size)} tokens")
    return render.exit_code(result, options)


def _say(line: str) -> None:
    sys.stderr.write(f"{line}\n")
    sys.stderr.flush()
