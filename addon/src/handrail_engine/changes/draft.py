"""A change while planners are still adding to it."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from handrail_engine.errors import UsageError
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries
from handrail_engine.journal.steps import Action, ApiWrite, FileEdit
from handrail_engine.protocol.requests import Act
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json, encode
from handrail_engine.util.masking import MASK

from . import kept_masks
from .notices import Loss, Notice
from .resource import resource_named

if TYPE_CHECKING:
    from handrail_engine.tree import Tree

# The default for `before`: read the value from HA.
READ: Any = object()


class Draft:
    """Collects steps. Each planner sees the files and resources as earlier ones left them."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.files: dict[str, FileEdit] = {}
        self.writes: list[ApiWrite] = []
        self.actions: list[Action] = []
        self.titles: list[str] = []
        # For `config reload`: the domains that an action reloads, those whose YAML nobody has
        # edited since HA loaded it, and those that only a restart can load.
        self.reloads: list[str] = []
        self.unedited: set[str] = set()
        self.needs_restart: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[Notice] = []
        self.losses: list[Loss] = []
        # Entity ids that the API writes bring into being, so no reference to one is flagged.
        self.new_entities: set[str] = set()
        # Entity ids and scripts' actions that the change takes away, so their users are named.
        self.lost_entities: set[str] = set()
        # Facts for programs, printed with the preview and the result under `details`.
        self.details: Json = {}
        self.is_undo = False
        self.undoes = ""
        # A file gets text of the caller's, which may leave out entries that nobody has named.
        self.replaces_text = False
        # Files are copied into a local folder as they are, sound or not.
        self.is_copy = False
        # An undo may bring back the faults, and the idle entries, that its change found.
        self.known_faults: list[str] = []
        self.excused: set[str] = set()
        # The registry entries that its change made, which an undo must not leave as ghosts.
        self.registered: list[list[str]] = []
        # For a sweep over many entries, which one that was broken already must not block.
        self.spares_idle = False
        self._tree: Tree | None = None
        self._by_key: dict[tuple[str, str], ApiWrite] = {}

    @property
    def tree(self) -> "Tree":
        """The config with this draft's edits in it."""
        if not self.files:
            return self.home.tree
        if self._tree is None:
            overlay = {name: edit.after for name, edit in self.files.items()}
            self._tree = self.home.tree.after(overlay)
        return self._tree

    @cached_property
    def registries(self) -> Registries:
        """HA's registries with this draft's edits in them."""
        return Registries(self.home.ha, self.home)

    def warn(self, code: str, *messages: str) -> None:
        """Add warnings, which do not stop the change."""
        self.warnings += [Notice(code, message) for message in messages]

    def read_file(self, name: str) -> bytes | None:
        """A file's bytes with this draft's edits in them. Edit what this returned."""
        return self._file(name).after

    def edit_files(self, files: Mapping[str, bytes | None]) -> None:
        """Give files new bytes; None deletes one."""
        for name, data in files.items():
            edit = self._file(name)
            content = data
            if self.home.actor.guarded and data and edit.after:
                content = kept_masks.in_file(self.home, edit.name, edit.after, data)
            _refuse_masks(edit.name, edit.before or b"", content or b"")
            edit.after = content
        self._tree = None

    def _file(self, name: str) -> FileEdit:
        name = self.home.folder.resolve(name)
        if name not in self.files:
            # Planners edit the tree's bytes, so those are what the write must still find.
            loaded = self.home.tree.files
            before = loaded[name] if name in loaded else self.home.folder.read(name)
            self.files[name] = FileEdit(name, before, before)
        return self.files[name]

    def read(self, resource: ResourceName, key: Any) -> Any:
        """A resource's value with this draft's writes in it."""
        if earlier := self._by_key.get((resource, encode(key))):
            return earlier.after
        return resource_named(self.home, resource).read(self.home, key)

    def write(
        self,
        resource: ResourceName,
        key: Any,
        after: Any,
        *,
        label: str,
        before: Any = READ,
        undoable: bool = True,
    ) -> None:
        """Give a resource a new value. None deletes it; a key of None lets HA choose one.

        Pass as `before` the value that `after` was made from, so that a later edit is noticed.
        """
        if key is not None and (step := self._by_key.get((resource, encode(key)))):
            current = step.after
        else:
            if before is READ:
                before = None if key is None else self.read(resource, key)
            current = before
            step = ApiWrite(resource, key, label, before, after, undoable)
            self.writes.append(step)
            if key is not None:
                self._by_key[resource, encode(key)] = step
        if self.home.actor.guarded:
            after = kept_masks.in_value(self.home, current, after)
        _refuse_masks(label, encode(step.before).encode(), encode(after).encode())
        step.after = after
        step.undoable &= undoable

    def act(self, request: Act[Any], summary: str) -> None:
        """Add an action. Actions run last, once everything else has been verified."""
        _refuse_masks(summary, b"", encode(request.params).encode())
        self.actions.append(
            Action(request.op, request.public_params, summary, request.private_params)
        )


def _refuse_masks(where: str, before: bytes, after: bytes) -> None:
    if after.count(MASK.encode()) > before.count(MASK.encode()):
        raise UsageError(
            f"{where}: the new content holds {MASK}, which stands for a hidden value",
            "It cannot be moved, copied or edited. Change the values around it with `set`,"
            " or put the real value or a !secret there.",
            code="masked_value",
        )
