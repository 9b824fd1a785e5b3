"""A token that goes to Home Assistant encrypted does not go to the add-on in the clear."""

import os
import ssl
import subprocess
import sys

import pytest
import trustme

from rig.wire import Wire
from tests.addon.gateway.test_serving import listens
from tests.support import closed_port_url, instance, until, web_server

# Loopback, in a spelling that the command takes for another machine's name.
ELSEWHERE = "127.1"
DIRECT = {"no_proxy": "*"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    return folder


@pytest.fixture(scope="module")
def secure(rig, files):
    """The settings for HA behind a TLS proxy."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(files / "cert.pem", files / "key.pem")
    with Wire(rig.url, tls=tls) as wire:
        yield {"HA_URL": wire.url, "HA_TOKEN": rig.token, "HA_CA_FILE": files / "ca.pem"}


def setup_line(secure, folder, companion_url):
    given = ("--url", secure["HA_URL"], "--token", secure["HA_TOKEN"], "--dir", folder)
    return ("setup", *given, "--ca-file", secure["HA_CA_FILE"], "--companion-url", companion_url)


def test_the_token_is_not_sent(cli, secure, tmp_path):
    heard = []

    def answer(handler):
        heard.append(handler.headers.get("Authorization"))
        handler.send_error(404)

    with web_server(answer) as port:
        url = f"http://{ELSEWHERE}:{port}"
        folder = instance(tmp_path / "edited", **secure, COMPANION_URL=url)
        lines = [("auto", "ls", "--dir", folder), setup_line(secure, tmp_path / "new", url)]
        results = [cli(*line, "--json", env=DIRECT, check=False) for line in lines]
    assert heard == []
    assert [result.error["code"] for result in results] == ["plain_http", "plain_http"]
    assert not (tmp_path / "new").exists()


def test_a_vpn_can_be_vouched_for_and_this_machine_need_not_be(cli, rig, secure, tmp_path):
    vouched = setup_line(secure, tmp_path / "vpn", f"http://{ELSEWHERE}:{rig.addon.port}")
    cli(*vouched, "--plain-http", env=DIRECT)
    instance(tmp_path / "local", **secure, COMPANION_URL=rig.addon_url)
    for name in ("vpn", "local"):
        text = cli("config", "file", "scenes.yaml", "--dir", tmp_path / name, env=DIRECT).out
        assert text == (rig.config_dir / "scenes.yaml").read_text()


def test_the_addon_serves_https_and_never_falls_back(cli, rig, secure, files, tmp_path):
    port = int(closed_port_url().rpartition(":")[2])
    command = [sys.executable, "-m", "handrail_addon", "--host=127.0.0.1", f"--port={port}"]
    command += [f"--config-dir={rig.config_dir}", f"--data-dir={tmp_path}"]
    command += [f"--certfile={files / 'cert.pem'}"]
    env = os.environ | {"HA_URL": rig.url, "HA_TOKEN": rig.token}
    keyless = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=60, check=False
    )
    assert (keyless.returncode, "cannot use" in keyless.stderr) == (2, True)

    with subprocess.Popen([*command, f"--keyfile={files / 'key.pem'}"], env=env) as addon:
        try:
            until(lambda: listens(port), "the add-on listens")
            cli(*setup_line(secure, tmp_path / "home", f"https://127.0.0.1:{port}"))
            text = cli("config", "file", "scenes.yaml", "--dir", tmp_path / "home").out
        finally:
            addon.terminate()
    assert text == (rig.config_dir / "scenes.yaml").read_text()
