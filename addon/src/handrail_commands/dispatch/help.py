"""`--help` for the program, a family and a command."""

from collections.abc import Iterable, Iterator

from handrail_commands.framework.command import Command, Effect, Param
from handrail_commands.framework.command_table import CommandTable
from handrail_commands.framework.options import GLOBALS, WRITE_ONLY

_EFFECTS = {
    Effect.CHANGE: "A change: it is a preview until `confirm PLAN`, or --confirm [--plan ID].",
    Effect.ACTION: "An action: it runs at once; --dry-run previews it.",
}


def help_text(table: CommandTable, words: list[str]) -> str:
    """Help on the commands that start with these words."""
    return "\n".join(_family(table, words) if words else _program(table)) + "\n"


def _program(table: CommandTable) -> Iterator[str]:
    yield "Usage: handrail [OPTIONS] COMMAND [ARGUMENTS]"
    yield "\nDiagnose and change Home Assistant: previewed, verified, undoable."
    yield "Start with `handrail setup`; an agent starts with `handrail rtfm`.\n\nCommands:"
    yield from _columns((name, table.family(name).summary) for name in table.family_names())
    general = []
    for_writes = []
    for param in GLOBALS:
        if param.name in WRITE_ONLY:
            for_writes.append(describe(param))
        else:
            general.append(describe(param))
    yield "\nOptions, before or after the command:"
    yield from _columns(general)
    yield "\nOptions of changes and actions:"
    yield from _columns(for_writes)


def _family(table: CommandTable, words: list[str]) -> Iterator[str]:
    family = table.family(words[0])
    prefix = " ".join(words)
    below = [child for name, child in family.commands.items() if name.startswith(f"{prefix} ")]
    if prefix in family.commands:
        yield from _command(family.commands[prefix])
    else:
        yield f"Usage: handrail {prefix} COMMAND\n\n{family.summary}"
    if below:
        yield "\nCommands:"
        yield from _columns(
            (child.name.removeprefix(f"{prefix} "), child.summary) for child in below
        )


def _command(command: Command) -> Iterator[str]:
    yield f"Usage: handrail {command.usage}\n\n{command.description}"
    if command.effect in _EFFECTS and not command.only_reads:
        yield f"\n{_EFFECTS[command.effect]}"
    if command.params:
        yield "\nArguments:"
        yield from _columns(map(describe, command.params))
    yield "\nExamples:"
    yield from (f"  handrail {example}" for example in command.examples)


def describe(param: Param) -> tuple[str, str]:
    """How a parameter is typed, and what it means."""
    value = "" if param.type is bool else "|".join(param.choices) or param.metavar
    default = f" (default: {param.default})" if param.default else ""
    return f"{', '.join(param.flags)} {value}".strip(), param.help + default


def _columns(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    rows = list(rows)
    width = min(26, max(len(left) for left, _ in rows))
    return (f"  {left:{width}}  {right}" for left, right in rows)
