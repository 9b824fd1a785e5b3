"""Real configurations, where a copy of them stands beside the checkout."""

import random

import pytest

from handrail_engine import splice
from handrail_engine.sync.merging import Merge
from handrail_engine.sync.texts import plain
from handrail_engine.sync.version import Side, Version
from handrail_engine.tree import Folder
from handrail_engine.tree.layout import comments
from tests.engine.splice.test_homes import COUNTS, HOMES

pytestmark = pytest.mark.skipif(not HOMES.is_dir(), reason="no real homes beside the checkout")


def described(version, keys, text):
    for key in keys:
        files = splice.set_value(version.tree, version.entries[key], "description", text).files
        version = version.with_texts({name: data.decode() for name, data in files.items()})
    return version


def all_comments(version):
    return {
        text for document in version.tree.loader.documents.values() for text in comments(document)
    }


@pytest.mark.parametrize("name", COUNTS)
def test_neighbours_edited_on_both_sides_are_merged(name):
    folder = Folder(HOMES / name)
    texts = {file: plain(data.decode()) for file, data in folder.load().files.items()}
    base = Version(folder, texts, texts)
    keys = [key for key, entry in base.entries.items() if entry.kind == "automation"]
    starts = random.Random(1).sample(range(0, len(keys) - 1, 2), 6)
    ours = [keys[start] for start in starts]
    theirs = [keys[start + 1] for start in starts]
    sides = {
        Side.FOLDER: described(base, ours, "Ours"),
        Side.HOME: described(base, theirs, "Theirs"),
    }
    expected = described(sides[Side.FOLDER], theirs, "Theirs")
    for target in Side:
        merge = Merge(base, sides, target)
        merged = merge.run()
        assert (merge.conflicts, merge.lose_comments) == ([], [])
        assert merged.texts == expected.texts
        assert all_comments(merged) == all_comments(base)
