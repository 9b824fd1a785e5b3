"""Home Assistant's own restore of the add-on gives no agent its access back."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from handrail_commands.framework.options import Options
from tests.addon.gateway.parties import Party
from tests.addon.gateway.test_mcp_http import Login, connected
from tests.addon.gateway.test_serving import listens
from tests.managing.lines import Lines
from tests.secrecy.conftest import over_mcp
from tests.support import needs_newest_core, until

TURN_ON = "svc call input_boolean.turn_on entity_id=input_boolean."


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig({"configuration.yaml": "input_boolean: {lamp: , fan: , heater: , pump: }\n"})


@pytest.fixture(scope="module")
def admin(rig):
    admin = Party(rig.dir)
    policy = "rules: [allow: {domain: input_boolean}, ask: {entity: input_boolean.heater}]"
    admin("gateway policy set -f - --confirm", stdin=policy)
    return admin


def supervisor(rig, endpoint, **data):
    return rig.ws("supervisor/api", endpoint=endpoint, method="post", data=data)


def back_up(rig):
    return supervisor(rig, "/backups/new/partial", addons=[rig.addon.slug])["slug"]


def restore(rig, backup):
    supervisor(rig, f"/backups/{backup}/restore/partial", addons=[rig.addon.slug])
    rig.run(rig.addon.until_listening())
    if rig.addon.saved_options["gateway"]["enabled"]:
        until(lambda: listens(rig.gateway_port), "the gateway listens")


def restart(rig, *, gateway):
    rig.stop_addon()
    rig.addon.saved_options = {"gateway": {"enabled": gateway}}
    rig.start_addon()


def admitted(admin, name, folder):
    admin(f"gateway agent add {name} --out", folder / name)
    return Party(folder / name)


def suspended(admin):
    return {row["id"] for row in admin.json("gateway agent ls")["items"] if row["suspended"]}


def test_agents_are_suspended_until_a_person_lets_each_in(rig, admin, tmp_path):
    gone, kept = admitted(admin, "gone", tmp_path), admitted(admin, "kept", tmp_path)
    request = kept.ask(f"{TURN_ON}heater")
    backup = back_up(rig)
    admin("gateway agent revoke gone")
    restore(rig, backup)

    refused = gone(f"{TURN_ON}lamp", check=False)
    assert rig.state("input_boolean.lamp")["state"] == "off"
    assert refused.error["code"] == "suspended"
    assert gone("ent ls", check=False).code == 3
    assert suspended(admin) == {"gone", "kept"}
    assert "SUSPENDED" in admin("gateway agent ls").out
    findings = admin.json("doctor --only agent")["items"]
    assert len(findings) == 2
    assert admin.status(request) == "unknown"
    failed, text = over_mcp(Options(dir=str(rig.dir)))("gateway agent resume gone")
    assert (failed, "Only a person" in text) == (True, True)

    admin("gateway agent resume kept")
    assert admin.json("gateway agent resume kept")["status"] == "unchanged"
    restart(rig, gateway=True)
    kept(f"{TURN_ON}fan")
    assert gone(f"{TURN_ON}lamp", check=False).error["code"] == "suspended"
    states = [rig.state(f"input_boolean.{name}")["state"] for name in ("fan", "lamp", "heater")]
    assert states == ["on", "off", "off"]
    admin("gateway agent revoke gone")
    assert not admin.json("doctor --only agent")["items"]


def test_a_backup_from_after_the_upgrade_counts_though_the_gateway_was_off(rig, admin, tmp_path):
    old = admitted(admin, "old", tmp_path)
    rig.stop_addon()
    (rig.data_dir / "admitted-agents.json").unlink()
    with closing(sqlite3.connect(rig.data_dir / "gateway.db")) as db, db:
        db.execute("DELETE FROM settings WHERE name = 'admitted_apart'")  # as 0.1 leaves it
    restart(rig, gateway=False)
    until((rig.data_dir / "admitted-agents.json").exists, "the add-on has started")
    backup = back_up(rig)
    restart(rig, gateway=True)
    old("ent ls")
    admin("gateway agent revoke old")
    restore(rig, backup)
    restart(rig, gateway=True)
    assert old(f"{TURN_ON}lamp", check=False).error["code"] == "suspended"
    assert rig.state("input_boolean.lamp")["state"] == "off"


def test_beside_ha_container_with_the_data_in_the_config_folder(make_rig, tmp_path):
    rig = make_rig({"configuration.yaml": "input_boolean: {lamp: }\n"}, supervisor=False)
    admin, do, data = Party(rig.dir), Lines(rig), rig.config_dir / "handrail"
    rig.stop_addon()
    shutil.copytree(rig.data_dir, data)
    rig.addon.command = [*rig.addon.command, "--data-dir", str(data)]
    rig.start_addon()
    until(lambda: listens(rig.gateway_port), "the gateway listens")
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {domain: input_boolean}]")
    gone = admitted(admin, "gone", tmp_path)
    backup = do.confirm("backup create --no-database")["results"][0]["id"]
    admin("gateway agent revoke gone")
    do.confirm(f"backup restore {backup}")
    assert gone(f"{TURN_ON}lamp", check=False).code == 3
    rig.stop_addon()
    rig.start_addon()
    until(lambda: listens(rig.gateway_port), "the gateway listens")
    refused = gone(f"{TURN_ON}lamp", check=False)
    assert rig.state("input_boolean.lamp")["state"] == "off"
    assert refused.error["code"] == "suspended"


async def test_a_url_that_was_turned_off_lets_nobody_in(rig, admin):
    needs_newest_core(rig, "MCP servers of add-ons")
    rig.ws("config/core/update", external_url=rig.url)
    admin("gateway url on")
    url = admin.json("gateway url show")["url"]
    backup = back_up(rig)
    admin("gateway url off")
    restore(rig, backup)
    admin("gateway url on")
    login = Login(rig, "owner").provider(url)
    async with connected(url, auth=login, prefix="handrail__") as call:
        failed, (text, *_) = await call(f"{TURN_ON}pump")
        assert (failed, "suspended" in text) == (True, True)
        assert rig.state("input_boolean.pump")["state"] == "off"
        admin("gateway agent resume ha:owner")
        await call.ok(f"{TURN_ON}pump")
    assert rig.state("input_boolean.pump")["state"] == "on"
