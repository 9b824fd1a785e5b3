"""Old syntax, brought up to date."""

from .requests import Edit


class Modernize(Edit):
    """Convert the old syntax of the whole home, of one file or of one entry."""

    op = "modernize.config"

    target: str | None = None
