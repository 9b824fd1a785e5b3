"""Remember between shell commands which of the manual's pages an agent has had."""

import contextlib
import json
import os
import time
from pathlib import Path

from handrail.context import TABLE
from handrail.transport.instance import find_instance, homes_root
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import Options
from handrail_commands.manual.delivery import due, mode
from handrail_engine.errors import HandrailError

IDLE_SECONDS = 30 * 60
MAX_SESSIONS = 50


def due_in_shell(invocation: Invocation) -> str:
    """As `due`, with the session kept on disk between processes."""
    how = mode()
    if how == "off":
        return ""
    name = os.environ.get("HANDRAIL_SESSION", "")
    path = state_file(invocation.options)
    sessions: dict[str, tuple[float, list[str]]] = {}
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads(path.read_bytes())
        sessions = {key: (float(at), list(sent)) for key, (at, sent) in stored.items()}
    last, sent = sessions.pop(name, (0, []))
    if not name and time.time() - last > IDLE_SECONDS:
        sent = []
    text = due(TABLE, sent, invocation.command.family, how)
    sessions[name] = (time.time(), sent)
    # If this cannot be stored, or two commands race, a page is merely sent again.
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(json.dumps(dict(list(sessions.items())[-MAX_SESSIONS:])))
    return text


def state_file(options: Options) -> Path:
    """Outside the instance folder, which may be read-only or a config folder under preview."""
    import hashlib

    owner = os.path.realpath(options.config_dir) if options.config_dir else ""
    if not owner and not options.all:
        with contextlib.suppress(HandrailError):
            owner = str(find_instance(options.dir).folder)
    return (
        homes_root() / ".sessions" / f"{hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]}.json"
    )
