"""Print this command's version."""

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import RawText
from handrail_engine import __version__


@command("version", Effect.READ, "version")
def version(_ctx: Context) -> RawText:
    """Print this command's version; `companion status` has the add-on's."""
    return RawText(f"handrail {__version__}\n", {"version": __version__})
