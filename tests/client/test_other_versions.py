"""A command and an add-on that do not understand each other say which one to update."""

import json
import urllib.error
import urllib.request

import pytest

from handrail_engine.errors import UsageError
from tests.support import closed_port_url, instance, web_server

UNKNOWN = UsageError("Unknown operation 'doctor.sweep'", code="unknown_operation").to_wire()


@pytest.mark.parametrize(("status", "body"), [(400, UNKNOWN), (200, {"another": "shape"})])
@pytest.mark.parametrize(
    ("version", "advice"), [("0.1.1", "Update the add-on"), ("0.10.0", "Update the `handrail`")]
)
def test_the_older_one_is_named(cli, tmp_path, status, body, version, advice):
    def answer(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.send_response(status)
        handler.send_header("X-Handrail-Version", version)
        handler.end_headers()
        handler.wfile.write(json.dumps(body).encode())

    with web_server(answer) as port:
        addon = f"http://127.0.0.1:{port}"
        instance(tmp_path, HA_URL=closed_port_url(), HA_TOKEN="token", COMPANION_URL=addon)
        error = cli("doctor", "--json", "--dir", tmp_path, rig=False, check=False).error
    assert f"The add-on is version {version}" in error["hint"]
    assert advice in error["hint"]


def test_the_command_of_0_1_is_told_to_update(rig):
    body = {"name": "history.values", "params": {"target": "sun.sun"}}
    request = urllib.request.Request(
        f"{rig.addon_url}/api/query",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {rig.token}", "X-Handrail-Protocol": "1"},
    )
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.urlopen(request)
    with refused.value as reply:
        assert b"Update the `handrail` command" in reply.read()
