"""The journal of changes: list, show and undo."""

from typing import NotRequired, TypedDict

from handrail_engine.util.json import Json

from .reports import ChangeKind, Ending, StepOutline
from .requests import Edit, Query, Where


class ChangeRow(TypedDict):
    """A change as listings show it. Its note tells of a fault that showed only later."""

    id: str
    time: str
    kind: ChangeKind
    status: str
    title: str
    actor: str
    undoable: bool
    in_force: bool
    note: str
    # Only for one that was not complete when it was reported.
    ending: NotRequired[Ending]


class ListChanges(Query[list[ChangeRow]]):
    """The journal's changes, newest first."""

    op = "changes.ls"
    agents = True


class ChangeDetails(ChangeRow):
    """A change with its steps and diff."""

    plan: str
    undoes: str | None
    undone_by: str | None
    steps: list[StepOutline]
    diff: str
    error: Json | None


class ShowChange(Query[ChangeDetails]):
    """One change, with its diff."""

    op = "changes.show"
    agents = True

    change: str


class UndoChange(Edit):
    """Take back a change; by default the newest in force."""

    op = "changes.undo"
    agents = True

    change: str = ""


class ListClientChanges(ListChanges):
    """The changes in the client's own journal."""

    runs_in = Where.CLIENT_ONLY


class ShowClientChange(ShowChange):
    """One change in the client's own journal."""

    runs_in = Where.CLIENT_ONLY


class UndoClientChange(UndoChange):
    """Take back a change in the client's own journal."""

    runs_in = Where.CLIENT_ONLY
