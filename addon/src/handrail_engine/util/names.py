"""Pick one thing by any of its names."""

import re
import shlex
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from handrail_engine.errors import AmbiguousError, NotFoundError

T = TypeVar("T")
_SHOWN = 8
_SUGGESTED = 3
# A device's id, a config entry's, or one that HA's editor gave an automation.
_RANDOM_ID = re.compile(r"[0-9a-f]{32}|[0-9A-Z]{26}|\d{13}")
_WORD = re.compile(r"[^\W_]+")


def pick(
    noun: str,
    target: str,
    things: Iterable[T],
    names: Callable[[T], Iterable[str | None]],
    hint: str = "",
) -> T:
    """The one thing called `target`. Its first name is its id, which wins over other names."""
    named = [(thing, list(filter(None, names(thing)))) for thing in things]
    fitting = _fitting(target, named)
    if len(fitting) == 1:
        return fitting[0][0]
    if fitting:
        ids = [its_names[0] for _, its_names in fitting]
        raise AmbiguousError(
            f"{target!r} fits {len(ids)} of them: {', '.join(ids[:_SHOWN])}",
            f"Name the {noun} by its id.",
            candidates=ids,
        )
    ids_by_name = {}
    for _, its_names in named:
        for name in its_names:
            ids_by_name[name] = its_names[0]
    names_of_each = [its_names for _, its_names in named]
    close = _with_every_word(target, names_of_each)
    if not 0 < len(close) <= _SUGGESTED:
        close = suggestions(target, ids_by_name)
    partly = only_fit(target, names_of_each, close)
    if close:
        spoken = [_spoken(key, named) for key in close]
        hint = f"Did you mean {', '.join(map(shlex.quote, spoken))}?"
    if partly:
        partly["only_fit"] = _spoken(partly["only_fit"], named)
    raise NotFoundError(f"No {noun} {target!r}", hint, suggestions=close, **partly)


def _spoken(key: str, named: list[tuple[T, list[str]]]) -> str:
    """What to type for a thing: its id, or a name that is its alone if the id says nothing."""
    if _RANDOM_ID.fullmatch(key):
        _, names = _fitting(key, named)[0]
        for name in names[1:]:
            if len(_fitting(name, named)) == 1:
                return name
    return key


def only_fit(target: str, names_of_each: list[list[str]], suggested: list[str]) -> dict[str, Any]:
    """An error's fields that name the suggestion which alone has every word of the target."""
    ids = _with_every_word(target, names_of_each)
    if len(ids) == 1 and ids[0] in suggested:
        return {"typed": target, "only_fit": ids[0]}
    return {}


def _with_every_word(target: str, names_of_each: list[list[str]]) -> list[str]:
    """The ids of those whose names have all its words. With a dot it is an id, and has no parts."""
    if "." in target:
        return []
    wanted = set(_WORD.findall(target.casefold()))
    ids = []
    for names in names_of_each:
        words = _WORD.findall(" ".join(names).casefold())
        if wanted and wanted.issubset(words):
            ids.append(names[0])
    return ids


def _fitting(target: str, named: list[tuple[T, list[str]]]) -> list[tuple[T, list[str]]]:
    """Those with this very id, or else those with this name in any letter case."""
    if by_id := [(thing, names) for thing, names in named if names[:1] == [target]]:
        return by_id
    wanted = target.strip().casefold()
    return [(thing, names) for thing, names in named if wanted in map(str.casefold, names)]


def suggestions(target: str, ids_by_name: dict[str, str]) -> list[str]:
    """The ids of up to three things whose names are nearest to `target`."""
    from rapidfuzz import fuzz, process

    best = process.extract(
        target, list(ids_by_name), scorer=fuzz.WRatio, processor=str.casefold, score_cutoff=70
    )
    return list(dict.fromkeys(ids_by_name[name] for name, _, _ in best))[:_SUGGESTED]


def matches(pattern: str, *texts: str | None) -> bool:
    """A listing's --pattern: a glob if it has `*` or `?`, else a part; in any letter case."""
    if not pattern:
        return True
    wanted = pattern.casefold()
    known = map(str.casefold, filter(None, texts))
    if "*" in wanted or "?" in wanted:
        return any(fnmatchcase(text, wanted) for text in known)
    return any(wanted in text for text in known)
