"""The gateway's port: absent when off, with TLS when asked, and standalone."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
import trustme

from handrail_addon.gateway import store
from handrail_engine import __version__
from rig.telegram import Telegram
from tests.addon.gateway.parties import BOT_TOKEN, GUARDIAN, Party
from tests.support import closed_port_url, instance, until


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def standalone(rig, tmp_path):
    """A second add-on beside the rig's Core, as for HA Container, with these gateway options."""
    started, log = [], tmp_path / "log"

    def start(telegram=None, **gateway):
        port, gateway_port = (int(closed_port_url().rpartition(":")[2]) for _ in range(2))
        (tmp_path / "options.json").write_text(
            json.dumps({"gateway": gateway, "telegram": telegram or {}})
        )
        command = [sys.executable, "-X", "importtime", "-m", "handrail_addon", "--host=127.0.0.1"]
        command += [f"--config-dir={rig.config_dir}", f"--data-dir={tmp_path}"]
        command += [f"--port={port}", f"--gateway-port={gateway_port}"]
        env = os.environ | {"HA_URL": rig.url, "HA_TOKEN": rig.token}
        with log.open("w") as stderr:
            started.append(subprocess.Popen(command, env=env, stderr=stderr))
        until(lambda: listens(port), "the add-on listens")
        url = f"http://127.0.0.1:{port}"
        admin = instance(tmp_path / "admin", HA_URL=rig.url, HA_TOKEN=rig.token, COMPANION_URL=url)
        return Party(admin), gateway_port, log

    start.started = started
    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_when_off_nothing_of_it_is_loaded(standalone):
    admin, port, log = standalone()
    assert admin("gateway pending", check=False).error["code"] == "gateway_off"
    assert not listens(port)
    assert "handrail_addon.routes" in log.read_text()
    assert "handrail_addon.gateway" not in log.read_text()


def test_the_mcp_sdk_is_not_loaded_until_it_is_used(standalone):
    admin, port, log = standalone(enabled=True)
    until(lambda: listens(port), "the gateway listens")
    assert admin.json("gateway agent add bot")["mcp_url"] == f"http://127.0.0.1:{port}/mcp"
    assert admin("gateway url on", check=False).error["code"] == "no_supervisor"
    assert not admin.json("gateway url show")["available"]
    assert not re.search(r"\| +(mcp|pydantic|handrail_commands)\b", log.read_text())


def test_a_missing_certificate_never_means_plain_http(standalone):
    admin, port, _ = standalone(enabled=True, ssl=True, certfile="none.pem")
    assert "none.pem" in admin("gateway pending", check=False).error["message"]
    assert not listens(port)


def test_standalone_with_tls(standalone, tmp_path):
    authority, pem, folder = trustme.CA(), tmp_path / "both.pem", tmp_path / "agent"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    admin, port, _ = standalone(enabled=True, ssl=True, certfile=str(pem), keyfile=str(pem))
    until(lambda: listens(port), "the gateway listens")
    admin("gateway agent add bot --out", folder)
    agent = Party(folder)
    assert agent("ent show light.hall", check=False).error["code"] == "bad_tls"
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with (folder / ".env").open("a") as env:
        env.write("HA_CA_FILE=ca.pem\n")
    assert agent.json("companion status")["user"] == "bot"


def test_a_group_that_becomes_a_supergroup_is_followed(standalone, telegram, tmp_path):
    group, supergroup = -5, -1005
    bot = Telegram(BOT_TOKEN, {group, supergroup})
    serving = bot.serving()
    telegram.run(serving.__aenter__())
    options = {"token": BOT_TOKEN, "users": [GUARDIAN], "chat": group, "api_url": bot.url}
    admin, port, _ = standalone(options, enabled=True)
    until(lambda: listens(port), "the gateway listens")
    admin("gateway agent add bot --out", tmp_path / "agent")
    agent = Party(tmp_path / "agent")

    def shown(request, chat):
        here = (m for m in bot.messages if m["chat"]["id"] == chat)
        return next((m for m in here if request in m["text"]), None)

    earlier = agent.ask("svc call script.count")
    until(lambda: shown(earlier, group), "the group is asked")
    bot.moved[group] = supergroup
    later = agent.ask("svc call input_boolean.turn_on entity_id=input_boolean.marked")
    until(lambda: shown(earlier, supergroup) and shown(later, supergroup), "both are asked there")

    standalone.started[0].terminate()
    standalone.started[0].wait()
    standalone(options, enabled=True)
    telegram.run(bot.tap(shown(earlier, supergroup), "Deny", GUARDIAN))
    until(lambda: not shown(earlier, supergroup)["buttons"], "it is kept up after a restart")
    assert bot.user_agents == {f"handrail/{__version__}"}
    telegram.run(serving.__aexit__(None, None, None))


def test_the_audit_log_is_bounded_and_a_flood_pushes_out_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "KEPT_ROWS", 5)
    monkeypatch.setattr(store, "KEPT_WHOLE", 2)
    log = store.Store(tmp_path / "gateway.db")
    log.add(id="asked", agent="a", verdict="ask", ended=1, view={})
    for number in range(20):
        log.add(id=str(number), agent="a", verdict="deny", ended=1, view={"diff": "x" * 50_000})
    rows = log.requests("1 ORDER BY number", columns="id, length(view) > 50000 AS whole")
    assert [(row["id"], row["whole"]) for row in rows] == [
        *(("asked", 0), ("15", 0), ("16", 0), ("17", 0), ("18", 1), ("19", 1))
    ]
