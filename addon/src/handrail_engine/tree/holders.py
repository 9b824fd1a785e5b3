"""Where a part of a domain could be, or could have been before an edit took it out."""

from .loader import MAIN
from .snapshot import Tree


def possible_holders(tree: Tree, domain: str) -> set[str]:
    """The main file, and the included files and folders that do not belong to other domains."""
    links = {id(link): link for link in tree.loader.links.values()}
    for other in tree.domains().keys() - {domain, "homeassistant"}:
        for section in tree.sections(other):
            for link in section.spot.links():
                links.pop(id(link), None)
    holders = {MAIN}
    holders.update(link.path for link in links.values() if link.path)
    for section in tree.sections(domain):
        holders.update(link.path for link in section.spot.links() if link.path)
    return holders
