"""Which files Home Assistant reads, and as what."""

from collections.abc import Iterator

from handrail_engine.errors import HandrailError
from handrail_engine.util.masking import leaves

from .snapshot import Tree

# Folders that are read without being included.
READ_ELSEWHERE = {"blueprints/": "blueprint", "custom_templates/": "macros"}


def roles_of(tree: Tree) -> dict[str, str]:
    """Each file that HA reads, and as what."""
    roles = {name: "loaded" for name in tree.files if name not in tree.ignored}
    for name in tree.folder.walk():
        for folder, role in READ_ELSEWHERE.items():
            if name.startswith(folder):
                roles.setdefault(name, role)
    for name in _dashboard_files(tree):
        try:
            loader = tree.spot(name).loader
        except HandrailError:
            continue
        if loader:
            for part in loader.files:
                roles.setdefault(part, "dashboard")
    return roles


def _dashboard_files(tree: Tree) -> Iterator[str]:
    yield "ui-lovelace.yaml"
    for leaf in leaves(tree.domains().get("lovelace", [])):
        if isinstance(leaf, str) and leaf.endswith((".yaml", ".yml")):
            yield leaf
