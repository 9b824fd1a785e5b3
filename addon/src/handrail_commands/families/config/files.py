"""Read, search and write the YAML files."""

from typing import Annotated

from handrail_commands.framework.command import WRITE_SECONDS, Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Listing, RawText
from handrail_commands.verbs.views import without
from handrail_engine.protocol.files import (
    GrepFiles,
    ListFiles,
    PatchFile,
    ReadBlock,
    ReadFile,
    WriteFile,
)

Name = Annotated[str, Arg("a path in the config folder", metavar="PATH")]


@command("config files", Effect.READ, "config files")
def files(ctx: Context) -> Listing:
    """List the files and what includes each; those that HA never loads come first."""
    reply = ctx.query(ListFiles())
    columns = ("id", "status", "included_from", "tag", "reason")
    return Listing(reply["items"], columns, reply["skipped"])


@command("config file", Effect.READ, "config file automations.yaml --raw")
def file(
    ctx: Context,
    name: Name,
    *,
    raw: Annotated[bool, "exactly as stored, with includes left as tags"] = False,
) -> RawText:
    """Print a file with its includes filled in. A !secret stays a tag."""
    reply = ctx.query(ReadFile(name=name, raw=raw))
    return RawText(reply["text"], {"file": reply["file"]}, warnings=reply["warnings"])


@command("config block", Effect.READ, "config block configuration.yaml recorder")
def block(
    ctx: Context,
    name: Name,
    target: Annotated[str, Arg("a top-level key, or an item's id, name or index", metavar="ID")],
) -> RawText:
    """Print the stored text of one part of a file."""
    reply = ctx.query(ReadBlock(name=name, target=target))
    return RawText(reply["text"], without(reply, "text"))


@command("config grep", Effect.READ, "config grep light.porch", "config grep 'delay: [0-9]+'")
def grep(
    ctx: Context,
    pattern: Annotated[str, "text, or a regular expression"],
    *,
    fixed: Annotated[bool, Arg("never take it as a regular expression", ("-F",))] = False,
    match_case: Annotated[bool, "tell upper from lower case"] = False,
) -> Listing:
    """Find lines in the YAML and Jinja files; secrets files are never searched."""
    reply = ctx.query(GrepFiles(pattern=pattern, fixed=fixed, match_case=match_case))
    items = reply["items"]
    columns = ["id", "text"]
    if not all(item["loaded"] for item in items):
        columns.append("loaded")
    return Listing(items, columns, reply["skipped"], "a longer pattern", "No line matches.")


@command("config write", Effect.CHANGE, "config write packages/garden.yaml -f garden.yaml")
def write(
    _ctx: Context,
    name: Name,
    *,
    file: Annotated[FileText, Arg("the new content; - reads stdin", ("-f",), "FILE")],
) -> Change:
    """Replace or create a whole file; the domains that this alters are reloaded."""
    return Change([WriteFile(name=name, text=file)])


@command("config edit", Effect.LOCAL, "config edit configuration.yaml", timeout=WRITE_SECONDS)
def edit(ctx: Context, name: Name) -> ChangeResult:
    """Open a file in $EDITOR, preview the result, and ask before applying it."""
    from handrail_commands.verbs.editor import Editing

    def read() -> str:
        return ctx.query(ReadFile(name=name, raw=True))["text"]

    return Editing(ctx, name, read, lambda text: Change([WriteFile(name=name, text=text)])).run()


@command(
    "config patch",
    Effect.CHANGE,
    "config patch configuration.yaml --old 'purge_keep_days: 10' --new 'purge_keep_days: 30'",
)
def patch(
    _ctx: Context,
    name: Name,
    *,
    old: Annotated[str, Arg("the exact text that is there now", metavar="TEXT")],
    new: Annotated[str, Arg("what replaces it", metavar="TEXT")],
    all: Annotated[bool, "replace it everywhere; else it must occur once"] = False,
) -> Change:
    """Replace exact text in a file."""
    return Change([PatchFile(name=name, old=old, new=new, every=all)])
