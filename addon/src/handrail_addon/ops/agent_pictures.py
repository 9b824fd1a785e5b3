"""A camera's picture for a gateway agent: judged, taken once, and never written to disk."""

from handrail_addon.addon import Addon
from handrail_engine.changes.draft import Draft
from handrail_engine.errors import NotFoundError, UsageError
from handrail_engine.home import Home
from handrail_engine.ops.cameras import find_camera
from handrail_engine.protocol.cameras import (
    AskForPicture,
    GetPicture,
    GetTakenPicture,
    Picture,
    PictureFacts,
    TakePicture,
)

from ._gateway import running_gateway

KEPT_SECONDS = 300


def _pictures(home: Home) -> dict[tuple[str, str], Picture]:
    gateway = running_gateway(home)
    if not (gateway and home.actor.agent):
        raise UsageError("This is for a gateway agent", "Use `handrail camera show`.")
    return gateway.pictures


@AskForPicture.handler
def ask(draft: Draft, request: AskForPicture) -> None:
    """It changes nothing, but looks into the home, so it is judged."""
    entity_id = find_camera(draft.home.ha, request.target)
    draft.details["camera"] = entity_id
    taking = TakePicture(entity_ids=[entity_id], small=request.small)
    draft.act(taking, f"See one picture of {entity_id}")


@TakePicture.handler
def take(home: Home, request: TakePicture) -> PictureFacts:
    """Take the picture, for its agent to collect."""
    pictures = _pictures(home)
    (entity_id,) = request.entity_ids
    key = (home.actor.name, entity_id)
    picture = pictures[key] = home.handle(GetPicture(target=entity_id, small=request.small), home)
    taken_at = picture["time"]

    def forget() -> None:
        if key in pictures and pictures[key]["time"] == taken_at:
            del pictures[key]

    loop = home.service(Addon).loop
    loop.call_soon_threadsafe(loop.call_later, KEPT_SECONDS, forget)
    return {"id": entity_id, "time": taken_at}


@GetTakenPicture.handler
def taken(home: Home, request: GetTakenPicture) -> Picture:
    """The picture that the policy or a guardian has let this agent see."""
    picture = _pictures(home).get((home.actor.name, request.entity_id))
    if picture is None:
        raise NotFoundError(
            f"No picture of {request.entity_id} waits; one is kept for {KEPT_SECONDS} s",
            f"Ask again: `handrail camera show {request.entity_id}`.",
        )
    return picture
