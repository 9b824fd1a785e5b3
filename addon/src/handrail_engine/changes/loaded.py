"""What HA has loaded of the YAML, where it cannot be asked: which reload would change nothing."""

import hashlib
import time
from collections.abc import Iterable

from handrail_engine.changes.effects.view import View
from handrail_engine.home import Home
from handrail_engine.tree import Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.tree.secret_uses import secrets_in

_KIND = "loaded"
# Their reload makes every entity anew, so an older state proves that there has been none.
_MADE_ANEW = {"template": "template", "scene": "homeassistant", "group": "group"}


def _digest(home: Home, tree: Tree, domain: str) -> str:
    """Differs whenever what HA would load for a domain does."""
    sections = tree.domains()
    parts: list[object] = [sections.get(domain)]
    if domain not in KIND_OF_DOMAIN:
        as_platform = f"'platform': '{domain}'"
        parts += [section for section in sections.values() if as_platform in repr(section)]
    others: list[str] = []
    if "!secret" in repr(parts):
        others += home.folder.secrets()
    if domain == "template":
        for folder in ("custom_templates", "blueprints/template"):
            others += home.folder.names_under(folder)
    parts += [(name, (home.folder.root / name).stat().st_mtime_ns) for name in others]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def note_loaded(home: Home, tree: Tree, domains: Iterable[str]) -> None:
    """Remember that HA has just loaded these domains from this tree."""
    for domain in domains:
        if domain in (*_MADE_ANEW, "input_select"):
            home.journal.keep(
                _KIND, domain, {"digest": _digest(home, tree, domain), "time": time.time()}
            )


def unedited(view: View, domains: Iterable[str]) -> set[str]:
    """The domains whose YAML is as Handrail last had it loaded, or older than this run of HA."""
    home = view.home
    loaded = view.home.journal.kept(_KIND)
    known = set()
    for domain in domains:
        if domain in loaded and loaded[domain]["time"] > view.started:
            if loaded[domain]["digest"] == _digest(home, home.tree, domain):
                known.add(domain)
        elif last_edit(home, domain) < view.launched:
            known.add(domain)
    return known


def needless(view: View, domains: Iterable[str]) -> list[str]:
    """The domains that are as Handrail last had them loaded, in the files and in HA."""
    home = view.home
    loaded = view.home.journal.kept(_KIND)
    skipped = []
    for domain in _MADE_ANEW.keys() & loaded.keys() & set(domains):
        entity_ids = view.from_yaml(_MADE_ANEW[domain])
        if domain != "template":  # those made by an action outlive a reload, or are newer
            entity_ids = [entity_id for entity_id in entity_ids if _is_configured(view, entity_id)]
        loaded_at = loaded[domain]["time"]
        is_old = any(view.states[entity_id]["last_changed"] < loaded_at for entity_id in entity_ids)
        if is_old and loaded[domain]["digest"] == _digest(home, home.tree, domain):
            skipped.append(domain)
    return sorted(skipped)


def _is_configured(view: View, entity_id: str) -> bool:
    """Whether a scene or group comes from the files, and not from an action."""
    if "id" in view.attributes(entity_id) or entity_id in view.rows:
        return True
    domain, _, key = entity_id.partition(".")
    if domain != "group":
        return False
    return any(key in (section or ()) for section in view.home.tree.domains().get("group", []))


def last_edit(home: Home, domain: str) -> float:
    """When the files that hold a domain's config, or its secrets, were last written."""
    names = set()
    for section in home.tree.sections(domain):
        names.add(section.file)
        names.update(section.spot.file_names())
    if secrets_in(home.tree.domains().get(domain)):
        names.update(home.folder.secrets())
    return max(((home.folder.root / name).stat().st_ctime for name in names), default=0)
