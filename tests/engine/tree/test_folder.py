"""Access rules, loading, limits and secrets."""

import pytest

from handrail_engine.errors import LimitError, NotFoundError, RefusedError, UsageError
from handrail_engine.splice import set_secret
from handrail_engine.tree import Folder, limits, parse_value

MAIN = "configuration.yaml"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "config"
    for name in (
        "../outside.yaml",
        ".storage/a.yaml",
        "secrets.yaml",
        "a/Secrets.YAML",
        "a/b.yaml",
        "c.txt",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("pin: hush\n")
    for name, target in (("out", "../outside.yaml"), ("sec", "secrets.yaml"), ("in", "a/b.yaml")):
        (root / f"{name}.yaml").symlink_to(target)
    return Folder(root)


@pytest.mark.parametrize(
    "name",
    [
        "../outside.yaml",
        "/config/../outside.yaml",
        "out.yaml",
        "sec.yaml",
        ".storage/a.yaml",
        "secrets.yaml",
        "a/Secrets.YAML",
        "c.txt",
    ],
)
def test_out_of_reach(folder, name):
    with pytest.raises(RefusedError):
        folder.read(name)
    tree = folder.load({MAIN: f"x: !include {name}".encode()})
    assert [problem.fatal for problem in tree.skipped] == [False]
    assert "hush" not in repr([tree.domains(), tree.files, tree.skipped])


def test_within_reach(folder):
    names = ("a/b.yaml", "/config/a/b.yaml", "./a/../in.yaml", str(folder.root / "a/b.yaml"))
    assert {folder.resolve(name) for name in names} == {"a/b.yaml"} == set(folder.walk())
    assert folder.read("none.yaml") is None


def test_secrets_of_a_broken_file_are_still_known(folder):
    (folder.root / "secrets.yaml").write_text('a: "one" # c\nb: [two\nc: 3\n')
    assert folder.secrets() == {
        "secrets.yaml": {"a": "one", "b": "[two", "c": 3},
        "a/Secrets.YAML": {"pin": "hush"},
    }


def test_set_secret():
    assert set_secret(None, "a", "0123") == b'a: "0123"\n'
    assert set_secret(b"# top\r\na: 'x' # c\r\n", "a", "y") == b"# top\r\na: 'y' # c\r\n"
    with pytest.raises(RefusedError) as caught:
        set_secret(b"a: *hush\n", "b", "x")
    assert "hush" not in str(caught.value.to_json())


@pytest.mark.parametrize(
    ("content", "words", "fatal"),
    [
        ("- a\n b: [", "", True),
        (b"- caf\xe9", "not UTF-8", True),
        ("- a\n---\n- b", "second YAML document", True),
        ("- !what x", "unknown tag", True),
        ("- \x00", "control character", True),
        ("- &a 1\n- &a 2", "defined twice", True),
        ("- &a [*a]", "its own anchor", True),
        ("- 2027-13-45", "not a valid timestamp", True),
        ("- !include bad.yaml", "include cycle", True),
        ("- !include none.yaml", "does not exist", True),
        pytest.param("[" * 500, "nested deeper", False, id="deep"),
        pytest.param(BOMB, "expands to over", False, id="aliases"),
        pytest.param(b"#" * (limits.FILE_BYTES + 1), "larger than", False, id="large"),
    ],
)
def test_an_unreadable_file_is_named_and_stops_nothing(home, content, words, fatal):
    tree = home(
        {
            MAIN: "automation: !include_dir_merge_list d",
            "d/bad.yaml": content,
            "d/ok.yaml": "- id: a",
        }
    )
    [problem] = tree.skipped
    assert (problem.file, problem.fatal) == ("d/bad.yaml", fatal)
    assert words in problem.message
    assert [entry.id for entry in tree.entries("automation")] == ["a"]
    with pytest.raises(NotFoundError, match=r"d/bad\.yaml"):
        tree.find("automation", "b")


@pytest.mark.parametrize(("width", "depth"), [(1, 30), (9, 12)])
def test_include_bombs(home, width, depth):
    files = {f"{n}.yaml": f"- !include {n + 1}.yaml\n" * width for n in range(depth)}
    with pytest.raises(LimitError):
        home(files | {f"{depth}.yaml": "x", MAIN: "a: !include 0.yaml"})


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (BOMB, LimitError),
        ("[" * 5000, LimitError),
        ("[" * 500 + "]" * 500, LimitError),
        ("a: [", UsageError),
    ],
    ids=range(4),
)
def test_users_text_has_the_same_limits(text, error):
    with pytest.raises(error):
        parse_value(text)


def test_overlay_adds_and_deletes_in_folders(home):
    tree = home({MAIN: "automation: !include_dir_list d", "d/b.yaml": "id: b", "d/c.yaml": "id: c"})
    after = tree.folder.load({"d/a.yaml": b"id: a", "d/b.yaml": None, "d/e/f.yaml": b"id: f"})
    assert [entry.id for entry in after.entries("automation")] == ["a", "c", "f"]
    assert after.document("d/c.yaml") is tree.document("d/c.yaml")
    assert after.domains() != tree.domains()


def test_handles_and_names(home):
    tree = home(
        "- alias: Hall light\n- alias: Twin\n- alias: Twin\n- alias: Світло\n- mode: x\n- id: 7\n"
    )
    ids = [entry.id for entry in tree.entries("automation")]
    assert ids == [
        "hall_light",
        "twin@automations-1",
        "twin@automations-2",
        "світло",
        "automation@automations",
        "7",
    ]
    for name in ("HALL LIGHT", "automation.hall_light", "automations.yaml:1"):
        assert tree.find("automation", name).id == "hall_light"
    with pytest.raises(NotFoundError) as caught:
        tree.find("automation", "hall lihgt")
    assert "hall_light" in caught.value.hint


def test_values_are_copies(home):
    tree = home("- id: a\n  x: [1]\n")
    tree.find("automation", "a").value["x"].append(2)
    assert tree.folder.load().find("automation", "a").value["x"] == [1]


def test_labelled_helper_keys_are_ignored(home):
    tree = home({MAIN: "timer x:\n  a:\nscript x:\n  a: {}\n"})
    assert (len(tree.entries("helper")), len(tree.entries("script"))) == (0, 1)
    assert "timer x is ignored" in tree.warnings[0].message


def test_scalars_have_places_through_includes(home):
    tree = home(
        {
            "automations.yaml": "- id: a\n  x: !include x.yaml",
            "x.yaml": "\n- light.a: 'é'",
            "dash.yaml": "v: !include /config/x.yaml",
        }
    )
    found = [
        (s.file, s.line, s.path, tree.document(s.file).text[s.start : s.end])
        for s in tree.find("automation", "a").scalars()
    ]
    assert found[-2:] == [
        ("x.yaml", 2, ("x", 0, "light.a"), "light.a"),
        ("x.yaml", 2, ("x", 0, "light.a"), "'é'"),
    ]
    assert tree.spot("dash.yaml").value == {"v": [{"light.a": "é"}]}


def test_packages_that_home_assistant_skips(home):
    tree = home(
        {
            MAIN: "homeassistant:\n  packages: !include_dir_named p\n",
            "p/living-room.yaml": "automation:\n- id: a\n",
            "p/odd.yaml": "version: 1\nautomation:\n- id: b\n",
            "p/hall.yaml": "automation:\n- id: c\n",
        }
    )
    assert [entry.id for entry in tree.entries("automation")] == ["c"]
    assert (
        sorted(tree.ignored)
        == ["p/living-room.yaml", "p/odd.yaml"]
        == [p.file for p in tree.warnings]
    )


def test_the_target_of_a_linked_secrets_file_is_out_of_reach(home, tmp_path):
    (tmp_path / "secrets.yaml").symlink_to("private.yaml")
    folder = home({"private.yaml": "pin: hush"}).folder
    assert folder.secrets() == {"secrets.yaml": {"pin": "hush"}}
    with pytest.raises(RefusedError):
        folder.read("private.yaml")


def test_a_section_names_every_file_that_it_includes(tmp_path):
    files = {
        "configuration.yaml": "sensor: &s [!include a.yaml]\nlight: *s\nsun: !include other.yaml\n",
        "a.yaml": "x: !include_dir_merge_list more\n",
        "more/b.yaml": "- 1\n",
        "other.yaml": "",
    }
    (tmp_path / "more").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    tree = Folder(tmp_path).load()
    for domain in ("sensor", "light"):
        (section,) = tree.sections(domain)
        assert set(section.spot.file_names()) == files.keys() - {"other.yaml"}
