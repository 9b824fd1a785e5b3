"""Jinja that a model has written."""

from handrail_engine.checks.exposure import exposed_by
from handrail_engine.errors import RefusedError
from handrail_engine.home import Home
from handrail_engine.protocol.tools import RenderForModel, RenderResult
from handrail_engine.util.prose import some


@RenderForModel.handler
def for_model(home: Home, request: RenderForModel) -> RenderResult:
    """Render a template, unless it could read something that a mask would no longer fit."""
    if exposed := exposed_by(home, [request.template]):
        raise RefusedError(
            f"This template could read a masked value of {some(exposed)}, so it was not rendered",
            "Spell out each id, as in `states('sensor.a')`, or one domain, as in `states.light`."
            " `distance()` reads every place. `ent ls --state` searches the whole home."
            " The user can render it at a shell.",
            code="masked_value",
        )
    return {"result": home.ha.render(request.template)}
