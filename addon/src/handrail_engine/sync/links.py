"""Finds the symbolic links among the files that HA reads. A link cannot travel."""

import posixpath
import re

from handrail_engine.tree import Folder, Tree

_ALWAYS_READ = ("configuration.yaml", "blueprints", "custom_templates")
_SUFFIXES = (".yaml", ".yml", ".jinja")


def links_in(folder: Folder, tree: Tree) -> list[str]:
    """The files and folders that HA reaches through a link."""
    root = folder.root
    paths = set(_ALWAYS_READ)
    for include in tree.loader.includes:
        path = posixpath.join(posixpath.dirname(include.file), include.target)
        paths.add(posixpath.normpath(re.sub(r"^/(config|homeassistant)/", "", path)))
    links = set()
    for path in paths:
        if path.startswith(("/", "..")):
            continue
        is_folder = (root / path).is_dir()
        if is_folder and (root / path).resolve() != root / path:
            links.add(path)
            continue
        for name in folder.names_under(path) if is_folder else [path]:
            if _travels(name) and (root / name).resolve() != root / name:
                links.add(name)
    return sorted(links)


def _travels(name: str) -> bool:
    base = posixpath.basename(name).lower()
    return base.endswith(_SUFFIXES) and base != "secrets.yaml" and not base.startswith(".")
