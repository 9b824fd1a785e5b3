"""The verbs that `auto`, `script`, `scene`, `tpl` and `helper` share, written once."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from handrail_commands.framework.command import (
    WRITE_SECONDS,
    Arg,
    Command,
    Effect,
    FileText,
    command,
)
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Listing, RawText
from handrail_engine.protocol.entries import (
    CreateEntry,
    DeleteEntry,
    EntryKind,
    GetEntryText,
    MoveEntry,
    ReplaceEntry,
    RollBackEntry,
    SetEntryValue,
    UnsetEntryValue,
)
from handrail_engine.protocol.listing import ListEntries

from .views import without

Target = Annotated[str, Arg("its id, name, entity id or FILE:LINE", metavar="ID")]
InFile = Annotated[str | None, Arg("the file it is in, where two have one id", ("--in",), "FILE")]
Text = Annotated[FileText, Arg("the YAML; - reads stdin", ("-f",), "FILE")]
ValuePath = Annotated[str, "keys and list indexes joined by dots; + appends"]
Pattern = Annotated[str, Arg("part of an id, name or file, or a glob", metavar="TEXT")]
Into = Annotated[str | None, Arg("the file to put it in", metavar="FILE")]
Block = Annotated[bool, "its whole block, with triggers and siblings"]
NewId = Annotated[str | None, "its id, if the text has none; else made from its name"]


class Kind(NamedTuple):
    """A family of entries, with the words that its examples use."""

    family: str
    kind: EntryKind
    noun: str
    sample: str
    sample_path: str
    sample_value: str

    @property
    def has_domains(self) -> bool:
        """Whether its entries belong to several domains, and can be made in the UI."""
        return self.kind in ("template", "helper")


def ls_verb(of: Kind) -> Command:
    """`ls`."""

    @command(
        f"{of.family} ls",
        Effect.READ,
        f"{of.family} ls --pattern {of.sample.rpartition('.')[2]}",
        about=f"List each {of.noun} with its state, file and line.",
    )
    def ls(
        ctx: Context,
        *,
        pattern: Pattern = "",
        domain: Annotated[str, "only this entity domain"] = "",
    ) -> Listing:
        reply = ctx.query(ListEntries(kind=of.kind, pattern=pattern, domain=domain))
        columns = ["id", "entity_id" if of.kind == "template" else "name", "state", "file", "line"]
        if of.kind == "template" and ctx.options.config_dir:
            columns[1:2] = ["name", "domain"]
        narrow = "--pattern or --domain" if of.has_domains else "--pattern"
        return Listing(
            reply["items"], columns, reply["skipped"], narrow, warnings=reply["warnings"]
        )

    return ls


def edit_verbs(of: Kind) -> list[Command]:
    """`cat`, `diff`, `apply`, `set`, `unset`, `edit`, `create`, `move`, `delete`, `rollback`."""
    return [*_reads(of), *_edits(of), _in_editor(of), _create(of), _move(of), *_removals(of)]


def _define(
    of: Kind, verb: str, effect: Effect, example: str, about: str
) -> Callable[[Callable[..., Any]], Command]:
    name = f"{of.family} {verb}"
    return command(name, effect, f"{name} {example}", about=about.format(noun=of.noun))


def _reads(of: Kind) -> list[Command]:
    def cat(ctx: Context, target: Target, *, in_file: InFile = None) -> RawText:
        entry = ctx.query(GetEntryText(kind=of.kind, target=target, file=in_file))
        return RawText(entry["text"], without(entry, "text"))

    def cat_block(
        ctx: Context,
        target: Target,
        *,
        in_file: InFile = None,
        block: Block = False,
    ) -> RawText:
        entry = ctx.query(GetEntryText(kind=of.kind, target=target, file=in_file, block=block))
        return RawText(entry["text"], without(entry, "text"))

    def diff(ctx: Context, target: Target, *, file: Text, in_file: InFile = None) -> RawText:
        plan = ctx.preview(
            Change([ReplaceEntry(kind=of.kind, target=target, text=file, file=in_file)])
        )
        data = {"changed": bool(plan["steps"]), "plan": plan["plan"], "diff": plan["diff"]}
        return RawText(plan["diff"], data, is_diff=True, warnings=plan["warnings"])

    about_cat = "Print the stored text of one {noun}, with its comments and tags."
    about_diff = "Show how new text for one {noun} differs from what is stored."
    return [
        _define(of, "cat", Effect.READ, of.sample, about_cat)(
            cat_block if of.kind == "template" else cat
        ),
        _define(of, "diff", Effect.READ, f"{of.sample} -f new.yaml", about_diff)(diff),
    ]


def _edits(of: Kind) -> list[Command]:
    @_define(
        of, "apply", Effect.CHANGE, f"{of.sample} -f new.yaml", "Replace the text of one {noun}."
    )
    def apply(_ctx: Context, target: Target, *, file: Text, in_file: InFile = None) -> Change:
        return Change([ReplaceEntry(kind=of.kind, target=target, text=file, file=in_file)])

    example = f"{of.sample} {of.sample_path} {of.sample_value}"

    @_define(of, "set", Effect.CHANGE, example, "Change or add one value; comments and style stay.")
    def set_value(
        _ctx: Context,
        target: Target,
        path: ValuePath,
        value: Annotated[str, "the new value, as YAML; times and Jinja need no quotes"],
        *,
        in_file: InFile = None,
    ) -> Change:
        edit = SetEntryValue(kind=of.kind, target=target, path=path, value=value, file=in_file)
        return Change([edit])

    @_define(of, "unset", Effect.CHANGE, f"{of.sample} icon", "Remove one key or list item.")
    def unset_value(
        _ctx: Context, target: Target, path: ValuePath, *, in_file: InFile = None
    ) -> Change:
        return Change([UnsetEntryValue(kind=of.kind, target=target, path=path, file=in_file)])

    return [apply, set_value, unset_value]


def _in_editor(of: Kind) -> Command:
    about = "Open one {noun} in $EDITOR, preview the result, and ask before applying it."

    def edit_text(ctx: Context, target: str, in_file: str | None, *, block: bool) -> ChangeResult:
        from .editor import Editing

        def read() -> str:
            request = GetEntryText(kind=of.kind, target=target, file=in_file, block=block)
            return ctx.query(request)["text"]

        def change(text: str) -> Change:
            return Change([ReplaceEntry(kind=of.kind, target=target, text=text, file=in_file)])

        return Editing(ctx, f"{target}.yaml", read, change).run()

    def edit(ctx: Context, target: Target, *, in_file: InFile = None) -> ChangeResult:
        return edit_text(ctx, target, in_file, block=False)

    def edit_block(
        ctx: Context, target: Target, *, in_file: InFile = None, block: Block = False
    ) -> ChangeResult:
        return edit_text(ctx, target, in_file, block=block)

    name = f"{of.family} edit"
    define = command(
        name,
        Effect.LOCAL,
        f"{name} {of.sample}",
        about=about.format(noun=of.noun),
        timeout=WRITE_SECONDS,
    )
    return define(edit_block if of.kind == "template" else edit)


def _move(of: Kind) -> Command:
    about = "Move one {noun} to another file, with its comments; HA runs it as before."

    @_define(of, "move", Effect.CHANGE, f"{of.sample} --into packages/garden.yaml", about)
    def move(
        _ctx: Context,
        target: Target,
        *,
        into: Annotated[str, Arg("the file to put it in; it may be new", metavar="FILE")],
        in_file: InFile = None,
    ) -> Change:
        return Change([MoveEntry(kind=of.kind, target=target, into=into, file=in_file)])

    return move


def _create(of: Kind) -> Command:
    def create(_ctx: Context, *, file: Text, id: NewId = None, into: Into = None) -> Change:
        return Change([CreateEntry(kind=of.kind, text=file, key=id, into=into)])

    def create_in_domain(
        _ctx: Context,
        *,
        file: Text,
        domain: Annotated[str | None, "its domain, if the text names none (tpl: sensor)"] = None,
        id: NewId = None,
        into: Into = None,
        ui: Annotated[bool, "make it a UI helper instead of YAML"] = False,
    ) -> Change:
        edit = CreateEntry(kind=of.kind, text=file, domain=domain, key=id, into=into, ui=ui)
        return Change([edit])

    about = "Add a new {noun}, in the place that fits the home's layout."
    define = _define(of, "create", Effect.CHANGE, "-f new.yaml", about)
    return define(create_in_domain if of.has_domains else create)


def _removals(of: Kind) -> list[Command]:
    def verb(name: str, edit: type[DeleteEntry | RollBackEntry], about: str) -> Command:
        def run(_ctx: Context, target: Target, *, in_file: InFile = None) -> Change:
            return Change([edit(kind=of.kind, target=target, file=in_file)])

        return _define(of, name, Effect.CHANGE, of.sample, about)(run)

    return [
        verb("delete", DeleteEntry, "Delete one {noun}, leaving no ghost entity."),
        verb("rollback", RollBackEntry, "Take back the newest change to one {noun}."),
    ]
