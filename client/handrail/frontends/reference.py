"""The command reference: `python -m handrail.frontends.reference > docs/commands.md`."""

import sys
from collections.abc import Iterable, Iterator

from handrail.context import TABLE
from handrail_commands.dispatch.help import describe
from handrail_commands.framework.command import Command, Param
from handrail_commands.framework.options import GLOBALS

_HEAD = """# Commands

Generated from the command definitions; `handrail COMMAND --help` prints the same.
A *change* is a preview until `--confirm`. An *action* runs at once. A *local* command concerns the
machine on which you run it. [The command line](cli.md) has the rules that all of them share."""


def reference() -> str:
    """The whole page, as Markdown."""
    names = TABLE.family_names()
    blocks = [_HEAD, " · ".join(f"[{name}](#{name})" for name in names)]
    blocks += ["## Global options", _table(GLOBALS)]
    for family in map(TABLE.family, names):
        blocks.append(f"## {family.name}")
        for command in family.commands.values():
            blocks += _command(command)
    return "\n\n".join(blocks) + "\n"


def _command(command: Command) -> Iterator[str]:
    if command.name != command.family:
        yield f"### {command.name}"
    yield f"*{command.effect.capitalize()}.* {command.description}".replace("input_*", "input_\\*")
    if command.params:
        yield _table(command.params)
    yield "\n".join(["```sh", *(f"handrail {example}" for example in command.examples), "```"])


def _table(params: Iterable[Param]) -> str:
    lines = ["| argument | meaning |", "|---|---|"]
    for param in params:
        argument, meaning = (part.replace("|", "\\|") for part in describe(param))
        lines.append(f"| `{argument}` | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
