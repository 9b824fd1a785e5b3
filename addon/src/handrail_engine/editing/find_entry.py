"""Find the entry that a user means: in the files, in the UI's storage, or by its entity id."""

import re

from handrail_engine.errors import AmbiguousError, NotFoundError
from handrail_engine.home import Home
from handrail_engine.home.running import Running, identity
from handrail_engine.tree import Entry, Tree
from handrail_engine.util.names import pick

from .ui_entries import UiEntry, ui_entries

_ENTITY_ID = re.compile(r"([a-z]+(?:_[a-z]+)*)\.[a-z0-9]+(?:_[a-z0-9]+)*")


def find_entry(
    home: Home, tree: Tree | None, kind: str, target: str, file: str | None = None
) -> Entry | UiEntry:
    """The one entry with this id, handle, name, entity id or `file:line`."""
    wanted = target.strip().casefold()
    made_in_ui = [] if file else ui_entries(home, kind)
    fitting: list[Entry | UiEntry] = [entry for entry in made_in_ui if wanted in _folded(entry)]
    if tree is None:
        if not fitting and home.no_folder.code == "stopped":
            raise home.no_folder
        if not made_in_ui:
            raise home.no_folder
        return pick("UI helper", target, made_in_ui, _names, home.no_folder.message)
    fitting += _by_entity_id(home, tree, kind, wanted, file)
    _add_by_name(fitting, tree, kind, target, file)
    return _only(fitting, target)


def _add_by_name(
    fitting: list[Entry | UiEntry], tree: Tree, kind: str, target: str, file: str | None
) -> None:
    """Add the entry that the files know by this name; their error counts if nothing else fits."""
    try:
        named = tree.find(kind, target, file)
    except NotFoundError:
        if not fitting:
            raise
    except AmbiguousError:
        if not any(isinstance(entry, Entry) for entry in fitting):
            raise
    else:
        if named not in fitting:
            fitting.append(named)


def _only(fitting: list[Entry | UiEntry], target: str) -> Entry | UiEntry:
    if len(fitting) == 1:
        return fitting[0]
    # An exact id beats a name, but not another thing's entity id.
    exact = [entry for entry in fitting if entry.id == target and "." not in target]
    if len(exact) == 1:
        return exact[0]
    places = [_place(entry) for entry in fitting]
    raise AmbiguousError(
        f"{target} fits {len(fitting)} entries: {', '.join(places)}",
        "Name one by its id or FILE:LINE.",
        candidates=places,
    )


def _place(entry: Entry | UiEntry) -> str:
    if isinstance(entry, Entry):
        return entry.place
    return f"{entry.id} in the UI"


def _names(entry: UiEntry) -> list[str | None]:
    dotted = (entry.entity_id or "") if entry.by_flow else entry.id
    return [entry.id, entry.entity_id, entry.name, dotted.partition(".")[2]]


def _folded(entry: UiEntry) -> list[str]:
    return [name.casefold() for name in _names(entry) if name]


def _by_entity_id(home: Home, tree: Tree, kind: str, target: str, file: str | None) -> list[Entry]:
    match = _ENTITY_ID.fullmatch(target)
    if not (match and home.online):
        return []
    domain = match[1]
    entries = _of_domain(tree, kind, domain, file)
    if not entries:
        return []
    row = home.ha.send("config/entity_registry/get", entity_id=target).result_or(None, "not_found")
    if not row:
        return _unregistered(home, entries, domain, target)
    if row["config_entry_id"]:
        return []
    owner = (domain, row["platform"], row["unique_id"])
    return [entry for entry in entries if identity(entry) == owner]


def _of_domain(tree: Tree, kind: str, domain: str, file: str | None) -> list[Entry]:
    entries = [entry for entry in tree.entries(kind) if entry.domain == domain]
    if file:
        return [entry for entry in entries if entry.file == tree.folder.resolve(file)]
    return entries


def _unregistered(home: Home, entries: list[Entry], domain: str, entity_id: str) -> list[Entry]:
    """The entries without an id that may be running as this entity."""
    entries = [entry for entry in entries if not entry.key]
    if not entries:
        return []
    running = Running.read(home.ha, [domain], registry=False)
    return [entry for entry in entries if entity_id in running.candidates(entry)]
