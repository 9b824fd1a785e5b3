"""Make a helper of any kind: one of YAML or HA's storage, or one that has a config entry."""

from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.editing import flow_helpers
from handrail_engine.errors import HandrailError, UsageError
from handrail_engine.ha.helper_flows import KINDS
from handrail_engine.protocol.entries import CreateEntry
from handrail_engine.protocol.helpers import CreateHelper
from handrail_engine.tree import HELPERS, dump
from handrail_engine.tree.plain import parse_plain
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick

_ALSO_CALLED = {"integration": "riemann", "tod": "times_of_day", "input_boolean": "toggle"}
_TEXTS = ("name", "icon", "unit_of_measurement", "pattern")
_KINDS_HINT = f"The kinds: {', '.join([*HELPERS, *KINDS])}. For a template use `tpl create`."


@CreateHelper.handler
def create(draft: Draft, request: CreateHelper) -> None:
    """Its kind decides how it is made."""
    domain = request.domain
    if domain:
        kinds = [*HELPERS, *KINDS]
        domain = pick("kind", domain, kinds, lambda k: [k, _ALSO_CALLED.get(k)], _KINDS_HINT)
    elif request.text is None:
        raise UsageError("Give a kind and KEY=VALUE, or YAML with -f", _KINDS_HINT)
    else:
        domain = _kind_in(request.text)
    if domain in KINDS:
        _by_flow(draft, domain, request)
        return
    if request.values and request.text is not None:
        raise UsageError("Give this helper either as KEY=VALUE or with -f")
    if request.text is None and "name" not in request.values and not request.key:
        raise UsageError(f"A new {domain} needs name=NAME")
    text = request.text if request.text is not None else _as_yaml(request.values)
    edit = CreateEntry(
        kind="helper", text=text, domain=domain, key=request.key, into=request.into, ui=request.ui
    )
    draft.home.handle(edit, draft)


def _kind_in(text: str) -> str | None:
    """The kind that a text starts with, if it is one with a config entry."""
    try:
        data = parse_plain(text)
    except HandrailError:  # such as a tag, which a YAML helper may have
        return None
    if isinstance(data, dict) and len(data) == 1 and next(iter(data)) in KINDS:
        return str(next(iter(data)))
    return None


def _as_yaml(values: dict[str, str]) -> str:
    fields: Json = {}
    for key, typed in values.items():
        if key in _TEXTS:
            fields[key] = typed
        elif key == "options" and not typed.startswith("["):
            fields[key] = [option.strip() for option in typed.split(",")]
        else:
            fields[key] = parse_plain(typed)
    return dump(fields)


def _by_flow(draft: Draft, kind: str, request: CreateHelper) -> None:
    if request.into or request.key:
        raise UsageError(
            f"Home Assistant stores a {kind} itself, and makes its id from its name",
            "Leave out --into and --id.",
        )
    for given in _in_text(kind, request.text):
        name = flow_helpers.create(draft, kind, given | request.values)
        draft.titles.append(f"Create the {kind} helper {name}")
        draft.details.setdefault("created", []).append(name)


def _in_text(kind: str, text: str | None) -> list[Json]:
    """The fields of each helper in a text: bare, under its kind, or under that and a key."""
    if text is None:
        return [{}]
    data = _typed_late(parse_plain(text), parse_plain(text, as_written=True))
    if isinstance(data, dict) and list(data) == [kind]:
        data = data[kind]
    if not isinstance(data, dict) or not data:
        raise UsageError(f"The text must be a mapping of the {kind}'s fields")
    if all(isinstance(fields, dict) for fields in data.values()):
        return [{"name": key, **fields} for key, fields in data.items()]
    return [data]


def _typed_late(parsed: Any, written: Any) -> Any:
    """Values as they were written, for each field's type to decide; a duration's parts are not."""
    if not isinstance(parsed, dict):
        return written
    if parsed.keys() <= {"days", "hours", "minutes", "seconds"}:
        return parsed
    typed = {}
    for key, value in parsed.items():
        is_table = isinstance(value, list) and any(isinstance(row, dict | list) for row in value)
        typed[key] = value if is_table else _typed_late(value, written[key])
    return typed
