"""`edit`, with a script in the editor's place."""

import json
import sys
from pathlib import Path

import pytest

from tests.sync.test_pull_and_push import running

EDITOR = """\
import json, os, pathlib, sys
here = pathlib.Path(__file__).parent
rounds = json.loads((here / "rounds.json").read_text())
old, new, *meanwhile = rounds.pop(0)
(here / "rounds.json").write_text(json.dumps(rounds))
path = pathlib.Path(sys.argv[1])
with (here / "seen.txt").open("a") as seen:
    seen.write(path.read_text())
path.write_text(path.read_text().replace(old, new))
for command in meanwhile:
    os.system(command)
"""
HANDRAIL = Path(sys.executable).with_name("handrail")


@pytest.fixture
def edit(cli, do, tmp_path):
    def run(line, rounds, answers):
        (tmp_path / "editor.py").write_text(EDITOR)
        (tmp_path / "rounds.json").write_text(json.dumps(rounds))
        env = {"EDITOR": f"{sys.executable} {tmp_path / 'editor.py'}", "VISUAL": None}
        result = cli(*line.split(), stdin=answers, env=env, check=False)
        assert json.loads((tmp_path / "rounds.json").read_text()) == []
        return result, (tmp_path / "seen.txt").read_text()

    return run


def test_a_refusal_returns_to_the_editor_with_the_reason(edit, rig):
    rounds = [["above: 1 ", "abov: 4 "], ["abov: 4 ", "above: 4 "]]
    result, seen = edit("auto edit heat_when_cold", rounds, "y\n")
    assert result.out.startswith("Done")
    assert "#handrail: Not saved" in seen
    assert running(rig)["triggers"][0]["above"] == 4
    assert "#handrail" not in (rig.config_dir / "automations.yaml").read_text()


def test_text_is_kept_after_a_no(edit, rig):
    result, _ = edit("config edit automations.yaml", [["above: 1 ", "above: 4 "]], "n\n")
    assert (result.code, running(rig)["triggers"][0]["above"]) == (1, 1)
    assert "above: 4 " in Path(result.err.split()[-1]).read_text()


def test_an_edit_made_meanwhile_is_shown_and_not_overwritten(edit, rig):
    other = f"{HANDRAIL} auto set heat_when_cold mode queued --confirm >/dev/null"
    rounds = [["above: 1 ", "above: 4 ", other], ["\nactions:", "\nmode: queued\nactions:"]]
    _, seen = edit("auto edit heat_when_cold", rounds, "y\n")
    assert "#handrail: +mode: queued" in seen
    assert (running(rig)["mode"], running(rig)["triggers"][0]["above"]) == ("queued", 4)


def test_closing_unchanged_after_an_edit_made_meanwhile_stops(edit, rig):
    other = f"{HANDRAIL} auto set heat_when_cold mode queued --confirm >/dev/null"
    rounds = [["above: 1 ", "above: 4 ", other], ["", ""]]
    result, _ = edit("auto edit heat_when_cold --confirm", rounds, "")
    assert (result.code, running(rig)["mode"]) == (1, "queued")
    assert "above: 4 " in Path(result.err.split()[-1]).read_text()
