"""One reference inside one string."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

_SLUG = r"[a-z0-9]+(?:_+[a-z0-9]+)*"
ENTITY_ID = re.compile(rf"[a-z][a-z0-9_]*\.{_SLUG}")
_ANY_CASE = re.compile(ENTITY_ID.pattern, re.IGNORECASE | re.ASCII)

# `computed`: an id that is known only at run time. `made`: an entity that an action creates.
# `entry`: an entity by its registry id, as device triggers name it.
Kind = Literal["entity", "action", "device", "area", "floor", "label", "entry", "computed", "made"]
BY_REGISTRY_ID = ("device", "entry")


class Mention(NamedTuple):
    """For an entity or action, `start:end` is the part after the dot; else all of `id`."""

    kind: Kind
    # In lower case. For a computed one, the text that computes it.
    id: str
    start: int
    end: int
    # Where the domain starts: apart from the rest in `states.light['porch']`.
    domain_at: int = -1
    # False where only its shape suggests an id: in a variable, a blueprint input, a Jinja list.
    sure: bool = True
    # `dotted` is `states.light.porch`, where a name cannot start with a digit.
    form: Literal["plain", "jinja", "dotted", "javascript"] = "plain"


def listed(text: str, at: int = 0, kind: Kind = "entity", *, sure: bool) -> Iterator[Mention]:
    """The ids in a text that is one id, or several with commas between; `at` is its offset."""
    parts = text.split(",")
    shape = _ANY_CASE if sure else ENTITY_ID
    if not sure and not all(shape.fullmatch(part.strip()) for part in parts if part.strip()):
        return
    for part in parts:
        if shape.fullmatch(name := part.strip()):
            begin = at + part.index(name)
            start = begin + name.index(".") + 1
            yield Mention(kind, name.lower(), start, begin + len(name), begin, sure)
        at += len(part) + 1


def rewrite(text: str, mentions: Iterable[Mention], new_id: str) -> str:
    """The text with each of these mentions naming `new_id` instead."""
    domain, _, name = new_id.partition(".")
    parts = []
    done = 0
    for mention in sorted(mentions, key=lambda mention: mention.start):
        if mention.kind in BY_REGISTRY_ID:
            parts += [text[done : mention.start], new_id]
            done = mention.end
            continue
        between = text[mention.domain_at + mention.id.index(".") : mention.start]
        parts += [text[done : mention.domain_at], domain]
        if mention.form == "dotted" and name[0].isdigit():
            parts += [between.rpartition(".")[0], f"['{name}']"]
        else:
            parts += [between, name]
        done = mention.end
    return "".join([*parts, text[done:]])
