"""A status line for work that takes a while, with a spinner and the time that has passed."""

import threading
import time

from handrail_commands.output.text import one_line

# Quicker work shows nothing, and so loads nothing.
_QUIET_SECONDS = 0.6
_FRAME_SECONDS = 0.1


class Progress:
    """Draws on stderr, which must be a terminal."""

    def __init__(self) -> None:
        self._text = ""
        self._ended = threading.Event()
        self._thread: threading.Thread | None = None

    def show(self, text: str) -> None:
        """Say what is going on; an empty text takes the line away."""
        self._text = one_line(text)
        thread = self._thread
        if text and thread is None:
            self._ended = threading.Event()
            self._thread = threading.Thread(target=self._draw, args=[self._ended], daemon=True)
            self._thread.start()
        elif not text and thread:
            self._thread = None
            self._ended.set()
            thread.join()

    def _draw(self, ended: threading.Event) -> None:
        began = time.monotonic()
        if ended.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")
        console = Console(stderr=True)
        with Live(
            spinner,
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as live:
            while not ended.is_set():
                line = Text.assemble(self._text, (f" {time.monotonic() - began:.0f} s", "dim"))
                line.truncate(console.width - 3, overflow="ellipsis")
                spinner.update(text=line)
                live.refresh()
                ended.wait(_FRAME_SECONDS)
