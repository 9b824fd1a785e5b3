"""Whether a caller's template could read what is masked, and hand it out in another form."""

from collections.abc import Iterable, Iterator

from handrail_engine.errors import HandrailError
from handrail_engine.home import Home
from handrail_engine.references.state_reads import Read, reads_in
from handrail_engine.util.json import Json
from handrail_engine.util.passwords import is_password


def exposed_by(home: Home, templates: Iterable[str]) -> list[str]:
    """The entities of which some templates could read a part that this caller may not see."""
    reads: set[Read] = set()
    for template in templates:
        reads |= reads_in(template, lambda name: _custom_template(home, name))
    if not reads:
        return []
    domains = {read.scope.partition(".")[0] for read in reads}
    is_narrow = all(domain.isidentifier() and domain.isascii() for domain in domains)
    states = home.ha.unmasked().states(domains=domains if is_narrow else None).result()
    exposed = []
    for entity_id, state in states.items():
        scopes = ("", entity_id, entity_id.partition(".")[0])
        parts = {read.part for read in reads if read.scope in scopes}
        if parts and any(parts & {"", hidden} for hidden in _hidden_parts(home, state)):
            exposed.append(entity_id)
    return sorted(exposed)


def _hidden_parts(home: Home, state: Json) -> Iterator[str]:
    shown = home.boundary.full.data(state)
    if is_password(state) or shown["state"] != state["state"]:
        yield "state"
    for name, value in state["attributes"].items():
        if shown["attributes"].get(name) != value:
            yield f"attributes.{name}"


def _custom_template(home: Home, name: str) -> str | None:
    try:
        data = home.folder.read(f"custom_templates/{name}")
    except HandrailError:
        return None
    return None if data is None else data.decode(errors="replace")
