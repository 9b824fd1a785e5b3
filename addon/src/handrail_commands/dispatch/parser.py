"""Turn a command line into a command, its arguments and the global options."""

import argparse
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, NoReturn

from handrail_commands.framework.command import Command, Param
from handrail_commands.framework.command_table import ALIASES, CommandTable
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.options import GLOBALS, Options
from handrail_engine.errors import LimitError, UsageError

_GLOBAL = "global_"
_HELP = ("-h", "--help")
# What a newcomer types first, and the word that it stands for wherever that exists.
_GUESSES = {
    "automation": "auto",
    "dashboard": "dash",
    "entity": "ent",
    "service": "svc",
    "search": "find",
    "get": "show",
    "history": "hist",
    "list": "ls",
}
_ACTION = re.compile(r"[a-z_]+\.\w+")
MAX_LINE = 100_000
MAX_TIMEOUT = 7 * 86400
# argparse alters a parser while it parses intermixed arguments.
_PARSING = threading.Lock()


class Help(NamedTuple):
    """A request for help on the commands that start with these words."""

    words: list[str]


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: Command | None) -> None:
        self._command = command
        super().__init__(
            prog=f"handrail {command.name}" if command else "handrail",
            add_help=False,
            allow_abbrev=False,
            # It formats no help, and finding the terminal's width takes 2 ms of imports.
            formatter_class=partial(argparse.HelpFormatter, width=80),
        )
        # An offset such as -00:30:00 is a value, not an option.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        usage = f"Usage: {self._command.usage}. " if self._command else ""
        raise UsageError(message, f"{usage}See `{self.prog} --help`.")


def parse(table: CommandTable, argv: Sequence[str]) -> Invocation | Help:
    """Parse the words after `handrail`."""
    if list(argv[:1]) == ["help"]:
        argv = [*argv[1:], "--help"]
    words, leading, rest = _split(table, argv)
    command = _command_named(table, words)
    flags = rest[: rest.index("--")] if "--" in rest else rest
    if any(flag in _HELP for flag in (*leading, *flags)) or (command is None and not rest):
        return Help(words)
    if command is None:
        raise _unknown(table, words, rest[0])
    global_values = {}
    arguments = {}
    for name, value in _parsed_values(command, leading, rest).items():
        if name.startswith(_GLOBAL):
            global_values[name.removeprefix(_GLOBAL)] = value
        else:
            arguments[name] = value
    options = Options(**global_values)
    _check(options)
    return Invocation(command, arguments, options)


def _command_named(table: CommandTable, words: list[str]) -> Command | None:
    if not words:
        return None
    return table.family(words[0]).commands.get(" ".join(words))


def named_command(table: CommandTable, argv: Sequence[str]) -> Command | None:
    """The command that a line starts with, whatever follows."""
    return _command_named(table, _split(table, argv)[0])


def _parsed_values(command: Command, leading: list[str], rest: list[str]) -> dict[str, Any]:
    """What argparse makes of the options before a command's name, and of the words after it."""
    values: dict[str, Any] = {}
    with _PARSING:
        if leading:
            values |= vars(_parser(None).parse_args(leading))
        parser = _parser(command)
        # Intermixed parsing mishandles `--` before Python 3.12.
        if "--" in rest:
            known, extra = parser.parse_known_args(rest)
        else:
            known, extra = parser.parse_known_intermixed_args(rest)
    values |= vars(known)
    if extra:
        name = _sole_id(command)
        if name is None or not all(map(_is_plain_word, [values[name], *extra])):
            parser.error(f"unrecognized arguments: {' '.join(extra)}")
        values[name] = " ".join([values[name], *extra])
    return values


def _sole_id(command: Command) -> str | None:
    """The ID of a command that takes nothing else, so that a name needs no quotes."""
    positional = [param for param in command.params if not param.flags]
    if len(positional) != 1 or positional[0].many:
        return None
    return positional[0].name if positional[0].metavar in ("ID", "ENTITY") else None


def _is_plain_word(word: object) -> bool:
    """Whether it can be part of a name, and is no option, entity id or KEY=VALUE."""
    return isinstance(word, str) and re.fullmatch(r"[^-.=][^.=]*", word) is not None


def parse_line(table: CommandTable, line: str) -> Invocation | Help:
    """Parse a command line as a shell would split it. Nothing in it is expanded or run."""
    if len(line) > MAX_LINE:
        raise LimitError(f"A command line holds {MAX_LINE:,} characters at most", "Use stdin.")
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"Cannot split the command line: {error}") from None
    return parse(table, words[1:] if words[:1] == ["handrail"] else words)


def _split(table: CommandTable, argv: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """The command's words, the global options among them, and what follows."""
    takes_value: set[str] = set()
    for param in GLOBALS:
        if param.type is not bool:
            takes_value.update(param.flags)
    if list(argv) == ["--version"]:
        argv = ["version"]
    words: list[str] = []
    leading: list[str] = []
    pending: list[str] = []
    at = 0
    while at < len(argv):
        word = argv[at]
        if word.startswith("-"):
            size = 2 if word in takes_value else 1
            pending += argv[at : at + size]
            at += size
            continue
        if not words:
            word = ALIASES.get(word, word)
        known = _next_words(table, words)
        if word not in known:
            word = _GUESSES.get(word, word)
        if word not in known:
            break
        words.append(word)
        leading += pending
        pending = []
        at += 1
    rest = [*pending, *argv[at:]]
    if _command_named(table, words) is None:
        return words, leading + pending, list(argv[at:])
    return words, leading, rest


def _next_words(table: CommandTable, words: list[str]) -> list[str]:
    if not words:
        return table.family_names()
    names = (name.split() for name in table.family(words[0]).commands)
    size = len(words)
    return list(dict.fromkeys(n[size] for n in names if n[:size] == words and len(n) > size))


def completions(table: CommandTable, words: list[str]) -> list[str]:
    """What may follow these words on a command line."""
    name, _, rest = _split(table, words)
    command = _command_named(table, name)
    params = [*(command.params if command else ()), *GLOBALS]
    flags: list[str] = []
    for param in params:
        if words and words[-1] in param.flags and param.choices:
            return list(param.choices)
        flags += param.flags
    if rest:
        return flags
    return [*_next_words(table, name), *flags]


def _unknown(table: CommandTable, words: list[str], word: str) -> UsageError:
    from handrail_engine.util.names import suggestions

    known = _next_words(table, words)
    prefix = " ".join(["handrail", *words])
    close = suggestions(word, {name: name for name in known})
    hint = f"It has: {', '.join(known)}."
    if not words and _ACTION.fullmatch(word):
        hint = "An action is called with `handrail svc call`, an entity shown with `ent show`."
    elif close:
        hint = f"Did you mean {' or '.join(close)}? {hint if words else ''}".strip()
    return UsageError(f"`{prefix}` has no command {word!r}", hint)


def _check(options: Options) -> None:
    if options.timeout is not None and not 0 < options.timeout <= MAX_TIMEOUT:
        raise UsageError(f"--timeout must be above 0 and at most {MAX_TIMEOUT} seconds")
    if (options.top or 0) < 0 or (options.tokensmax or 0) < 0:
        raise UsageError("--top and --tokensmax cannot be negative")
    if options.confirm and options.dry_run:
        raise UsageError("--confirm and --dry-run contradict each other")


@cache
def _parser(command: Command | None) -> _Parser:
    parser = _Parser(command)
    own = command.params if command else []
    taken: set[str] = set()
    for param in own:
        _add(parser, param, param.name, param.default)
        taken.update(param.flags)
    # After its name, a command's own option shadows a global one: `issues --all`.
    for param in GLOBALS:
        if taken.isdisjoint(param.flags):
            _add(parser, param, _GLOBAL + param.name, argparse.SUPPRESS)
    return parser


def _add(parser: _Parser, param: Param, dest: str, default: Any) -> None:
    if param.type is bool:
        parser.add_argument(*param.flags, dest=dest, action="store_true", default=default)
        return
    convert: Callable[[str], Any] = param.type if param.type in (int, float) else str
    common: dict[str, Any] = {"type": convert, "metavar": param.metavar}
    if param.choices:
        common["choices"] = param.choices
    if dest == f"{_GLOBAL}plan":
        common["type"] = _not_empty
    if param.many:
        default = list(default or ())
    if param.flags:
        action = "append" if param.many else "store"
        parser.add_argument(
            *param.flags,
            dest=dest,
            action=action,
            default=default,
            required=param.required,
            **common,
        )
    elif param.required:
        parser.add_argument(dest, nargs=_nargs(param), **common)
    else:
        parser.add_argument(dest, nargs=_nargs(param), default=default, **common)


def _nargs(param: Param) -> str | None:
    """How many words a positional argument takes, as argparse spells it."""
    if param.required:
        return "+" if param.many else None
    return "*" if param.many else "?"


def _not_empty(text: str) -> str:
    """An unset shell variable must not turn `--plan "$ID"` into no check at all."""
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text
