"""Categories, which sort HA's lists of automations, scripts, scenes and helpers."""

from typing import Literal, TypedDict

from .requests import Edit, Query

Scope = Literal["automation", "script", "scene", "helpers"]


class CategoryRow(TypedDict):
    """A category with what is in it. Its id is `SCOPE/NAME`."""

    id: str
    scope: str
    name: str
    icon: str | None
    members: list[str]


class ListCategories(Query[list[CategoryRow]]):
    """The categories of every list."""

    op = "categories.ls"
    agents = True

    pattern: str = ""


class CreateCategory(Edit):
    """Add a category."""

    op = "categories.create"
    agents = True

    scope: Scope
    name: str
    icon: str | None


class UpdateCategory(Edit):
    """Change a category's `name` or `icon`."""

    op = "categories.update"
    agents = True

    target: str
    fields: dict[str, str | None]


class DeleteCategory(Edit):
    """Delete a category; what is in it stays."""

    op = "categories.delete"
    agents = True

    target: str
