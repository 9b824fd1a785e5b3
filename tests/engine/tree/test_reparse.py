"""A partial parse must give exactly what a full one does."""

import random

import pytest

from handrail_engine.tree.document import Node, ParseError
from handrail_engine.tree.parser import parse
from handrail_engine.tree.reparse import reparse

BODIES = [
    "a: 1",
    "a: |+\n  x\n",
    "a: >\n  x\n\n  y",
    "a: [1,\n  2]",
    'a: "x\n  y"',
    "a:\n- !include b",
    "a:",
]
NOISE = [
    *"\n\n\n  -:#\"'[]|x",
    "\n- z\n",
    "\nk1: z\n",
    "\nz: 1\n",
    "\n...\n",
    "\n---\n",
    "&a ",
    "*a",
    "",
    "",
    "\u2028",
    "\r",
]


def flat(node):
    fields = (
        node.kind,
        node.start,
        node.end,
        node.value,
        node.style,
        node.tag,
        node.anchor,
        node.flags,
        node.size,
        node.height,
    )
    return [fields, *map(flat, node.children)]


@pytest.mark.parametrize("seed", range(8))
def test_same_as_a_full_parse(seed):
    rng, partial = random.Random(seed), 0
    for _ in range(300):
        heads = [f"k{n}:" if seed % 2 else "-" for n in range(8)]
        text = "".join(
            f"# c\n{head}\n{rng.choice(BODIES)}".replace("\n", "\n  ").replace("c\n  ", "c\n")
            + "\n"
            for head in heads
        )
        text = text.replace("\n", rng.choice(["\n", "\r\n", "\n "]))
        doc = parse(text, "f")
        for _ in range(4):
            at = rng.randrange(len(doc.text) + 1)
            text = doc.text[:at] + rng.choice(NOISE) + doc.text[at + rng.choice([0, 0, 1, 3, 30]) :]
            if new := reparse(doc, text):
                full = parse(text, "f")
                assert (flat(new.root), full.duplicates, full.anchors) == (
                    flat(full.root),
                    [],
                    {},
                ), text
                doc, partial = new, partial + 1
    assert partial > 200


SCALARS = [
    "1",
    "1.0",
    "on",
    "~",
    "",
    "a b",
    "'q'",
    '"x\n  y"',
    "|+\n  x\n",
    ">-\n  x",
    "2026-01-02",
]
SCALARS += ["!secret s", "!!str 1", "&n 1", "*top", ".nan", "é😀", "[1]", "{a: 1, b}", "{}"]
KEYS = ["a", "b", "c", "d", "'a'", "1", "true", "on", "~", "&k e", "!!str f"]


@pytest.mark.parametrize("seed", range(4))
def test_a_packed_mapping_gives_the_children_that_it_was_parsed_with(seed, monkeypatch):
    rng, packings = random.Random(seed), 0
    for _ in range(300):
        pairs = [f"{rng.choice(KEYS)}: {rng.choice(SCALARS)}" for _ in range(rng.randint(1, 4))]
        text = "- &top 0\n- " + "\n".join(pairs).replace("\n", "\n  ") + "\n"
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        try:
            root = parse(text, "f").root
        except ParseError:  # an anchor is defined twice
            continue
        packings += type(root.children[1]) is not Node
        with monkeypatch.context() as patch:
            patch.setattr("handrail_engine.tree.parser.packed", lambda mapping: mapping)
            assert repr(flat(root)) == repr(flat(parse(text, "f").root)), text
    assert packings > 50
