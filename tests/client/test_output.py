"""Answers: the token cap, narrowing, errors, and what reaches a terminal."""

import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from handrail.frontends.pretty.painter import RichPainter
from handrail_commands.output.narrow import capped, tokens
from tests.conftest import HANDRAIL
from tests.terminal import at_terminal

EVIL = "\\e[2J\\e]0;owned\\a\\x9b1m\\u202e"


@pytest.fixture
def folder(tmp_path):
    scenes = "".join(
        f"- {{id: s{n}, name: Scene number {n}, entities: {{}}}}\n" for n in range(300)
    )
    (tmp_path / "configuration.yaml").write_text("scene: !include scenes.yaml\n")
    (tmp_path / "scenes.yaml").write_text(
        f'- {{id: evil, name: "a{EVIL}\\nb", entities: {{}}}}\n{scenes}'
    )
    return tmp_path


@pytest.fixture
def offline(cli, folder):
    return lambda *args, **more: cli("--config-dir", folder, *args, rig=False, **more)


def test_a_captured_answer_is_cut_between_rows(offline):
    cut, whole = offline("scene", "ls").out, offline("scene", "ls", "--full").out
    *rows, last = cut.splitlines()
    assert 450 < tokens(cut) <= 500
    assert rows == whole.splitlines()[: len(rows)]
    assert last.startswith(f"... {302 - len(rows)} more; narrow with --pattern")
    assert offline("scene", "ls", "--tokensmax", "0").out == whole
    assert tokens(offline("scene", "ls", "--tokensmax", "100").out) <= 100
    assert offline("scene", "ls", "--top", "200").out.splitlines()[-1].startswith("... 101 more")
    assert offline("scene", "ls", "--full", "--tokens").err == f"about {tokens(whole)} tokens\n"


def test_json_fields_and_documents_are_never_cut(offline, folder):
    assert len(offline("scene", "ls", "--json").json["items"]) == 301
    assert offline("scene", "ls", "--fields", "id,line").out.splitlines()[-1] == "s299\t301"
    assert offline("scene", "ls", "--query", "items[?line > `299`].id").json == ["s298", "s299"]
    assert (
        offline("config", "file", "scenes.yaml", "--raw").out
        == (folder / "scenes.yaml").read_text()
    )
    patch = ("config", "patch", "scenes.yaml", "--old", "number", "--new", "no.", "--all")
    assert offline(*patch).out.count("\n+- ") == 300


def test_a_query_takes_a_status_for_a_string(offline):
    preview = offline("scene", "set", "s1", "name", "X", "--query", "starts_with(status, 'pre')")
    assert preview.json is True


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=80), max_size=40), st.integers(30, 200))
def test_the_cap_holds_and_counts(lines, limit):
    shown = list(capped(lines, limit, "--pattern"))
    assert tokens("".join(f"{line}\n" for line in shown)) <= limit
    if tokens("".join(f"{line}\n" for line in lines)) <= limit:
        assert shown == lines
    else:
        assert shown[:-1] == lines[: len(shown) - 1]
        assert shown[-1].startswith(f"... {len(lines) - len(shown) + 1} more")


@pytest.mark.parametrize("columns", [40, 60, 80])
@pytest.mark.parametrize("top", [5, 301])
def test_a_table_fits_the_terminal_and_takes_no_markup(folder, columns, top):
    name = "[red]Evening[/red] :smile: 居間の明かり " * 4
    path = folder / "scenes.yaml"
    path.write_text(f'- {{id: first_of_all, name: "{name}", entities: {{}}}}\n{path.read_text()}')
    line = ("--config-dir", folder, "scene", "ls", "--top", top)
    lines = at_terminal(*line, NO_COLOR="1", COLUMNS=str(columns)).splitlines()
    assert max(map(cell_len, lines)) <= columns
    assert lines[1].startswith("first_of_all ") or lines[1] == "first_of_all"
    assert "[red]" in "".join(lines)


@pytest.mark.parametrize("count", [3, 200])
def test_a_narrow_table_cuts_nothing_and_names_every_value(monkeypatch, count):
    monkeypatch.setenv("COLUMNS", "60")
    long_id = "automation." + "long_" * 14
    name = "Turn off the guest bathroom fan once everybody has left the house"
    rows = [
        [f"a{n}", f"{name} no{n}", "2027-01-05 04:26:56", "rooms.yaml", "9"] for n in range(count)
    ]
    rows.append([long_id, "居間", "", "", "7"])
    lines = RichPainter(colour=False).table(["ID", "NAME", "TIME", "FILE", "LINE"], rows)
    assert lines[0].split() == ["ID", "NAME", "TIME"]
    assert {f"no{n}" for n in range(count)} <= set(" ".join(lines).split())
    assert lines.count("  file: rooms.yaml  line: 9") == count
    assert lines[-3:] == [long_id, " " * lines[0].index("NAME") + "居間", "  line: 7"]
    assert max(map(cell_len, lines[:-3])) <= 60


def test_a_batch_at_a_terminal_lines_its_tables_up(folder):
    (folder / "lines.txt").write_text("scene ls --top 3\n")
    shown = at_terminal("--config-dir", folder, "batch", "-f", folder / "lines.txt")
    _, head, _, row, *_ = shown.splitlines()
    assert head.index("NAME") == row.index("Scene number 0")
    assert not set(shown) & set("\t\x07\x9b\u202e")


def test_in_ci_nothing_is_cut_and_no_manual_is_added(offline):
    result = offline("scene", "ls", env={"CI": "true", "HANDRAIL_MANUAL_MODE": None})
    assert (len(result.out.splitlines()), result.err) == (302, "")


def test_rich_is_loaded_only_at_a_terminal(offline):
    assert "rich" not in offline("scene", "ls", env={"PYTHONPROFILEIMPORTTIME": "1"}).err


def test_a_person_gets_everything_and_no_manual_and_no_control_codes(folder):
    line = ("--config-dir", folder, "scene", "ls")
    for shown in (at_terminal(*line, NO_COLOR="1"), at_terminal(*line, piped=True)):
        assert "s299" in shown
        assert "Handrail manual" not in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert not set(at_terminal(*line, "--json")) & set("\x1b\x07\x9b\u202e")
    assert "\x1b[32m+" in at_terminal("--config-dir", folder, "scene", "set", "s1", "name", "X")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("scen ls", "Did you mean scene"),
        ("scene lst", "ls"),
        ("scene ls --nope", "--nope"),
        ("scene cat s1x0", "Did you mean"),
        ("scene set s1", "required"),
        ("scene ls --fields nope", "There are: id"),
        ("scene ls --query ][", "--query"),
        ("scene ls --timeout 0", "--timeout"),
        ("scene set s1 name X --confirm --query ][", "--query"),
        ("scene set s1 name X --confirm --plan=", "empty"),
        ("scene set s1 name X --confirm --dry-run", "contradict"),
        ("scene apply s1 -f nowhere.yaml", "nowhere.yaml"),
        ("tpl eval 1", "--config-dir"),
    ],
)
def test_bad_arguments_exit_4_with_the_cause(offline, folder, line, text):
    before = (folder / "scenes.yaml").read_bytes()
    result = offline(*line.split(), "--json", check=False)
    assert (result.code, result.out) == (4, "")
    assert text in json.dumps(result.error)
    assert (folder / "scenes.yaml").read_bytes() == before


def test_global_options_go_anywhere(cli, folder):
    place = ("--config-dir", folder, "--json")
    lines = [(*place, "scene", "ls"), ("scene", *place, "ls"), ("scene", "ls", *place)]
    assert {cli(*line, rig=False).json["total"] for line in lines} == {301}


def test_completion_in_bash():
    script = 'eval "$(handrail completion bash)"; COMP_WORDS=(handrail $@); COMP_CWORD=$#; _handrail; echo ${COMPREPLY[@]}'
    env = {"PATH": f"{HANDRAIL.parent}:{os.environ['PATH']}"}
    for typed, offered in (
        ("sce", "scene"),
        ("scene ro", "rollback"),
        ("scene ls --pa", "--pattern"),
    ):
        done = subprocess.run(
            ["bash", "-c", script, "-", *typed.split()],
            env=env,
            capture_output=True,
            text=True,
            check=True,
        )
        assert done.stdout.split() == [offered]


def test_a_change_to_a_folder_names_the_user_of_this_machine(offline):
    offline("scene", "set", "s1", "name", "X", "--confirm", env={"LOGNAME": "anna"})
    assert offline("change", "ls", "--json").json["items"][0]["actor"] == "anna (local)"
