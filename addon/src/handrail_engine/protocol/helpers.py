"""Make a helper of any kind."""

from .requests import Edit


class CreateHelper(Edit):
    """Add a helper from `values` as they were typed, from YAML, or from both."""

    op = "helpers.create"
    agents = True

    domain: str | None
    values: dict[str, str]
    text: str | None
    key: str | None = None
    into: str | None = None
    ui: bool = False
