"""What is wrong with a home, and the findings that its owner has accepted."""

from typing import Literal, NotRequired, TypedDict, get_args

from .common import CauseRow, Gathered, Items
from .diagnosis import LoggedRow
from .requests import Edit, Query

Group = Literal[
    "core", "config", "change", "automation", "script", "integration", "reference", "policy",
    "agent", "unavailable", "energy", "statistics", "dashboard", "repair", "log", "ghost",
]  # fmt: skip
GROUPS: tuple[str, ...] = get_args(Group)
SEVERITIES = ("error", "warning", "info")


class Symptom(TypedDict):
    """Something that does not work because of a finding."""

    id: str
    group: str
    message: str
    file: str | None
    line: int | None


class Finding(TypedDict):
    """A root cause, what it breaks, and the command to run next."""

    id: str
    severity: str
    group: str
    message: str
    next: str
    file: str | None
    line: int | None
    # Its name in the ignore list.
    ignore_id: str
    breaks: list[Symptom]
    log: list[LoggedRow]
    causes: NotRequired[list[CauseRow]]
    entry_id: NotRequired[str]
    entities: NotRequired[list[str]]
    # Why it was accepted. Among the open findings, it has become worse or other since.
    reason: NotRequired[str]


class Examination(Gathered[Finding]):
    """The open findings, the accepted ones, and what was and was not looked at."""

    ignored: list[Finding]
    checked: list[str]
    unchecked: list[str]


class ExamineHome(Query[Examination]):
    """Everything that is wrong in the home."""

    op = "diagnosis.doctor"
    agents = True


class IgnoredRow(TypedDict):
    """An entry of the ignore list."""

    id: str
    reason: str
    # `ignored`; `changed`, if the finding is worse or other and shows again; or `gone`.
    status: str
    message: str | None


class ListIgnored(Query[Items[IgnoredRow]]):
    """The ignore list."""

    op = "doctor.ignored"
    agents = True


class IgnoreFinding(Edit):
    """Accept a finding as it is now. It hides something, so it is closed to agents."""

    op = "doctor.ignore"

    target: str
    reason: str


class UnignoreFinding(Edit):
    """Take an entry off the ignore list."""

    op = "doctor.unignore"

    target: str
