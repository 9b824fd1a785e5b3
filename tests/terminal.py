"""Run the command at a terminal."""

import os
import pty
import subprocess

from tests.conftest import HANDRAIL


def at_terminal(*args, piped=False, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [HANDRAIL, *map(str, args)],
        stdin=theirs,
        stdout=subprocess.PIPE if piped else theirs,
        stderr=theirs,
        env={"PATH": os.environ["PATH"], "TERM": "xterm", **env},
    ) as process:
        os.close(theirs)
        shown = process.stdout.read() if piped else b""
        with os.fdopen(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(65536):
                    shown += chunk
            except OSError:  # the other side has closed
                pass
    return shown.decode()


def screen_lines(columns, *args):
    """The lines that stay on a terminal of this width."""
    shown = at_terminal(*args, NO_COLOR="1", COLUMNS=str(columns))
    return [line.rpartition("\r")[2].removeprefix("\x1b[K") for line in shown.split("\r\n")]
