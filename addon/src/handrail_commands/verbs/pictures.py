"""Hand a picture to the caller: as an image over MCP, and as a file in a shell."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Report
from handrail_engine.errors import RefusedError
from handrail_engine.protocol.cameras import GetTakenPicture, Picture
from handrail_engine.protocol.reports import Outcome
from handrail_engine.util.json import Json
from handrail_engine.util.times import brief

_ENDINGS = {
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/svg+xml": "svg",
}


def delivered(ctx: Context, picture: Picture, output: Path | None = None) -> Report:
    """Attach or save a picture, and say which it is."""
    facts = {"id": picture["id"], "time": picture["time"], "media_type": picture["media_type"]}
    if not ctx.host.for_model:
        target = _save(picture, output or ctx.host.path("."))
        return Report({**facts, "file": str(target)}, _line)
    if picture["media_type"] == "image/svg+xml":
        raise RefusedError(f"{picture['id']} gives an SVG drawing, which MCP hosts do not take")
    ctx.host.pictures.append(picture)
    return Report({**facts, "file": None}, _line)


def approved(ctx: Context, outcome: Outcome, output: Path | None = None) -> Report:
    """The picture that an agent's request has taken."""
    picture = ctx.query(GetTakenPicture(entity_id=outcome["details"]["camera"]))
    return delivered(ctx, picture, output)


def _save(picture: Picture, output: Path) -> Path:
    target = output
    if output.is_dir():
        stem = re.sub(r"[^\w-]", "", picture["id"].partition(".")[2])
        moment = re.sub(r"\D", "", picture["time"].partition("+")[0])
        target = output / f"{stem}-{moment[:8]}-{moment[8:]}.{_ENDINGS[picture['media_type']]}"
    target.write_bytes(base64.b64decode(picture["data"]))
    return target


def _line(data: Json) -> Iterator[str]:
    where = f", saved as {data['file']}" if data["file"] else ""
    yield f"{data['id']} at {brief(data['time'])}{where}"
