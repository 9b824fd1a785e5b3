"""Keep a local folder, such as a git checkout, in step with the home."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from handrail.context import ClientContext
from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.results import Change, Listing, RawText
from handrail_engine.errors import RefusedError, UsageError

if TYPE_CHECKING:
    from handrail.checkout.comparison import Comparison

Folder = Annotated[Path | None, Arg("the local folder; by default this one", metavar="DIR")]
Also = Annotated[Sequence[str], Arg("files that HA does not read, too", metavar="GLOB")]
Keep = Annotated[Literal["folder", "home"] | None, "which side wins where both changed a thing"]
_MAIN = "configuration.yaml"


@command("config diff", Effect.READ, "config diff", "config diff ~/ha-config --exit-code")
def diff(
    ctx: ClientContext,
    folder: Folder = None,
    *,
    also: Also = (),
    text: Annotated[bool, "show the lines, from the home's (-) to the folder's (+)"] = False,
) -> Listing | RawText:
    """List how a local folder differs from the home's files, and those from what HA runs."""
    from handrail_engine.sync.differences import LAYOUT, differences
    from handrail_engine.sync.version import Side

    comparison = _compare(ctx, _root(ctx, folder), also, running=not text)
    comparison.as_if_ignored_files_were_here()
    ours = comparison.sides[Side.FOLDER]
    theirs = comparison.sides[Side.HOME]
    rows = differences(comparison.base, ours, theirs) + comparison.reply["not_running"]
    for name in comparison.links:
        what = "a symbolic link in the folder, which cannot be pushed"
        rows.append({"id": name, "kind": "file", "name": "", "file": name, "what": what})
    has_drift = any(row["what"] != LAYOUT for row in rows)
    if text:
        from handrail_engine.util.diffs import unified

        names = sorted({*ours.texts, *theirs.texts})
        lines = "".join(
            unified(name, theirs.texts.get(name), ours.texts.get(name)) for name in names
        )
        failed = has_drift and ctx.options.exit_code
        return RawText(lines, {"items": rows}, is_diff=True, exit_code=int(failed))
    warnings = comparison.reply["warnings"] + comparison.idle_patterns
    if rows:
        warnings += [f"the folder does not load: {fault}" for fault in sorted(ours.faults)]
    return Listing(
        rows,
        ("kind", "id", "name", "file", "what"),
        comparison.reply["skipped"],
        empty=f"The folder and the home have the same {len(ours.texts)} files.",
        findings=has_drift,
        warnings=warnings,
    )


@command("config pull", Effect.CHANGE, "config pull", "config pull ~/ha-config --keep home")
def pull(
    ctx: ClientContext, folder: Folder = None, *, also: Also = (), keep: Keep = None
) -> Change:
    """Bring the home's changes into a local folder, entry by entry; the folder's own stay."""
    from handrail.checkout.transfer import Transfer
    from handrail_engine.sync.version import Side

    if ctx.options.backup or ctx.options.backtest:
        raise UsageError("A pull does not change the home, so it takes no --backup or --backtest")
    comparison = _compare(ctx, _root(ctx, folder, may_be_new=True), also)
    return Transfer(comparison, Side.FOLDER, Side(keep) if keep else None).change()


@command("config push", Effect.CHANGE, "config push", "config push ~/ha-config --also 'esphome/*'")
def push(
    ctx: ClientContext, folder: Folder = None, *, also: Also = (), keep: Keep = None
) -> Change:
    """Deploy a local folder's changes, entry by entry; edits made on the home stay."""
    from handrail.checkout.transfer import Transfer
    from handrail_engine.sync.version import Side

    comparison = _compare(ctx, _root(ctx, folder), also)
    comparison.as_if_ignored_files_were_here()
    return Transfer(comparison, Side.HOME, Side(keep) if keep else None).change()


def _compare(
    ctx: ClientContext, root: Path, also: Sequence[str], *, running: bool = False
) -> "Comparison":
    from handrail.checkout.comparison import Comparison

    return Comparison(ctx, root, also, running=running)


def _root(ctx: ClientContext, folder: Path | None, *, may_be_new: bool = False) -> Path:
    if ctx.options.config_dir:
        raise UsageError("This compares a folder with a live home", "Leave out --config-dir.")
    if ctx.is_agent:
        raise RefusedError("An agent may not copy the config", "Ask an administrator to run it.")
    root = (folder or ctx.host.path(".")).resolve()
    if root.exists() and not root.is_dir():
        raise UsageError(f"{root} is not a folder")
    if (root / _MAIN).is_file():
        return root
    nearby = [parent for parent in root.parents if (parent / _MAIN).is_file()]
    if not folder:
        nearby += [path.parent for path in root.glob(f"*/{_MAIN}")]
    if nearby:
        raise UsageError(f"{root} has no {_MAIN}", f"Did you mean {nearby[0]}?")
    if not may_be_new:
        raise UsageError(
            f"{root} has no {_MAIN}", "Give the folder, or fill it with `config pull`."
        )
    return root
