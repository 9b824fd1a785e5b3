import shlex

import pytest

from handrail.context import TABLE
from handrail_commands.dispatch.parser import parse
from handrail_commands.framework.command_table import SHARED_FAMILIES, CommandTable
from handrail_commands.verbs.arguments import moment, pairs
from handrail_engine.errors import UsageError
from handrail_engine.util.durations import duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1H30m", 5400), (" 7 days ", 604800), ("0.5h", 1800)]
)
def test_durations(text, seconds):
    assert duration(text, "--for") == seconds


@pytest.mark.parametrize("text", ["", "5", "0s", "-5m", "1 month", "2999-01-01", "2026-13-01"])
def test_a_bad_moment_is_refused(text):
    with pytest.raises(UsageError, match="--since"):
        moment(text)


def test_a_moment_keeps_its_zone():
    assert moment("2026-01-01T01:00+01:00") == "2026-01-01T00:00:00.000+00:00"


def test_pairs():
    assert pairs(["a=b=c", "d="]) == {"a": "b=c", "d": ""}
    for words in (["a"], ["=b"], ["a=1", "a=2"]):
        with pytest.raises(UsageError):
            pairs(words)


def test_a_line_finds_its_command_in_the_modules_that_name_it():
    for command in TABLE.all_commands():
        words = shlex.split(command.examples[0])
        table = CommandTable(SHARED_FAMILIES, "handrail.commands").for_line(words)
        assert parse(table, words).command is command
