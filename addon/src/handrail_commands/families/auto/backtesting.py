"""Replay the past through an automation."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Look, Report
from handrail_commands.verbs.arguments import Since, moment
from handrail_commands.verbs.entries import Target
from handrail_commands.verbs.twin import TWIN_SECONDS
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.protocol.entries import ReplaceEntry

if TYPE_CHECKING:
    from handrail_engine.protocol.backtests import Backtest


@command(
    "auto backtest",
    Effect.READ,
    "auto backtest porch",
    "auto backtest porch -f new.yaml --since 3d",
    timeout=TWIN_SECONDS,
)
def backtest(
    ctx: Context,
    target: Target,
    *,
    file: Annotated[FileText | None, Arg("its new text; - reads stdin", ("-f",), "FILE")] = None,
    since: Since = "7d",
    save: Annotated[Path | None, Arg("keep the window as a test", metavar="FILE")] = None,
) -> Report:
    """Replay the recorded past through an automation, and list the runs that an edit would change.

    It runs in the twin: nothing is written or fired in the home.
    """
    from handrail_commands.framework import backtests

    edits = []
    if file is not None:
        edits.append(ReplaceEntry(kind="automation", target=target, text=file))
    if not target.strip():
        raise UsageError("Name an automation", "See `handrail auto ls`.")
    done = backtests.backtest(ctx, target, edits, moment(since), with_scenario=save is not None)
    (result,) = done["backtests"]["items"]
    result["cannot_tell"] += done["backtests"]["cannot_tell"]
    if save and done["scenario"]:
        _save(save, done["scenario"], result)
        once = ", which passes once the edit is made" if edits else ""
        result["notes"].append(f"Saved as a test{once}: {save}")
    differs = result["lost"] or any(run["change"] != "same" for run in result["runs"])
    return Report(
        result,
        _lines,
        narrow="--since",
        findings=bool(differs or result["cannot_tell"]),
        look=Look.BACKTEST,
    )


def _save(path: Path, scenario: str, result: "Backtest") -> None:
    if result["missed"] or result["extra"]:
        raise RefusedError(
            "Nothing was saved: the replay differs from what really happened",
            "Run it without --save to see how, and choose another --since.",
        )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(scenario)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}") from None


def _lines(result: "Backtest") -> Iterator[str]:
    from handrail_engine.twin.backtest.wording import lines

    return lines(result)
