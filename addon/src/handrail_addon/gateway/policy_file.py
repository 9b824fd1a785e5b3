"""The text of a policy: its keys, their defaults, and the names in its rules."""

from collections.abc import Iterator
from typing import Any

import voluptuous as vol

from handrail_engine.errors import ConflictError, LimitError, UsageError
from handrail_engine.tree import Node
from handrail_engine.tree.document import Document
from handrail_engine.tree.parser import parse
from handrail_engine.tree.values import quote

from .deed import KINDS, folded

ALLOW = "allow"
ASK = "ask"
DENY = "deny"
# From the mildest to the strictest.
DECISIONS = (ALLOW, ASK, DENY)
# Under `protect`: left to the rules.
RULES = "rules"
MAX_BYTES = 2**16
PROTECT = {
    "locks": DENY,
    "alarms": DENY,
    "doors": ASK,
    "valves": ASK,
    "sirens": ASK,
    "safeguards": ASK,
    "events": DENY,
    "supervisor": DENY,
}
_PROTECT_LINES = "".join(f"  {key}: {decision}\n" for key, decision in PROTECT.items())
DEFAULT = f"version: 1\ndefault: ask\nprotect:\n{_PROTECT_LINES}rules: []\n"
_LIMITS = {"pending": 50, "per_minute": 120, "reads_per_minute": 3000, "lapse_seconds": 900}
# The fields of a rule that name things which can be renamed.
_NAMING = ("entity", "action", "area", "label")
# For each rule, the names in those fields as they are written.
Names = dict[str, dict[str, list[str]]]


def _word(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise vol.Invalid("expected a name; put quotes around a number, yes, no, on or off")
    return folded(value)


def _count(value: Any) -> int:
    if type(value) is not int or not 0 < value <= 86400:
        raise vol.Invalid("expected a whole number from 1 to 86400")
    return value


def _names(*checks: Any) -> vol.All:
    return vol.All(
        lambda value: value if isinstance(value, list) else [value],
        vol.Length(min=1, msg="the list is empty"),
        [vol.All(_word, *checks)],
    )


def _shaped(pattern: str, example: str) -> vol.Match:
    return vol.Match(rf"(?:{pattern})\Z", msg=f"expected one name like {example}, or a list")


_DOTTED = r"[a-z0-9_*]+\.[a-z0-9_*]+|\*"
_MATCH = {
    "agent": _names(_shaped(r"[a-z0-9_*-]+|ha:[\w*-]*", "claude")),
    "kind": _names(vol.In(KINDS)),
    "action": _names(_shaped(rf"{_DOTTED}|ha_render_template|ha_fire_event", "light.turn_on")),
    "domain": _names(_shaped(r"[a-z0-9_*]+", "light")),
    "entity": _names(_shaped(_DOTTED, "light.hall")),
    "area": _names(),
    "label": _names(),
}
_RULE = vol.All(
    {
        vol.Optional(d): vol.All(_MATCH, vol.Length(min=1, msg="it names nothing"))
        for d in DECISIONS
    },
    vol.Length(min=1, max=1, msg="a rule is exactly one of allow, ask and deny"),
)
_FILE = vol.Schema(
    {
        vol.Optional("version"): vol.All(_count, vol.In([1])),
        vol.Optional("default", default=ASK): vol.All(_word, vol.In([ASK, DENY])),
        vol.Optional("protect", default=dict): {
            vol.Optional(name, default=value): vol.All(_word, vol.In([DENY, ASK, RULES]))
            for name, value in PROTECT.items()
        },
        vol.Optional("limits", default=dict): {
            vol.Optional(name, default=value): _count for name, value in _LIMITS.items()
        },
        vol.Optional("rules", default=list): [_RULE],
    }
)


def read(text: str) -> dict[str, Any]:
    """A policy's settings with the defaults filled in; raise if anything in it is doubtful."""
    if len(text) > MAX_BYTES:
        raise LimitError(f"A policy holds {MAX_BYTES // 1024} KiB at most")
    document = parse(text.removeprefix("\ufeff"), "the policy")
    for key in document.duplicates:
        raise UsageError(f"The policy, line {document.line(key)}: {key.value} is given twice")
    if not isinstance(document.root.value, dict):
        raise UsageError("The policy must be a mapping", "Start from `gateway policy show`.")
    try:
        settings: dict[str, Any] = _FILE(document.root.value)
    except vol.Invalid as error:
        path = map(_path_step, error.path)
        reason = error.msg.replace("extra keys not allowed", "unknown key")
        raise UsageError(
            f"The policy, at {' > '.join(path)}: {reason}",
            "A rule looks like `- allow: {domain: light, area: [hall, kitchen]}`;"
            f" it takes {', '.join(_MATCH)}.",
        ) from None
    return settings


def _path_step(step: object) -> str:
    """A key, or a position in a list as a person counts it."""
    return str(step + 1 if isinstance(step, int) else step)


def names_in(text: str) -> Names:
    """The entities, actions, areas and labels that a policy's rules name."""
    names: Names = {}
    for rule, field, scalars in _naming_scalars(parse(text, "the policy")):
        names.setdefault(rule, {})[field] = [scalar.value for scalar in scalars]
    return names


def with_names(text: str, names: Names) -> str:
    """A policy's text with other names in the same places; comments and layout stay."""
    replacements: dict[Node, str] = {}
    for rule, field, scalars in _naming_scalars(parse(text, "the policy")):
        pairs = zip(scalars, names.get(rule, {}).get(field, ()), strict=False)
        replacements |= {scalar: name for scalar, name in pairs if name != scalar.value}
    for scalar in sorted(replacements, key=lambda node: -node.start):
        style = "" if scalar.is_block_scalar else scalar.style
        end = scalar.start + len(text[scalar.start : scalar.end].rstrip())
        written = quote(replacements[scalar], style, flow=True)
        if scalar.anchor:
            written = f"&{scalar.anchor} {written}"
        text = text[: scalar.start] + written + text[end:]
    if names_in(text) != names:
        raise ConflictError(
            "The names in the gateway's policy cannot be changed in place",
            "Change them with `handrail gateway policy set`, then try again.",
        )
    return text


def _naming_scalars(document: Document) -> Iterator[tuple[str, str, list[Node]]]:
    rules = _values(document, document.root).get("rules")
    for number, rule in enumerate(_items(document, rules) if rules else (), 1):
        for decision, match in _values(document, rule).items():
            for field, value in _values(document, match).items():
                if field in _NAMING:
                    yield f"rule {number} ({decision})", field, _items(document, value)


def _items(document: Document, node: Node) -> list[Node]:
    """A list's items, or a single value as one; an alias is followed to its anchor."""
    if node.kind == "alias":
        return _items(document, document.anchors[node.anchor or ""])
    if node.kind != "list":
        return [node]
    items = []
    for child in node.children:
        items += _items(document, child)
    return items


def _values(document: Document, node: Node) -> dict[str, Node]:
    """A mapping's values by key, with those that `<<` brings in."""
    values: dict[str, Node] = {}
    for mapping in reversed(_items(document, node)):
        own = {document.source(key).strip("'\""): value for key, value in mapping.pairs()}
        if merged := own.pop("<<", None):
            values |= _values(document, merged)
        values |= own
    return values
