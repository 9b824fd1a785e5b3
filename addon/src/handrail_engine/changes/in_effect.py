"""Whether HA runs the templates and scenes that the files have, for which it has no API.

A reload makes each of their entities anew. So a state that is older than an edit shows that the
edit is not loaded, and so does a history without a gap.
"""

import hmac
import math
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from handrail_engine.changes.effects.view import View
from handrail_engine.checks.legacy import made_by_legacy
from handrail_engine.errors import HandrailError
from handrail_engine.home import Home
from handrail_engine.home.running import platform
from handrail_engine.tree import Entry, Tree
from handrail_engine.tree.holders import possible_holders
from handrail_engine.tree.secret_uses import secrets_in
from handrail_engine.util.json import Json
from handrail_engine.util.times import iso

from .loaded import last_edit

DOMAINS = ("template", "scene")
_KIND = "in_effect"
# What the recorder has for an entity that a reload has taken away.
_GAPS = ("unavailable", "", None)
# For a tree, the domains that were found in effect, and how new its files then were.
_FOUND: WeakKeyDictionary[Tree, dict[str, float]] = WeakKeyDictionary()
# By default the recorder writes every five seconds.
_RECORDER_SECONDS = 6
_POLL_SECONDS = 0.2
# How long a reload may take from reading the files to making the entities anew.
_READING_SECONDS = 10


@dataclass
class Reloads:
    """The reloads that this process has heard being called for."""

    latest: dict[str, float] = field(default_factory=dict)
    listening_since: float = math.inf

    def heard_since(self, domain: str, moment: float) -> bool:
        """Whether there certainly was one."""
        return self.latest.get(domain, 0) > moment

    def none_since(self, domain: str, moment: float) -> bool:
        """Whether there certainly was none."""
        return self.listening_since < moment and not self.heard_since(domain, moment)


def is_in_effect(home: Home, domain: str) -> bool:
    """Whether HA has loaded a domain as the files now have it, as far as that can be shown."""
    found = _FOUND.setdefault(home.tree, {})
    try:
        touched = _last_touched(home, possible_holders(home.tree, domain))
        newest = max(touched, _last_touched(home, home.folder.secrets()))
        if found.get(domain) == newest:
            return True
        if not _is_loaded(View(home, home.states, home.tree, home.tree), domain, touched):
            return False
    except FileNotFoundError:  # it has gone since the tree was read
        return False
    # An edit and a reload may have come since the files were read.
    _note(home, home.tree, domain, as_of=home.tree_read_at)
    found[domain] = newest
    return True


def in_effect_within(home: Home, files: Collection[str]) -> list[str]:
    """The domains that are in effect, and on which an edit of some files would cast doubt."""
    paths = {path for name in files for path in (Path(name), *Path(name).parents)}
    domains = []
    for domain in DOMAINS:
        holders = map(Path, possible_holders(home.tree, domain))
        if not paths.isdisjoint(holders) and is_in_effect(home, domain):
            domains.append(domain)
    return domains


def note_in_effect(home: Home, tree: Tree, domains: Iterable[str]) -> None:
    """Remember it, so that an edit of something else in the same files raises no doubt."""
    for domain in set(domains).intersection(DOMAINS):
        _note(home, tree, domain, as_of=time.time())


def _note(home: Home, tree: Tree, domain: str, *, as_of: float) -> None:
    with suppress(HandrailError):  # without the note there is only more doubt
        noted = {"digest": _digest(home, tree, domain), "time": as_of, "install": _install(home)}
        home.journal.keep(_KIND, domain, noted)


def _noted(home: Home, domain: str) -> Json | None:
    """A note outlasts a reinstall of the add-on, but the key to its digest does not."""
    noted = home.journal.kept(_KIND).get(domain)
    if noted is None or noted.get("install") != _install(home):
        return None
    return noted


def _install(home: Home) -> str:
    return hmac.new(home.known_secrets.key, _KIND.encode(), "sha256").hexdigest()


def has_hidden_id(entry: Entry) -> bool:
    """Whether a tag or a blueprint keeps an entry from being matched with its entity."""
    return str(entry.key).startswith("!") or (
        entry.kind == "template" and entry.slot is entry.block_slot
    )


def _digest(home: Home, tree: Tree, domain: str) -> str:
    text = repr(tree.domains().get(domain))
    if "!secret" in text:
        used = secrets_in(tree.domains()[domain])
        for secrets in home.folder.secrets().values():
            text += repr([secrets.get(name) for name in used])
    # Keyed, as the journal must not hold the hash of a guessable value.
    return hmac.new(home.known_secrets.key, text.encode(), "sha256").hexdigest()


def _last_touched(home: Home, names: Iterable[str]) -> float:
    """When any of some files or folders last changed. A deletion shows in the folder above."""
    paths = []
    for name in names:
        path = home.folder.root / name
        if path.is_dir():
            paths += [each for each in path.rglob("*") if each.suffix == ".yaml" or each.is_dir()]
        paths.append(next(each for each in (path, *path.parents) if each.exists()))
    return max((path.stat().st_ctime for path in paths), default=0)


def _is_loaded(view: View, domain: str, touched: float) -> bool:
    """`touched` is the last moment at which a part of the domain could have been taken out."""
    home = view.home
    running = view.from_yaml(platform(domain), "scene" if domain == "scene" else "")
    oldest = min(running, key=lambda entity: view.states[entity]["last_changed"], default=None)
    reloads = home.service(Reloads) if home.provides(Reloads) else Reloads()
    edited = last_edit(home, domain)
    if running or home.tree.entries(domain):  # or no reload could ever end the doubt
        edited = max(edited, touched)
    noted = _noted(home, domain)
    if noted is None or noted["time"] < view.started:
        if _runs_more_than_the_files(view, domain):
            return False
    elif noted["digest"] != _digest(home, home.tree, domain):
        edited = max(edited, noted["time"])
    else:
        if oldest is None or edited < noted["time"]:
            return True
        # An edit may have been loaded since, and then taken back only in the files.
        if _has_not_been_reloaded(view, reloads, domain, oldest, since=noted["time"]):
            return True
    if edited < view.launched:
        return True
    if oldest is None or reloads.none_since(domain, edited):
        return False
    if not reloads.heard_since(domain, edited):
        # Entities that were made any sooner may come from the files as they were before.
        edited += _READING_SECONDS
    return _was_made_anew(view, oldest, since=edited, if_unclear=False) is not False


def _has_not_been_reloaded(
    view: View, reloads: Reloads, domain: str, entity_id: str, *, since: float
) -> bool:
    if reloads.heard_since(domain, since):
        return False
    if reloads.none_since(domain, since):
        return True
    return _was_made_anew(view, entity_id, since=since, if_unclear=True) is False


def _runs_more_than_the_files(view: View, domain: str) -> bool:
    tree = view.home.tree
    entries = tree.entries(domain)
    if tree.skipped or any(map(has_hidden_id, entries)):
        return False
    extra = set(view.running.without_entry([domain], entries))
    return bool(extra and extra - made_by_legacy(view.home, tree, view.running))


def _was_made_anew(view: View, entity_id: str, *, since: float, if_unclear: bool) -> bool | None:
    """None if it has changed since then, and is not recorded.

    It is unclear if the recorder is late, or if the entity was away then: it leaves no new gap.
    """
    changed = view.states[entity_id]["last_changed"]
    if changed < since:
        return False
    while True:
        rows = _history(view, entity_id, since)
        if any(row["s"] in _GAPS and row["lu"] > since for row in rows):
            return True
        if any(row["s"] in _GAPS for row in rows) and if_unclear:
            return True
        is_recorded = any(row["lu"] <= since for row in rows)
        is_complete = any(row["lu"] >= changed for row in rows)
        if is_complete:
            return False if is_recorded else None
        if time.time() > changed + _RECORDER_SECONDS:
            return if_unclear if is_recorded else None
        time.sleep(_POLL_SECONDS)


def _history(view: View, entity_id: str, since: float) -> list[Json]:
    history = view.ha.send(
        "history/history_during_period",
        entity_ids=[entity_id],
        start_time=iso(since),
        minimal_response=True,
        no_attributes=True,
    )
    return list(history.result_or({}, "unknown_command").get(entity_id, []))
