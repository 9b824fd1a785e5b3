"""A folder and a real home, edited on both sides."""

import shutil
import subprocess

import pytest

from rig.wire import Wire
from tests.support import files_of, instance

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(
        ["git", *who, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Edit")
    return git(folder, "rev-parse", "HEAD")


def running(rig, entity_id="automation.heat_when_cold"):
    return rig.ws("automation/config", entity_id=entity_id)["config"]


def differing(do, folder):
    return {row["id"]: row["what"] for row in do(f"config diff {folder}")["items"]}


@pytest.fixture
def in_the_ui(do, rig):
    """Saves an automation as HA's editor does, which writes the whole file anew."""
    path = rig.config_dir / "automations.yaml"
    before = path.read_text()

    def save(key, **changes):
        url = f"/api/config/automation/config/{key}"
        rig.rest("POST", url, rig.rest("GET", url) | changes)
        rig.ws("call_service", domain="automation", service="reload")

    yield save
    for row in do("change ls")["items"]:
        if row["in_force"] and row["title"].startswith("Push"):
            do.undo(row)
    path.write_text(before)
    rig.ws("call_service", domain="automation", service="reload")


def test_a_push_names_what_it_deletes(cli, checkout):
    (checkout / "automations.yaml").write_text("")
    shown = cli("config", "push", checkout).out
    assert (
        "loss: This deletes 3 of 3 in automations.yaml: automation hall_light_on_motion, " in shown
    )


def test_edits_on_both_sides_are_merged(do, rig, checkout, in_the_ui):
    assert files_of(checkout) == files_of(rig.config_dir)
    in_the_ui("hall_light_on_motion", mode="restart")
    replace(checkout / "automations.yaml", "above: 1 ", "above: 2 ")
    assert differing(do, checkout) == {
        "hall_light_on_motion": "changed on the home",
        "heat_when_cold": "changed in the folder",
    }
    pushed = do.confirm(f"config push {checkout}")
    assert running(rig)["triggers"][0]["above"] == 2
    assert running(rig, "automation.hall_light_on_motion")["mode"] == "restart"

    do.undo(pushed)
    assert running(rig)["triggers"][0]["above"] == 1
    do.confirm(f"config pull {checkout}")
    text = (checkout / "automations.yaml").read_text()
    assert ("above: 2 " in text, "mode: restart" in text, "# Guests sleep" in text) == (True,) * 3
    assert differing(do, checkout) == {"heat_when_cold": "changed in the folder"}


def test_the_same_entry_on_both_sides_is_a_conflict(do, rig, checkout):
    do.confirm("auto set heat_when_cold mode queued")
    replace(checkout / "automations.yaml", "above: 1 ", "above: 2 ")
    for verb in ("push", "pull"):
        error = do.error(f"config {verb} {checkout} --confirm")
        assert (error.code, "automation heat_when_cold" in error.message) == ("conflict", True)
    line = f"config push {checkout} --keep folder"
    assert do.error(f"{line} --confirm").code == "loss"
    do.confirm(f"{line} --plan {do(line)['plan']}")
    assert ("mode" in running(rig), running(rig)["triggers"][0]["above"]) == (False, 2)


def test_a_first_sync_overwrites_only_with_the_plan(do, rig, checkout):
    shutil.rmtree(checkout / ".handrail")
    do.confirm("auto set heat_when_cold mode queued")
    for verb in ("push", "pull"):
        error = do.error(f"config {verb} {checkout} --confirm")
        assert "automation heat_when_cold" in error.fields["preview"]["losses"][0]["message"]
    assert running(rig)["mode"] == "queued"


def test_a_pull_that_was_thrown_away_takes_nothing_off_the_home(do, rig, checkout):
    do.confirm("auto set heat_when_cold mode queued")
    path = checkout / "automations.yaml"
    before = path.read_text()
    do.confirm(f"config pull {checkout}")
    path.write_text(before.replace("to: Night", "to: Away"))
    assert do.error(f"config push {checkout} --confirm").code == "loss"
    do.confirm(f"config push {checkout} --keep home")
    assert running(rig)["mode"] == "queued"
    assert running(rig, "automation.lock_up_at_night")["triggers"][0]["to"] == "Away"


def test_a_pull_is_undone_by_the_line_that_it_prints(cli, do, checkout):
    do.confirm("auto set heat_when_cold mode queued")
    before = files_of(checkout)
    line = cli("config", "pull", "--confirm", cwd=checkout).out.splitlines()[-1]
    cli(*line.partition("handrail ")[2].split())
    assert files_of(checkout) == before
    assert do(f"config push {checkout}")["status"] == "unchanged"


def test_files_are_added_moved_and_deleted_and_secrets_stay(do, rig, checkout):
    (checkout / "secrets.yaml").write_text("note: local\n")
    (checkout / "compose.yaml").write_text("services: {}\n")
    (checkout / "parts").mkdir()
    (checkout / "scenes.yaml").rename(checkout / "parts/scenes.yaml")
    replace(checkout / "configuration.yaml", "scenes.yaml", "parts/scenes.yaml")
    replace(checkout / "configuration.yaml", "Small Home", "!secret note")
    before = files_of(rig.config_dir)
    assert do.error(f"config push {checkout} --confirm").code == "missing_secret"
    assert files_of(rig.config_dir) == before
    replace(checkout / "configuration.yaml", "!secret note", "Small Home")
    for path in checkout.glob("*.yaml"):  # as git checks them out on Windows
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    do.confirm(f"config push {checkout}")
    after = files_of(rig.config_dir)
    assert after.keys() ^ before.keys() == {"scenes.yaml", "parts/scenes.yaml"}
    assert [name for name in before if before[name] != after.get(name, before[name])] == [
        "configuration.yaml"
    ]
    assert b"\r" not in after["configuration.yaml"]
    assert rig.state("scene.away")


@needs_git
def test_a_fresh_clone_merges_against_the_commit_last_pushed(do, rig, checkout, tmp_path):
    replace(checkout / "automations.yaml", "above: 1 ", "above: 2 ")
    first = commit(checkout)
    assert first[:10] in do.confirm(f"config push {checkout}")["title"]
    do.confirm("auto set hall_light_on_motion mode restart")
    do.confirm("auto set heat_when_cold mode queued")
    do.confirm(f"config pull {checkout}")
    commit(checkout)
    do.confirm("auto set 1700000000001 mode parallel")
    replace(checkout / "automations.yaml", "above: 2 ", "above: 3 ")
    replace(checkout / "automations.yaml", "  mode: restart\n", "")
    commit(checkout)
    git(tmp_path, "clone", "-q", checkout, "clone")
    do.confirm(f"config push {tmp_path / 'clone'}")
    assert (running(rig)["mode"], running(rig)["triggers"][0]["above"]) == ("queued", 3)
    assert "mode" not in running(rig, "automation.hall_light_on_motion")
    assert running(rig, "automation.lock_up_at_night")["mode"] == "parallel"


def test_an_unchanged_tree_sends_no_file(cli, rig, checkout, tmp_path):
    with Wire(rig.url) as wire:
        instance(tmp_path, HA_URL=wire.url, HA_TOKEN=rig.token)
        cli("config", "push", checkout, "--confirm", "--dir", tmp_path)
        sent = []
        wire.meddle = lambda _direction, chunk: sent.append(chunk) or chunk
        assert cli("config", "push", checkout, "--dir", tmp_path).out.startswith("No change")
        assert b"/api/query" in b"".join(sent)
        assert b"Guests sleep" not in b"".join(sent)


def test_diff_tells_what_ha_does_not_run(cli, do, rig, checkout):
    assert differing(do, checkout) == {}
    path = rig.config_dir / "automations.yaml"
    before = path.read_text()
    try:
        replace(path, "above: 1 ", "above: 2 ")
        replace(path, "id: hall_light_on_motion\n  alias: Hall light", "id: other\n  alias: Lamp")
        do.confirm(f"config pull {checkout}")
        assert differing(do, checkout) == {
            "other": "HA does not run it",
            "heat_when_cold": "HA runs another version",
            "automation.hall_light_on_motion": "HA runs it, and it is not in the files",
        }
        assert cli("config", "diff", checkout, "--exit-code", check=False).code == 1
    finally:
        path.write_text(before)


def test_a_link_in_the_folder_is_not_passed_over(do, checkout, tmp_path):
    replace(checkout / "configuration.yaml", "sun:", "sun:\nscene more: !include_dir_list more")
    (checkout / "more").mkdir()
    (tmp_path / "shared.yaml").write_text("name: Shared\nentities: {}\n")
    (checkout / "more/outside.yaml").symlink_to(tmp_path / "shared.yaml")
    (checkout / "inside.yaml").write_text("name: Inside\nentities: {}\n")
    (checkout / "more/inside.yaml").symlink_to("../inside.yaml")
    assert "more/inside.yaml, more/outside.yaml" in do.error(f"config push {checkout}").message
    assert "symbolic link" in differing(do, checkout)["more/outside.yaml"]


def test_a_pattern_that_fits_nothing_is_named(do, checkout):
    assert "--also esp/* fits no" in " ".join(do(f"config push {checkout} --also esp/*")["notes"])


def test_a_second_entry_with_one_id_is_a_loss(do, checkout):
    replace(checkout / "automations.yaml", "id: hall_light_on_motion", "id: heat_when_cold")
    error = do.error(f"config push {checkout} --confirm")
    assert "id heat_when_cold" in error.fields["preview"]["losses"][0]["message"]


def test_a_modernized_folder_is_pushed_although_ha_rejects_an_entry(cli, do, rig, checkout):
    path = rig.config_dir / "automations.yaml"
    before = path.read_text()
    path.write_text(f"{before}- id: broken\n  trigger: [platform: gone]\n  action: []\n")
    try:
        do.confirm(f"config pull {checkout}")
        done = cli("config", "modernize", "--confirm", "--config-dir", checkout).out
        assert done.strip().endswith(f"--config-dir {checkout}")
        replace(checkout / "automations.yaml", "trigger: gone", "trigger: typo")
        assert "typo" in do.error(f"config push {checkout}").message
        replace(checkout / "automations.yaml", "trigger: typo", "trigger: gone")
        pushed = do.confirm(f"config push {checkout}")
        assert "triggers: [trigger: gone]" in path.read_text()
        do.undo(pushed)
    finally:
        path.write_text(before)
        rig.ws("call_service", domain="automation", service="reload")
        for row in rig.ws("config/entity_registry/list"):
            if row["unique_id"] == "broken":
                rig.ws("config/entity_registry/remove", entity_id=row["entity_id"])


def test_comments_that_followed_a_move_outlast_the_next_pull(do, checkout, in_the_ui):
    labelled = "sun:\nautomation more:\n  - {id: own, triggers: [], actions: []}  # own"
    patch = do.confirm(f"config patch configuration.yaml --old 'sun:' --new '{labelled}'")
    do.confirm(f"config pull {checkout}")
    in_the_ui("hall_light_on_motion", mode="restart")
    move = do.confirm("auto move heat_when_cold --into configuration.yaml")
    do.confirm(f"config pull {checkout}")
    assert "  # Heating\n  - id: heat_when_cold" in (checkout / "configuration.yaml").read_text()
    assert do(f"config pull {checkout}")["status"] == "unchanged"
    do.undo(move)
    do.undo(patch)


def test_a_pull_warns_of_a_password_that_it_brings(do, checkout):
    step = "'{action: lock.unlock, entity_id: lock.front_door, data: {code: \"471100\"}}'"
    do.confirm(f"auto set heat_when_cold actions.+ {step}")
    assert do(f"config pull {checkout}")["warning_codes"] == ["plain_password"]
