"""`backup` and `--backup`, with Supervisor and without. A restore restarts Core, so these run last."""

import json
import tarfile

import pytest

from handrail_commands.framework.options import Options
from tests.managing.lines import Lines
from tests.secrecy.conftest import over_mcp
from tests.support import instance


def listed(rig):
    return {backup["backup_id"]: backup for backup in rig.ws("backup/info")["backups"]}


def labels(rig):
    return {row["label_id"] for row in rig.ws("config/label_registry/list")}


def test_a_change_waits_for_its_backup(rig, do):
    assert do.error("label create Critical --backup --confirm").code == "refused"
    assert do.error("label create Safe --backup --confirm --plan 0").code == "plan_changed"
    rig.supervisor.backup_fault = "No space left"
    error = do.error("label create Safe --backup --confirm")
    rig.supervisor.backup_fault = ""
    assert "was not made" in error.message
    assert not listed(rig)
    assert "safe" not in labels(rig)

    done = do.confirm("label create Safe --backup")
    (backup,) = listed(rig)
    assert backup in done["notes"][-1]
    do.confirm("undo")
    assert "safe" not in labels(rig)
    do.confirm(f"backup delete {backup}")


def test_a_short_download_leaves_no_file(rig, do, cli, tmp_path):
    backup = do.confirm("backup create")["results"][0]["id"]
    failed, text = over_mcp(Options(dir=str(rig.dir)))(f"backup download {backup}")
    assert (failed, "cannot reach the file" in text) == (True, True)
    stored = rig.supervisor.backups[backup]
    stored.data = stored.data[:-2000]
    result = cli("backup", "download", backup, "--json", cwd=tmp_path, check=False)
    do.confirm(f"backup delete {backup}")
    assert result.error["code"] == "incomplete"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("which", ["furnished", "container"])
def test_create_download_restore_delete(request, which, cli, tmp_path):
    rig = request.getfixturevalue(which)
    do = Lines(rig)
    line = "backup create --name Known --no-database --password"
    (made,) = do.confirm(line, "open sesame")["results"]
    assert listed(rig)[made["id"]]["name"] == do("backup ls")["items"][0]["name"] == "Known"
    assert do("change ls")["items"][0]["actor"] == "Owner"
    shown = do("backup show known")
    assert (shown["encrypted"], bool(shown["apps"])) == (True, which == "furnished")

    cli("backup", "download", "Known", rig=rig, cwd=tmp_path)
    (file,) = tmp_path.iterdir()
    with tarfile.open(file) as archive:
        assert archive.getnames()
    assert (file.stat().st_size, file.stat().st_mode & 0o077) == (made["bytes"], 0)
    assert cli("backup", "download", "Known", rig=rig, cwd=tmp_path, check=False).code == 1

    path = rig.config_dir / "scenes.yaml"
    text = path.read_bytes()
    path.write_text("- {id: later, name: Later, entities: {}}\n")
    assert "encrypted" in do.error("backup restore Known").message
    assert (
        "Incorrect password" in do.error("backup restore Known --password --confirm", "no").message
    )
    do.confirm("backup restore Known --password", "open sesame")
    assert path.read_bytes() == text
    assert rig.ws("get_config")["state"] == "RUNNING"
    assert b"open sesame" not in b"".join(p.read_bytes() for p in (rig.dir / ".handrail").iterdir())

    do.confirm("backup delete Known")
    assert not listed(rig)


@pytest.mark.parametrize("which", ["furnished", "container"])
def test_the_homes_own_key_encrypts_and_decrypts(request, which):
    rig = request.getfixturevalue(which)
    do, key = Lines(rig), "ABCD-EFGH-1234"
    (location,) = (agent["agent_id"] for agent in rig.ws("backup/agents/info")["agents"])

    def encrypted(line):
        done = do.confirm(line)
        made = done["results"][0]["id"]
        protected = listed(rig)[made]["agents"][location]["protected"]
        assert ("not encrypted" in done["notes"][0]) != protected
        assert key not in json.dumps([done, do(f"change show {done['id']}")])
        return protected

    assert not encrypted("backup create --no-database")
    rig.ws("backup/config/update", create_backup={"password": key})
    try:
        assert not encrypted("backup create --no-database --unencrypted")
        assert encrypted("backup create --no-database --name Keyed")
        if which == "container":
            rig.ws("backup/config/update", agents={location: {"protected": False}})
            assert not encrypted("backup create --no-database")
        else:
            assert do.confirm("backup restore Keyed")["results"][0]["restored"]
    finally:
        settings = {"create_backup": {"password": None}, "agents": {location: {"protected": True}}}
        rig.ws("backup/config/update", **settings)
        for backup in listed(rig):
            do.confirm(f"backup delete {backup}")


def test_a_restore_leaves_a_revoked_agent_revoked_and_names_an_app_that_failed(
    rig, do, cli, tmp_path, monkeypatch
):
    flows, devices = (rig.supervisor.apps[f"local_{name}"] for name in ("flows", "devices"))
    cli("gateway", "agent", "add", "gone", "--out", tmp_path / "agent")
    as_agent = ("ent", "ls", "--json", "--dir", tmp_path / "agent")
    cli(*as_agent, rig=False)
    (note := flows.data_dir / "note").write_text("then")
    backup = do.confirm("backup create --no-database")["results"][0]["id"]
    do.confirm("gateway agent revoke gone")
    note.write_text("now")
    monkeypatch.setattr(devices, "fault", "broken image")
    assert rig.addon.slug in " ".join(do(f"backup restore {backup}")["notes"])
    error = do.error(f"backup restore {backup} --confirm")
    assert "local_devices" in error.message
    assert note.read_text() == "then"
    assert cli(*as_agent, rig=False, check=False).error["code"] == "bad_token"
    do.undo(do.confirm("label create Afterwards"))

    assert "broken image" in do.error("backup create --no-database --confirm").message
    note.unlink()
    for made in listed(rig):
        do.confirm(f"backup delete {made}")


def test_a_guest_has_no_backups(rig, cli, tmp_path):
    instance(tmp_path, HA_URL=rig.url, HA_TOKEN=rig.guest_token)
    assert cli("backup", "ls", "--dir", tmp_path, rig=False, check=False).code == 3
