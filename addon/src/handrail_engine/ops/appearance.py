"""How entities are shown and spoken of: name, icon, aliases, category and hiding."""

from handrail_engine.changes.draft import Draft
from handrail_engine.errors import NotFoundError, UsageError
from handrail_engine.ha.entities import registry_entries
from handrail_engine.protocol.assign import SetName, UpdateEntities
from handrail_engine.util.json import Json

from .assign import subject_of
from .categories import sort_into
from .fields import assign, checked_icon

_FIELDS = {"name", "icon", "category", "aliases"}


@UpdateEntities.handler
def update(draft: Draft, request: UpdateEntities) -> None:
    """Change what is given; the rest stays."""
    fields = request.fields
    changes_aliases = "aliases" in fields or request.add_aliases or request.remove_aliases
    if fields.keys() - _FIELDS or not (fields or changes_aliases or request.hidden is not None):
        raise UsageError("Give --name, --icon, --alias, --category, --hide, --unhide or --clear")
    rows = draft.registries.select("entity", request.target, request.where)
    subject = subject_of("entity", rows)
    if "name" in fields:
        naming = SetName(
            kind="entity", target=request.target, where=request.where, name=fields["name"]
        )
        draft.home.handle(naming, draft)
    if "icon" in fields:
        draft.titles.append(f"Change the icon of {subject}")
        icon = checked_icon(fields["icon"])
        assign(draft, "entity", "icon", [(row, icon) for row in rows])
    if changes_aliases:
        draft.titles.append(f"Change the aliases of {subject}")
        _aliases(draft, rows, request)
    if "category" in fields:
        draft.titles.append(f"Change the category of {subject}")
        sort_into(draft, rows, fields["category"])
    if request.hidden:
        draft.titles.append(f"Hide {subject}")
        _hide(draft, rows)
    elif request.hidden is not None:
        draft.titles.append(f"Unhide {subject}")
        # The API can hide only in the user's name, so "hidden by the integration" is lost.
        exact = all(row["hidden_by"] in (None, "user") for row in rows)
        assign(draft, "entity", "hidden_by", [(row, None) for row in rows], undoable=exact)


def _hide(draft: Draft, rows: list[Json]) -> None:
    visible = [row for row in rows if not row["hidden_by"]]
    if any(draft.registries.area_of(row) or row["device_id"] or row["labels"] for row in visible):
        draft.notes.append("An action on an area, device or label passes over a hidden entity.")
    assign(draft, "entity", "hidden_by", [(row, "user") for row in visible])


def _aliases(draft: Draft, rows: list[Json], request: UpdateEntities) -> None:
    added = [alias.strip() for alias in request.add_aliases if alias.strip()]
    if added and len(rows) > 1:
        raise UsageError("An alias is for one entity, or an assistant could not tell them apart")
    _read_aliases(draft, rows)
    removed = {alias.strip().casefold() for alias in request.remove_aliases}
    present: set[str] = set()
    for row in rows:
        present |= _folded(row["aliases"])
    if missing := removed - present:
        known = ", ".join(sorted(present)) or "none"
        raise NotFoundError(f"No alias {min(missing)!r}", f"There are: {known}.")
    if "aliases" in request.fields:
        removed = present
    values = []
    for row in rows:
        # None stands for the entity's own name, which an assistant must still know.
        aliases = [
            alias for alias in row["aliases"] if not alias or alias.casefold() not in removed
        ]
        for alias in added:
            if alias.casefold() not in _folded(aliases):
                aliases.append(alias)
        values.append((row, aliases))
    assign(draft, "entity", "aliases", values)


def _folded(aliases: list[str | None]) -> set[str]:
    return {alias.casefold() for alias in aliases if alias}


def _read_aliases(draft: Draft, rows: list[Json]) -> None:
    """The registry's list leaves them out. An earlier edit may have given a row another id."""
    stored_ids = {row["id"]: row["entity_id"] for row in draft.home.registry}
    entries = registry_entries(draft.home.ha, [stored_ids[row["id"]] for row in rows])
    for row in rows:
        row.setdefault("aliases", entries[stored_ids[row["id"]]]["aliases"])
