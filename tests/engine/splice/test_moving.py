"""Moving entries between files."""

import shutil
from pathlib import Path

import pytest

from handrail_engine import splice
from handrail_engine.errors import RefusedError
from handrail_engine.tree import KINDS, Folder
from handrail_engine.tree.layout import comments

CASES = sorted(path for path in (Path(__file__).parents[2] / "cases").iterdir() if path.is_dir())
MAIN = "homeassistant:\n  packages: !include_dir_named packages\n"


def tree_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return Folder(folder).load()


def all_comments(tree):
    return {text for document in tree.loader.documents.values() for text in comments(document)}


def test_comments_and_includes_go_along_and_a_banner_stays(tmp_path):
    rules = (
        "##########\n# Garden\n##########\n# At dusk\n- id: a  # first\n"
        "  actions: !include steps.yaml\n\n# At dawn\n- id: b\n  actions: []\n"
    )
    files = {
        "configuration.yaml": f"{MAIN}automation: !include rules.yaml\n",
        "rules.yaml": rules,
        "steps.yaml": "- delay: 1\n",
    }
    tree = tree_of(tmp_path, files)
    moved = splice.move(tree, tree.find("automation", "a"), "packages/garden.yaml").files
    assert moved == {
        "rules.yaml": b"##########\n# Garden\n##########\n\n# At dawn\n- id: b\n  actions: []\n",
        "packages/garden.yaml": b"automation:\n  # At dusk\n  - id: a  # first\n"
        b"    actions: !include ../steps.yaml\n",
    }


def test_a_template_takes_the_block_that_triggers_it(tmp_path):
    block = (
        "template:\n  - triggers: [{trigger: event, event_type: a}]\n    sensor:\n"
        "      - {unique_id: a, state: 1}\n      - {unique_id: b, state: 2}\n"
        "  - sensor:\n      - {unique_id: c, state: 1}\n      - {unique_id: d, state: 2}\n"
    )
    tree = tree_of(tmp_path, {"configuration.yaml": MAIN + block})
    for key, together in (("a", ["a", "b"]), ("c", ["c"])):
        after = tree.after(splice.move(tree, tree.find("template", key), "packages/x.yaml").files)
        assert [entry.key for entry in after.entries_in_file("packages/x.yaml")] == together


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_entry_moves_whole_or_is_refused(case, tmp_path):
    shutil.copytree(case, tmp_path, dirs_exist_ok=True)
    main = tmp_path / "configuration.yaml"
    if b"packages" not in main.read_bytes():
        main.write_bytes(main.read_bytes().rstrip(b"\r\n") + b"\n" + MAIN.encode())
    tree = Folder(tmp_path).load()
    moved = 0
    for kind in KINDS:
        for entry in tree.entries(kind):
            try:
                after = tree.after(splice.move(tree, entry, "packages/elsewhere.yaml").files)
            except RefusedError:
                continue
            moved += 1
            arrived = [new.value for new in after.entries_in_file("packages/elsewhere.yaml")]
            assert entry.value in arrived
            assert all_comments(after) == all_comments(tree)
    assert moved


def test_a_comment_stays_under_a_new_domain_key_and_moves_again(tmp_path):
    files = {
        "configuration.yaml": f"{MAIN}automation:\n  # At dusk\n  - id: a\n  - id: b\n",
        "packages/x.yaml": "sun:\n",
    }
    tree = tree_of(tmp_path, files)
    moved = splice.move(tree, tree.find("automation", "a"), "packages/x.yaml").files
    assert moved["packages/x.yaml"] == b"sun:\nautomation:\n  # At dusk\n  - id: a\n"
    tree = tree.after(moved)
    moved = splice.move(tree, tree.find("automation", "a"), "packages/y.yaml").files
    assert moved["packages/y.yaml"] == b"automation:\n  # At dusk\n  - id: a\n"
