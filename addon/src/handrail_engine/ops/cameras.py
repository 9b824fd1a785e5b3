"""What a camera, or an image entity, shows."""

import base64
import time

from handrail_engine.errors import LimitError, NotFoundError, RejectedError
from handrail_engine.ha.api import HA
from handrail_engine.ha.entities import domain_of, name_of
from handrail_engine.home import Home
from handrail_engine.protocol.cameras import GetPicture, Picture
from handrail_engine.util.names import pick
from handrail_engine.util.prose import some
from handrail_engine.util.times import iso

MAX_BYTES = 5 * 2**20
# HA scales a JPEG down to no less than this.
_SMALL = "?width=1024&height=576"
# A camera's own word on its format is often wrong, and a model's host refuses a mismatch.
_SIGNATURES = {
    b"\xff\xd8": "image/jpeg",
    b"\x89PNG": "image/png",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
    b"<": "image/svg+xml",
}


def find_camera(ha: HA, target: str) -> str:
    """The id of the camera or image entity with this id or name."""
    states = ha.states(domains=("camera", "image")).result()
    if not states:
        raise NotFoundError("This home has no camera")

    def names(entity_id: str) -> list[str]:
        return [entity_id, name_of(states[entity_id]), entity_id.partition(".")[2]]

    entity_id = pick("camera", target, states, names, f"There are: {some(sorted(states))}.")
    if states[entity_id]["state"] == "unavailable":
        raise RejectedError(f"{entity_id} is unavailable", f"See `handrail ent why {entity_id}`.")
    return entity_id


@GetPicture.handler
def picture(home: Home, request: GetPicture) -> Picture:
    """Fetch it through HA's proxy."""
    entity_id = find_camera(home.ha, request.target)
    size = _SMALL if request.small else ""
    status, content = home.ha.link.fetch(f"/api/{domain_of(entity_id)}_proxy/{entity_id}{size}")
    if status == 503:
        raise RejectedError(f"{entity_id} is switched off")
    if status != 200:
        raise RejectedError(
            f"{entity_id} gave no picture: Home Assistant answered {status}",
            "`handrail log --errors` may have the cause.",
        )
    if len(content) > MAX_BYTES and request.small:
        raise LimitError(f"The picture of {entity_id} is over {MAX_BYTES // 2**20} MiB")
    return {
        "id": entity_id,
        "time": iso(time.time()),
        "media_type": _media_type(entity_id, content),
        "data": base64.b64encode(content).decode(),
    }


def _media_type(entity_id: str, content: bytes) -> str:
    for signature, media_type in _SIGNATURES.items():
        if content.lstrip().startswith(signature):
            return media_type
    raise RejectedError(f"What {entity_id} sent is not a JPEG, PNG, GIF, WebP or SVG picture")
