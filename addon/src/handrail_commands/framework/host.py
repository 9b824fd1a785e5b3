"""The machine that runs a command, as far as its front end lets the command use it."""

import copy
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Protocol

from handrail_engine.errors import LimitError, RefusedError, UsageError

from .invocation import Invocation
from .previews import Previews

if TYPE_CHECKING:
    from handrail_engine.protocol.cameras import Picture

if TYPE_CHECKING:
    from handrail_engine.protocol.backtests import Backtest

    from .results import Look

MAX_INPUT_BYTES = 8 * 2**20
_LEAST_WAIT_SECONDS = 1


class Painter(Protocol):
    """Lays safe text out for a person at a terminal."""

    def table(self, head: list[str], rows: list[list[str]], *, styled: bool = True) -> list[str]:
        """A table that fits the width."""

    def diff(self, diff: str) -> list[str]:
        """A unified diff."""

    def sentences(self, lines: Iterable[str]) -> Iterable[str]:
        """Prose, broken between words."""

    def timeline(self, backtest: "Backtest") -> Iterable[str]:
        """A backtest's runs along its days."""

    def report(self, look: "Look", data: Any, lines: Sequence[str]) -> Iterable[str]:
        """A report's lines, as its kind is best read."""


class Screen(NamedTuple):
    """Where an answer goes. `captured` is a program reading both streams: the cap applies."""

    terminal: bool = False
    captured: bool = True
    painter: Painter | None = None


class _Caller:
    is_gone = False
    let_go: Callable[[], None] | None = None


class Host:
    """No files and no terminal, only the text that came with the call: how MCP runs commands."""

    interactive = False
    # Whether a command may connect to another machine than the home.
    roams = False
    # Whether the answer goes to a model, and so is masked as a gateway agent's is.
    for_model = False
    screen = Screen()
    # Whether an image can reach the caller.
    takes_pictures = True
    # Where relative paths start.
    folder = Path()
    # Where previews are kept for `confirm`, if anywhere.
    previews: Previews | None = None
    # When the caller must have an answer, by `time.monotonic`. A request then stays open.
    answer_by: float | None = None

    def __init__(self, stdin: str | None = None) -> None:
        self._stdin = stdin
        # The images that go to a model along with the answer.
        self.pictures: list[Picture] = []
        self._piped = False
        # Shared with the copies that `with_stdin` makes.
        self._caller = _Caller()
        # Whether the command has asked for a value, which is then never kept.
        self.has_asked = False

    def seconds_left(self) -> float:
        """How long a request may be waited for before the caller must have an answer."""
        if self.answer_by is None:
            return float("inf")
        return max(_LEAST_WAIT_SECONDS, self.answer_by - time.monotonic())

    def when_abandoned(self, let_go: Callable[[], None]) -> bool:
        """Have something done if the caller stops waiting; say whether it has already."""
        self._caller.let_go = let_go
        return self._caller.is_gone

    def abandon(self) -> None:
        """From another thread: the caller no longer waits for the answer."""
        self._caller.is_gone = True
        if self._caller.let_go:
            self._caller.let_go()

    def with_stdin(self, text: str | None) -> "Host":
        """The same reach, for one command among several, which has its own stdin text."""
        nested = copy.copy(self)
        nested.interactive = False
        nested._stdin = text  # noqa: SLF001
        nested._piped = False  # noqa: SLF001
        return nested

    def path(self, name: str) -> Path:
        """A path on this machine."""
        raise RefusedError(
            f"This interface cannot reach the file {name}",
            "To read, use `-` and pass the text as stdin. No file can be written.",
        )

    def stdin(self) -> str:
        """The text on standard input."""
        if self._piped:
            self._stdin = _text(sys.stdin.buffer, "stdin")
            return self._stdin
        if self._stdin is None:
            raise UsageError("The command reads `-`, but the call has no stdin text")
        if len(self._stdin) > MAX_INPUT_BYTES:
            raise _too_large("stdin")
        return self._stdin.removeprefix("\ufeff")

    def sent_text(self) -> str | None:
        """The stdin text that came with a call or has been read, if any."""
        return self._stdin

    def read(self, name: str) -> str:
        """The text of a file, or of stdin for `-`."""
        if name == "-":
            return self.stdin()
        try:
            with self.path(name).open("rb") as file:
                return _text(file, name)
        except OSError as error:
            raise UsageError(f"Cannot read {name}: {error.strerror}") from None

    def ask(self, prompt: str, *, secret: bool = False) -> str:  # noqa: ARG002
        """One value from the person, or else from stdin."""
        return self.stdin().removesuffix("\n").removesuffix("\r")

    def answer(self, question: str) -> str:
        """The person's answer to a question."""
        raise RefusedError(f"Only a shell can ask: {question}")

    def show(self, text: str) -> None:
        """Show the person something before a question. The text must be safe at a terminal."""

    def open_editor(self, path: Path) -> None:
        """Have the person edit a file."""
        raise RefusedError(f"Only a shell can open an editor on {path.name}")

    def progress(self, text: str) -> None:
        """Tell a waiting person what is going on; an empty text clears it."""

    def announce(self, text: str) -> None:
        """As `progress`, for a long wait that also a CI log should explain."""

    def teach(self, invocation: Invocation) -> None:
        """Give a program the manual pages that it has not had for this command."""


def _text(file: BinaryIO, name: str) -> str:
    data = file.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise _too_large(name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8 text (line {line})", "Save it as UTF-8.") from None
    return text


def _too_large(name: str) -> LimitError:
    return LimitError(f"{name} is larger than {MAX_INPUT_BYTES // 2**20} MiB")
