"""A camera's picture. An admin reads it; an agent asks for it, and the policy decides."""

from typing import TypedDict

from .requests import Act, Edit, Holds, PolicyKind, Query, Where


class PictureFacts(TypedDict):
    """Whose picture it is, and when it was fetched."""

    id: str
    time: str


class Picture(PictureFacts):
    """A picture, with its bytes in base64."""

    media_type: str
    data: str


class GetPicture(Query[Picture]):
    """What a camera or an image entity shows now. With `small`, HA scales it down if it can."""

    op = "cameras.picture"
    holds = Holds.PICTURE

    target: str
    small: bool = False


class AskForPicture(Edit):
    """Have a picture taken for an agent."""

    op = "agent_pictures.ask"
    runs_in = Where.ADDON_ONLY
    agents = True

    target: str
    small: bool = False


class TakePicture(Act[PictureFacts]):
    """Take it, and keep it in memory: what an action returns is stored with its request."""

    op = "agent_pictures.take"
    policy_kind = PolicyKind.CAMERA

    entity_ids: list[str]
    small: bool


class GetTakenPicture(Query[Picture]):
    """The picture that was last taken for this agent with a camera."""

    op = "agent_pictures.taken"
    runs_in = Where.ADDON_ONLY
    agents = True
    holds = Holds.PICTURE

    entity_id: str
