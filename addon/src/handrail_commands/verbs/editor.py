"""Edit a text in the person's editor, then preview it, ask, and apply it."""

import re
from collections.abc import Callable
from pathlib import Path

from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult
from handrail_commands.output import render
from handrail_engine.errors import (
    ConflictError,
    HandrailError,
    LimitError,
    RefusedError,
    RejectedError,
    RolledBackError,
    UsageError,
)
from handrail_engine.protocol.reports import Preview, has_ended
from handrail_engine.util.diffs import unified
from handrail_engine.util.disk import private_folder

# Lines that begin so are Handrail's own, at the top of the text, and are not saved.
_MARK = "#handrail: "
# What another go in the editor may mend. After any other error, the home may be out of reach.
_REFUSALS = (UsageError, RefusedError, RejectedError, RolledBackError)


class Editing:
    """`read` gets the stored text, and `change` makes the change that stores a new one."""

    def __init__(
        self, ctx: Context, name: str, read: Callable[[], str], change: Callable[[str], Change]
    ) -> None:
        self._ctx = ctx
        self._name = name
        self._read = read
        self._change = change
        self._stored = ""

    def run(self) -> ChangeResult:
        """Go round until the text is stored or the person gives up. Their text is then kept."""
        options = self._ctx.options
        if options.plan or options.dry_run or options.backup or options.backtest:
            raise UsageError("`edit` asks for itself, so it takes no option but --confirm")
        self._stored = self._read()
        opened = self._stored
        path = self._new_draft()
        path.write_bytes(opened.encode())
        try:
            result = self._rounds(path, opened)
        except (HandrailError, KeyboardInterrupt) as error:
            if path.exists() and path.read_bytes() == opened.encode():
                path.unlink()
            elif isinstance(error, HandrailError):
                error.hint = f"{error.hint} Your text is kept in {path}".strip()
                error.fields["draft"] = str(path)
            else:
                self._ctx.host.show(f"Your text is kept in {path}")
            raise
        if has_ended(result.data):  # type: ignore[arg-type]
            path.unlink()
        return result

    def _new_draft(self) -> Path:
        import os
        import tempfile

        folder = private_folder(self._ctx.host.path("~/.handrail/.drafts"))
        stem, _, suffix = self._name.rpartition(".")
        prefix = re.sub(r"\W+", "_", stem)[-60:]
        handle, name = tempfile.mkstemp(f".{suffix}", f"{prefix}-", folder)
        os.close(handle)
        return Path(name)

    def _rounds(self, path: Path, text: str) -> ChangeResult:
        refusal = None
        while True:
            reason = _reason(refusal) if refusal else ""
            path.write_bytes((reason + text).encode())
            self._ctx.host.open_editor(path)
            typed = _without_reason(self._ctx.host.read(str(path)))
            path.write_bytes(typed.encode())
            if refusal and typed == text:
                raise refusal
            text = typed
            try:
                if result := self._offer(text):
                    return result
                refusal = None
            except _REFUSALS as error:
                if error.code == "declined" or isinstance(error, LimitError):
                    raise
                refusal = error

    def _offer(self, text: str) -> ChangeResult | None:
        """Preview the text and apply it if the person says so; None to edit it again."""
        ctx = self._ctx
        self._allow_time()
        is_untouched = text == self._stored
        stored = self._read()
        change = self._change(stored if is_untouched else text)
        preview = ctx.preview(change)
        if not preview["steps"]:
            return ChangeResult(preview)
        self._require_unedited()
        answer = self._ask(preview)
        if answer in ("e", "edit"):
            return None
        if answer not in ("y", "yes"):
            raise RefusedError("Nothing was changed", code="declined")
        self._allow_time()
        try:
            return ChangeResult(ctx.apply(change, preview["plan"]))
        except ConflictError as error:
            if error.code != "plan_changed":
                raise
        ctx.host.show("The home has changed since that preview. This is how it stands now.")
        return self._offer(text)

    def _allow_time(self) -> None:
        if not self._ctx.options.config_dir:
            self._ctx.allow(self._ctx.seconds)

    def _require_unedited(self) -> None:
        """Somebody may have saved the same thing while the editor was open."""
        now = self._read()
        if now != self._stored:
            theirs = unified(self._name, self._stored, now)
            self._stored = now
            raise ConflictError(
                "Somebody else has changed this meanwhile, and your text would undo that",
                f"Add their edit to yours:\n{theirs}",
                code="edited_meanwhile",
            )

    def _ask(self, preview: Preview) -> str:
        host = self._ctx.host
        host.show("\n".join(render.described(ChangeResult(preview), host.screen.painter)))
        has_losses = bool(preview["losses"])
        if self._ctx.options.confirm and not has_losses:
            return "yes"
        question = "Apply it with these losses?" if has_losses else "Apply it?"
        return host.answer(f"{question} [y]es, [n]o, [e]dit again").strip().casefold()


def _reason(error: HandrailError) -> str:
    """A refusal as comment lines, whose line numbers allow for those lines."""
    lines = f"Not saved: {error.message}\n{error.hint}".strip().splitlines()
    lines.append("Mend it and save, or close without a change to stop. These lines are left out.")
    if isinstance(error, UsageError):
        count = len(lines)
        lines[0] = re.sub(r"(?<=, line )\d+", lambda line: str(int(line[0]) + count), lines[0])
    return "".join(f"{_MARK}{line}\n" for line in lines)


def _without_reason(text: str) -> str:
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(_MARK.rstrip()))
