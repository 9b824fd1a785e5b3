"""A file's new text cannot take most of its entries away on a bare `--confirm`."""

import pytest

from tests.changes.home import accept, losses, values
from tests.managing.lines import Lines

MAIN = """\
automation: !include automations.yaml
automation apart: !include_dir_list apart
script: !include scripts.yaml
scene: !include scenes.yaml
"""
BODY = "triggers: {trigger: event, event_type: never}, actions: []"
AUTOMATIONS = [f"- {{id: {name}, alias: {name}, {BODY}}}\n" for name in ("a", "b", "c")]
SCENES = [f"- {{name: {name}, entities: {{}}}}\n" for name in ("Dawn", "Noon", "Dusk")]


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig(
        {
            "configuration.yaml": MAIN,
            "automations.yaml": "".join(AUTOMATIONS),
            **{f"apart/{name}.yaml": f"{{id: {name}, alias: {name}, {BODY}}}\n" for name in "wxyz"},
            "scripts.yaml": "only: {sequence: []}\n",
            "scenes.yaml": "".join(SCENES),
        }
    )


@pytest.fixture(scope="module")
def do(rig):
    return Lines(rig)


@pytest.mark.usefixtures("untouched")
@pytest.mark.parametrize(
    ("written", "text", "domain", "emptied"),
    [
        ("automations.yaml", "[]\n", "automation", "automations.yaml"),
        ("automations.yaml", AUTOMATIONS[0], "automation", "automations.yaml"),
        ("scripts.yaml", "# Nothing\n", "script", "scripts.yaml"),
        ("scenes.yaml", SCENES[2], "scene", "scenes.yaml"),
        ("configuration.yaml", MAIN.replace("!include scripts.yaml", ""), "script", "scripts.yaml"),
    ],
)
def test_most_of_a_file_goes_only_once_that_is_accepted(rig, do, written, text, domain, emptied):
    before = values(rig, domain).keys()
    line = f"config write {written} -f -"
    assert do.error(f"{line} --confirm", text).code == "loss"
    assert values(rig, domain).keys() == before
    assert losses(accept(do, line, text)) == {("deletes_entries", emptied)}
    assert values(rig, domain).keys() < before
    do.confirm("undo")


@pytest.mark.usefixtures("untouched")
def test_a_few_get_a_warning_and_new_names_none(rig, do):
    done = do.confirm("config write automations.yaml -f -", "".join(AUTOMATIONS[:2]))
    assert done["warnings"] == ["This deletes automation c."]
    assert rig.state("automation.c") is None
    do.confirm("undo")
    renamed = do("config write scenes.yaml -f -", "".join(SCENES).replace("name: ", "name: At "))
    assert (losses(renamed), "deletes_entries" in renamed["warning_codes"]) == (set(), False)
    do.confirm("script delete only")
    do.confirm("undo")


@pytest.mark.usefixtures("untouched")
def test_a_push_of_a_file_that_was_saved_empty(rig, cli, tmp_path):
    before = values(rig, "automation").keys()
    cli("config", "pull", tmp_path, "--confirm")
    (tmp_path / "apart" / "z.yaml").unlink()
    one_file = cli("config", "push", tmp_path, "--json").json
    assert (losses(one_file), one_file["warnings"]) == (set(), ["This deletes automation z."])
    (tmp_path / "apart" / "z.yaml").write_bytes((rig.config_dir / "apart/z.yaml").read_bytes())
    (tmp_path / "automations.yaml").write_text("")
    refused = cli("config", "push", tmp_path, "--confirm", check=False)
    assert values(rig, "automation").keys() == before
    assert "3 of 3 in automations.yaml: automation a, automation b" in refused.err
