"""Keep previews between shell commands, in a file for each home that only its owner reads."""

import json
import re
import shlex
from contextlib import suppress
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
    """Those of the home that some options name."""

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

    def _path(self) -> Path:
        return state_file(self._options).with_suffix(".previews")

    def _load(self) -> dict[str, Previewed]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._path().read_bytes())
            return {plan: Previewed(**fields) for plan, fields in stored.items()}
        return {}

    def _store(self, by_plan: dict[str, Previewed]) -> None:
        from handrail_engine.util.disk import write_atomic

        path = self._path()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored = {plan: previewed._asdict() for plan, previewed in by_plan.items()}
        write_atomic(path, json.dumps(stored).encode(), mode=0o600)
