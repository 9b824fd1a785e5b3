"""Cameras."""

from pathlib import Path
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, ChangeResult, Listing, Report
from handrail_commands.verbs.pictures import approved, delivered
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.protocol.cameras import AskForPicture, GetPicture
from handrail_engine.protocol.reports import ReportStatus
from handrail_engine.protocol.states import ListEntities
from handrail_engine.util.prose import some


@command("camera show", Effect.READ, "camera show camera.porch")
def show(
    ctx: Context,
    camera: Annotated[
        str | None,
        Arg("a camera or image entity, by id or name; else the only camera", metavar="ID"),
    ] = None,
    *,
    output: Annotated[
        Path | None, Arg("a file or folder; by default this folder", ("-o",), "PATH")
    ] = None,
    force: Annotated[bool, "replace a file that is there"] = False,
) -> Report | ChangeResult | Listing:
    """Get a camera's picture: an image over MCP, a file in a shell."""
    if output and output.is_file() and not force:
        raise RefusedError(f"{output} exists already", "--force replaces it.")
    if not ctx.host.takes_pictures:
        raise RefusedError(
            "Home Assistant's own URL passes no images on",
            "An assistant that is connected with an agent's token gets them.",
        )
    if camera is None:
        cameras = ctx.query(ListEntities(domain="camera"))["items"]
        if len(cameras) > 1 and ctx.host.for_model:
            choose = "No picture was taken. Name one of these: handrail camera show ID"
            return Listing(cameras, ["id", "name", "state"], warnings=[choose])
        if len(cameras) != 1:
            ids = some([row["id"] for row in cameras]) or "none"
            raise UsageError("Name a camera", f"There are: {ids}.")
        camera = cameras[0]["id"]
    small = ctx.host.for_model
    if not ctx.is_agent:
        return delivered(ctx, ctx.query(GetPicture(target=camera, small=small)), output)
    outcome = ctx.apply(Change([AskForPicture(target=camera, small=small)]))
    ctx.host.progress("")
    if outcome["status"] != ReportStatus.DONE:
        return ChangeResult(outcome)
    return approved(ctx, outcome, output)
