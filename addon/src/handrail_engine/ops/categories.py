"""Categories, which sort HA's lists of automations, scripts, scenes and helpers."""

from typing import Any, NamedTuple, get_args

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import HandrailError, RefusedError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import domain_of
from handrail_engine.home import Home
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.categories import (
    CategoryRow,
    CreateCategory,
    DeleteCategory,
    ListCategories,
    Scope,
    UpdateCategory,
)
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import HELPERS
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches, pick

from .fields import checked_icon, send_all

_REGISTRY = "config/category_registry"


def _stored(ha: HA) -> dict[str, Json]:
    """Each category's value, by its key."""
    asked = {scope: ha.send(f"{_REGISTRY}/list", scope=scope) for scope in get_args(Scope)}
    entities = sorted(ha.call("config/entity_registry/list"), key=lambda row: row["entity_id"])
    values: dict[str, Json] = {}
    for scope, reply in asked.items():
        for category in reply.result():
            value = {"scope": scope, "name": category["name"], "icon": category["icon"]}
            values[f"{scope}/{category['category_id']}"] = value | {"members": []}
    for row in entities:
        for scope, category_id in row["categories"].items():
            if category := values.get(f"{scope}/{category_id}"):
                category["members"].append(row["entity_id"])
    return values


class Category(Resource):
    """Key: `SCOPE/ID`. Value: `scope`, `name`, `icon` and `members`.

    HA chooses the id, so the members are a part of it: an undo gives them the new one.
    """

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: str) -> Any:
        """Find it in its registry, and its members in theirs."""
        return _stored(home.ha).get(key)

    def store_of(self, home: Home, write: ApiWrite) -> Store:  # noqa: ARG002
        """HA saves the category registry only if more than the members change."""
        if write.before and write.after and write.before["members"] != write.after["members"]:
            return Store("core.entity_registry")
        return Store("core.category_registry")

    def write(self, home: Home, key: str | None, before: Any, after: Any) -> str | None:
        """Create, update or delete it, and move the members that differ."""
        ha = home.ha
        scope = (after or before)["scope"]
        category_id = (key or "").partition("/")[2]
        if after is None:
            ha.call(f"{_REGISTRY}/delete", scope=scope, category_id=category_id)
            return key
        fields = {"scope": scope, "name": after["name"], "icon": after["icon"]}
        if before is not None:
            if (before["name"], before["icon"]) != (after["name"], after["icon"]):
                ha.call(f"{_REGISTRY}/update", category_id=category_id, **fields)
            _move(ha, set(before["members"]) - set(after["members"]), scope, None)
            _move(ha, set(after["members"]) - set(before["members"]), scope, category_id)
            return key
        _require_unsorted(ha, after)
        category_id = ha.call(f"{_REGISTRY}/create", **fields)["category_id"]
        try:
            _move(ha, set(after["members"]), scope, category_id)
        except HandrailError:
            ha.call(f"{_REGISTRY}/delete", scope=scope, category_id=category_id)
            raise
        return f"{scope}/{category_id}"

    def midway(self, actual: Any, before: Any, after: Any) -> bool:
        """Only some of its members have moved."""
        if not (actual and before and after):
            return False
        return set(actual["members"]) <= {*before["members"], *after["members"]}

    def shown(self, value: Json) -> Json:
        """Without what is empty."""
        return {key: value[key] for key in ("name", "icon", "members") if value[key]}


def _require_unsorted(ha: HA, value: Json) -> None:
    """An undo must not take an entity out of the category that it has been given since."""
    for other in _stored(ha).values():
        taken = set(other["members"]) & set(value["members"])
        if taken and other["scope"] == value["scope"]:
            raise RefusedError(f"{min(taken)} is in the category {other['name']} now")


def _move(ha: HA, entity_ids: set[str], scope: str, category_id: str | None) -> None:
    command = "config/entity_registry/update"
    send_all(
        sorted(entity_ids),
        lambda entity_id: ha.send(command, entity_id=entity_id, categories={scope: category_id}),
    )


class _Planned(NamedTuple):
    """A category as a draft leaves it. One that the draft creates has a step and no key."""

    key: str | None
    value: Json
    step: ApiWrite | None = None

    @property
    def id(self) -> str:
        return _id(self.value)


def _id(value: Json) -> str:
    return f"{value['scope']}/{value['name']}"


def _planned(draft: Draft) -> list[_Planned]:
    steps = [step for step in draft.writes if step.resource == ResourceName.CATEGORY]
    values = _stored(draft.home.ha) | {step.key: step.after for step in steps if step.key}
    planned = [_Planned(key, value) for key, value in values.items() if value]
    planned += [_Planned(None, step.after, step) for step in steps if step.after and not step.key]
    return planned


def _write(draft: Draft, category: _Planned, after: Json | None) -> None:
    if category.step:
        category.step.after = after
    else:
        draft.write(ResourceName.CATEGORY, category.key, after, label=f"category {category.id}")


def _find(draft: Draft, target: str) -> _Planned:
    def names(category: _Planned) -> list[str]:
        return [category.id, category.value["name"]]

    return pick("category", target, _planned(draft), names, "See `handrail category ls`.")


def _named(draft: Draft, scope: str, name: str) -> _Planned | None:
    if not name.strip():
        raise UsageError("The category needs a name")
    wanted = f"{scope}/{name.strip()}".casefold()
    return next((each for each in _planned(draft) if each.id.casefold() == wanted), None)


def _new(scope: str, name: str) -> _Planned:
    return _Planned(None, {"scope": scope, "name": name.strip(), "icon": None, "members": []})


@ListCategories.handler
def ls(home: Home, request: ListCategories) -> list[CategoryRow]:
    """Each with its members."""
    rows: list[CategoryRow] = []
    for value in _stored(home.ha).values():
        row: CategoryRow = {
            "id": _id(value),
            "scope": value["scope"],
            "name": value["name"],
            "icon": value["icon"],
            "members": value["members"],
        }
        if matches(request.pattern, row["id"], *row["members"]):
            rows.append(row)
    return rows


@CreateCategory.handler
def create(draft: Draft, request: CreateCategory) -> None:
    """Add an empty one."""
    if other := _named(draft, request.scope, request.name):
        raise RefusedError(f"The category {other.id} exists already")
    category = _new(request.scope, request.name)
    draft.titles.append(f"Create the category {category.id}")
    _write(draft, category, category.value | {"icon": checked_icon(request.icon)})


@UpdateCategory.handler
def update(draft: Draft, request: UpdateCategory) -> None:
    """Change its name or icon."""
    category = _find(draft, request.target)
    after = dict(category.value)
    if not request.fields or request.fields.keys() - {"name", "icon"}:
        raise UsageError("Give --name, --icon or --clear icon")
    if "icon" in request.fields:
        after["icon"] = checked_icon(request.fields["icon"])
    if "name" in request.fields:
        after["name"] = (request.fields["name"] or "").strip()
        other = _named(draft, after["scope"], after["name"])
        if other and other.id != category.id:
            raise RefusedError(f"The category {other.id} exists already")
    draft.titles.append(f"Change the category {category.id}")
    _write(draft, category, after)


@DeleteCategory.handler
def delete(draft: Draft, request: DeleteCategory) -> None:
    """HA takes it off its members."""
    category = _find(draft, request.target)
    draft.titles.append(f"Delete the category {category.id}")
    _write(draft, category, None)


def sort_into(draft: Draft, rows: list[Json], name: str | None) -> None:
    """Put entities into the category of this name in their list, made if need be, or into none."""
    helpers = draft.home.ha.call("config_entries/get", type_filter=["helper"])
    helper_platforms = {*HELPERS, "template", *(entry["domain"] for entry in helpers)}
    by_scope: dict[str, set[str]] = {}
    for row in rows:
        by_scope.setdefault(_scope_of(row, helper_platforms), set()).add(row["entity_id"])
    for scope, entity_ids in by_scope.items():
        chosen = None
        if name is not None:
            bare = name.removeprefix(f"{scope}/")
            chosen = _named(draft, scope, bare) or _new(scope, bare)
        # They leave first: an entity is in one category of a list.
        for other in _planned(draft):
            rest = sorted(set(other.value["members"]) - entity_ids)
            is_chosen = chosen is not None and other.id == chosen.id
            if other.value["scope"] == scope and rest != other.value["members"] and not is_chosen:
                _write(draft, other, other.value | {"members": rest})
        if chosen:
            members = sorted({*chosen.value["members"], *entity_ids})
            _write(draft, chosen, chosen.value | {"members": members})


def _scope_of(row: Json, helper_platforms: set[str]) -> str:
    domain = domain_of(row["entity_id"])
    if domain in get_args(Scope):
        return domain
    if row["platform"] in helper_platforms:
        return "helpers"
    raise RefusedError(
        f"{row['entity_id']} is no automation, script, scene or helper, so it has no category",
        "Use `handrail ent set-label`.",
    )


CATEGORY = Category()
