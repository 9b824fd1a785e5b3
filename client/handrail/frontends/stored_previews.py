"""Keep previews between shell commands, in files that only their owner reads."""

import json
import os
import re
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from handrail_commands.framework.options import Options
from handrail_commands.framework.previews import Previewed, Previews

from .manual_sessions import state_file

# What was typed is not written to disk if it may hold a credential.
_CREDENTIAL = re.compile(
    r"passw|passphrase|(?<!!)secret|token|(api|private|preshared)[_-]?key|webhook_id"
    r"|(?<![a-z])(code|pin)(?![a-z])|://[^/\s]*@",
    re.IGNORECASE,
)


class StoredPreviews(Previews):
    """Those of the home that some options name. Each has a file, as commands may run at once."""

    def __init__(self, options: Options) -> None:
        self._options = options

    def keep(self, plan: str, previewed: Previewed) -> str:
        """As in memory; the line names the home as the preview's own did."""
        if _CREDENTIAL.search(f"{list(previewed.arguments.values())} {previewed.stdin}"):
            return ""
        try:
            line = super().keep(plan, previewed)
        except OSError:
            return ""
        if line and self._options.config_dir:
            return f"{line} --config-dir {shlex.quote(self._options.config_dir)}"
        if line and self._options.dir:
            return f"{line} --dir {shlex.quote(self._options.dir)}"
        return line

    def forget(self, plan: str) -> None:
        """Delete its file."""
        if os.path.exists(self._file(plan)):  # noqa: PTH110  # false, too, where it cannot be reached
            self._file(plan).unlink(missing_ok=True)

    @cached_property
    def _folder(self) -> Path:
        return state_file(self._options).with_suffix(".previews")

    def _file(self, plan: str) -> Path:
        """An id with many losses is too long for a name, and a typed one may hold anything."""
        import hashlib

        return self._folder / f"{hashlib.sha256(os.fsencode(plan)).hexdigest()[:16]}.json"

    def _all(self) -> dict[str, Previewed]:
        by_plan = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError):
                plan, fields = json.loads(path.read_bytes())
                by_plan[plan] = Previewed(**fields)
        return by_plan

    def _put(self, plan: str, previewed: Previewed) -> None:
        from handrail_engine.util.disk import write_atomic

        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_atomic(self._file(plan), json.dumps([plan, previewed._asdict()]).encode(), mode=0o600)
