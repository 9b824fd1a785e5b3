"""The official MCP client against the add-on: with an agent's token, and through Core's login."""

import contextlib
import json
import re
import shlex
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata

from handrail.frontends.session import Session
from handrail_commands.framework.options import Options
from handrail_commands.mcp_tool.calls import Calls
from handrail_commands.mcp_tool.jobs import Jobs
from handrail_commands.output.narrow import tokens
from rig.errors import HAError
from tests.addon.gateway.parties import runs
from tests.support import needs_newest_core, until

UNLOCK = "svc call lock.unlock entity_id=lock.front_door"
ASSISTANT = "http://127.0.0.1:9"
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


class Assistant:
    def __init__(self, client, prefix):
        self.client, self.prefix = client, prefix

    async def __call__(self, command, tool="handrail", **more):
        """Whether the call failed, and its blocks."""
        result = await self.client.call_tool(self.prefix + tool, {"command": command, **more})
        blocks = [block.text for block in result.content]
        if self.prefix:  # Core wraps the whole result in one block of JSON
            blocks = [block["text"] for block in json.loads(blocks[0])["content"]]
        return result.is_error, blocks

    async def ok(self, command, **more):
        failed, blocks = await self(command, **more)
        assert not failed, blocks
        return blocks[0]


@contextlib.asynccontextmanager
async def connected(url, token=None, auth=None, prefix="", **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(headers=headers, auth=auth, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield Assistant(client, prefix)


def post(url, token, message=LIST):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return httpx2.post(url, json=message, headers=headers, trust_env=False, timeout=60)


def suggested(text):
    return re.search(r"handrail (.*)\n?\Z", text)[1]


class Login:
    """The browser's part of HA's login, and the store of an assistant that HA knows by its URL."""

    def __init__(self, rig, user):
        self.rig, self.user, self.tokens = rig, user, None
        self.metadata = {
            "redirect_uris": [f"{ASSISTANT}/back"],
            "token_endpoint_auth_method": "none",
        }

    def provider(self, url):
        return OAuthClientProvider(
            url, OAuthClientMetadata(**self.metadata), self, self.open_page, self.come_back
        )

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return OAuthClientInformationFull(client_id=f"{ASSISTANT}/", **self.metadata)

    async def set_client_info(self, info):
        self.info = info

    async def open_page(self, url):
        self.asked = {key: value for key, (value,) in parse_qs(urlsplit(url).query).items()}

    async def come_back(self):
        passed = ("client_id", "redirect_uri", "code_challenge", "code_challenge_method")
        start = {key: self.asked[key] for key in passed} | {"handler": ["homeassistant", None]}
        login = {"username": self.user, "password": self.rig.core.users[self.user]["password"]}
        async with httpx2.AsyncClient(base_url=self.rig.url, trust_env=False) as http:
            flow = (await http.post("/auth/login_flow", json=start)).json()["flow_id"]
            form = login | {"client_id": start["client_id"]}
            code = (await http.post(f"/auth/login_flow/{flow}", json=form)).json()["result"]
        return AuthorizationCodeResult(code=code, state=self.asked["state"], iss=self.rig.url)


@pytest.fixture(scope="module")
def setup(rig, admin):
    yield admin.json(f"gateway agent add remote --url http://127.0.0.1:{rig.gateway_port}")
    admin("gateway agent revoke remote")


@pytest.fixture(scope="module")
def ha_url(rig, admin):
    needs_newest_core(rig, "MCP servers of add-ons")
    rig.ws("config/core/update", external_url=rig.url)
    done = admin("gateway url on").out
    assert "whole Home Assistant login" in done
    yield re.search(r"http://\S+", done)[0]
    admin("gateway url off")
    rig.ws("config/core/update", external_url=None)


def server_options(rig, **values):
    (entry,) = rig.ws("config_entries/get", domain="mcp_server")
    path = "/api/config/config_entries/options/flow"
    form = rig.rest("POST", path, {"handler": entry["entry_id"]})
    rig.rest("POST", f"{path}/{form['flow_id']}", values)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_pasted_line_connects_and_reads_are_masked(rig, setup, mode):
    words = shlex.split(setup["clients"][0]["text"])
    url, token = words[-3], words[-1].removeprefix("Authorization: Bearer ")
    secrets = re.findall(r": *\"?([^\s\"]{6,})", (rig.config_dir / "secrets.yaml").read_text())
    async with connected(url, token, mode=mode) as call:
        listed = await call.client.list_tools()
        hints = {tool.name: tool.annotations.read_only_hint for tool in listed.tools}
        assert hints == {"handrail": False, "handrail_read": True}
        assert tokens(listed.model_dump_json(by_alias=True, exclude_none=True)) < 300
        assert "locked" in await call.ok("ent show lock.front_door", tool="handrail_read")
        _, blocks = await call("zone ls\nwatch --for 0.01s\nconfig file automations.yaml")
        assert "zone.home" in blocks[0]
        assert "<redacted>" in blocks[2]
        assert not [secret for secret in secrets if secret in "".join(blocks)]
        for line in ("gateway agent ls", "secret ls", "api ws get_config", "ent ls --dir /"):
            assert (await call(line))[0], line


async def test_a_change_waits_for_a_person_and_the_lock_stays_locked(rig, admin, setup, policy):
    before = runs(rig)
    async with connected(setup["mcp_url"], setup["token"]) as call:
        for line in (UNLOCK, "script run nested"):
            failed, (text, *_) = await call(line)
            assert (failed, "The policy denies" in text) == (True, True)
        assert "To apply" not in await call.ok(f"{UNLOCK} --dry-run")
        failed, (text, *_) = await call("script run count", tool="handrail_read")
        assert (failed, "only reads" in text) == (True, True)

        preview = await call.ok("script set count description Counts")
        waiting = await call.ok(f"{suggested(preview)} --no-wait")
        assert "Still open" in waiting
        (request,) = admin.json("gateway pending")["items"]
        assert request["agent"] == "remote"
        admin("gateway approve", request["id"])
        done = await call.ok(suggested(waiting))
        assert done.startswith("Done:")
        assert "description: Counts" in (rig.config_dir / "scripts.yaml").read_text()

        policy("rules: [allow: {kind: [config, call]}]")
        assert (await call.ok(suggested(await call.ok(suggested(done))))).startswith("Done:")
    assert "Counts" not in (rig.config_dir / "scripts.yaml").read_text()
    assert (runs(rig), rig.state("lock.front_door")["state"]) == (before, "locked")


async def test_confirm_goes_straight_to_a_person_and_never_past_everybody(
    rig, admin, setup, policy
):
    scripts = rig.config_dir / "scripts.yaml"
    before = scripts.read_text()
    async with connected(setup["mcp_url"], setup["token"]) as call:
        doubtful = "{action: light.turn_on, target: {entity_id: light.nope}}"
        text = await call.ok(f"script set count sequence.+ '{doubtful}' --confirm")
        assert ("warning:" in text, "not been sent" in text) == (True, True)
        unlock = "{action: lock.unlock, target: {entity_id: lock.front_door}}"
        failed, (text, *_) = await call(f"script set count sequence.+ '{unlock}' --confirm")
        assert (failed, "This is final" in text) == (True, True)
        assert admin.json("gateway pending")["items"] == []

        waiting = await call.ok("script set count description Direct --confirm --no-wait")
        (request,) = admin.json("gateway pending")["items"]
        assert scripts.read_text() == before
        admin("gateway approve", request["id"])
        done = await call.ok(suggested(waiting))
        assert "description: Direct" in scripts.read_text()

        policy("rules: [allow: {kind: [config, call]}]")
        _, (preview, later, *_) = await call(f"{suggested(done)}\nscript run count")
        assert ("No person will see it" in preview, "Not run" in later) == (True, True)
        assert "description: Direct" in scripts.read_text()
        await call.ok(suggested(preview))
    assert scripts.read_text() == before


def test_a_wrong_token_and_a_revoked_agent_get_nothing(rig, admin, setup):
    gone = admin.json("gateway agent add gone")["token"]
    assert post(setup["mcp_url"], gone).status_code == 200
    admin("gateway agent revoke gone")
    for url in (setup["mcp_url"], f"{rig.addon_url}/mcp"):
        for token in (gone, "hrg_wrong", rig.token):
            assert post(url, token).status_code == 403
    assert post(f"{rig.addon_url}/mcp", setup["token"]).status_code == 403


async def test_through_has_own_login(rig, admin, ha_url, policy):
    before = runs(rig)
    assert admin.json("gateway url show")["url"] == ha_url
    login = Login(rig, "owner").provider(ha_url)
    async with connected(ha_url, auth=login, prefix="handrail__") as call:
        names = [tool.name for tool in (await call.client.list_tools()).tools]
        assert names == ["handrail__handrail", "handrail__handrail_read"]
        failed, (state, manual) = await call("ent show lock.front_door")
        assert (failed, "locked" in state, manual.startswith("# Handrail")) == (False, True, True)
        assert (await call(UNLOCK))[0]
        waiting = await call.ok("--no-wait script run count")
        (request,) = admin.json("gateway pending")["items"]
        assert runs(rig) == before
        admin("gateway approve", request["id"])
        done = await call.ok(suggested(waiting))
        assert done.startswith("Done:")
        assert f"counter.runs: {before} -> {before + 1}" in done
    audit = admin.json("gateway audit --agent ha:owner")["items"]
    assert [row["status"] for row in audit] == ["done", "denied"]
    assert (runs(rig), rig.state("lock.front_door")["state"]) == (before + 1, "locked")
    assert "gateway url off" in admin("gateway agent revoke ha:owner", check=False).error["hint"]
    assert admin("gateway policy set -f -", stdin="rules: [deny: {agent: 'ha:owner'}]").code == 0


async def test_only_our_tools_are_published_and_only_to_admins(rig, ha_url):
    everything = f"{rig.url}/api/mcp"
    assert post(everything, rig.token).json() == post(ha_url, rig.token).json()
    assert [post(url, rig.guest_token).status_code for url in (ha_url, everything)] == [403, 403]
    chosen = {"all_llm_apis": False, "llm_hass_api": [ha_url.rpartition("/")[2]]}
    server_options(rig, **chosen, require_admin=False)
    async with connected(everything, rig.guest_token, prefix="handrail__") as call:
        for line in ("ent show lock.front_door", UNLOCK):
            failed, (text,) = await call(line)
            assert (failed, "Only an administrator" in text) == (True, True)
    server_options(rig, **chosen, require_admin=True)
    assert rig.state("lock.front_door")["state"] == "locked"


def test_turning_it_on_again_mends_a_deleted_entry(rig, admin, ha_url):
    (entry,) = rig.ws("config_entries/get", domain="mcp")
    rig.rest("DELETE", f"/api/config/config_entries/entry/{entry['entry_id']}")
    until(lambda: rig.ws("config_entries/flow/progress"), "Core offers it again")
    assert "is gone" in admin.json("gateway url show")["problems"][0]
    admin("gateway url on")
    assert "handrail__handrail" in post(ha_url, rig.token).text


def test_it_outlasts_a_restart_and_turning_it_off_leaves_nothing(rig, admin, ha_url):
    def ask(command):
        params = {"name": "handrail__handrail", "arguments": {"command": command}}
        return post(ha_url, rig.token, LIST | {"method": "tools/call", "params": params})

    ask("--no-wait script run count")
    (request,) = admin.json("gateway pending")["items"]
    rig.stop_addon()
    rig.start_addon()
    until(lambda: "locked" in ask("ent show lock.front_door").text, "Core has the new token")
    assert admin.status(request["id"]) == "pending"
    admin("gateway url off")
    assert admin.status(request["id"]) == "withdrawn"
    assert ask("ent show lock.front_door").status_code == 404
    assert not [e for e in rig.ws("config_entries/get") if e["domain"].startswith("mcp")]
    assert rig.ws("config_entries/flow/progress") == []
    assert not admin.json("gateway url show")["on"]
    with pytest.raises(HAError):
        rig.rest("POST", "/api/mcp", LIST)


def test_turning_it_on_starts_a_gateway_that_is_off_and_keeps_the_owners_server(rig, admin):
    needs_newest_core(rig, "MCP servers of add-ons")
    flows = "/api/config/config_entries/flow"
    form = rig.rest("POST", flows, {"handler": "mcp_server"})
    own = rig.rest("POST", f"{flows}/{form['flow_id']}", {})["result"]
    options = rig.addon.options
    rig.stop_addon()
    rig.addon.saved_options = options | {"gateway": options["gateway"] | {"enabled": False}}
    rig.start_addon()
    assert admin("gateway pending", check=False).error["code"] == "gateway_off"
    (standing,) = admin.json("gateway url on")["results"]
    assert "handrail__handrail" in post(rig.url + standing["path"], rig.token).text
    assert rig.addon.options == rig.addon.validate(options)
    admin("gateway url off")
    (kept,) = rig.ws("config_entries/get", domain="mcp_server")
    assert (kept["entry_id"], kept["title"]) == (own["entry_id"], "All LLM APIs")
    rig.rest("DELETE", f"/api/config/config_entries/entry/{own['entry_id']}")


async def test_a_request_stays_open_when_the_host_must_answer(rig, admin, agent, policy):
    before = runs(rig)
    calls = Calls(Session(Options(dir=str(agent.folder))), allow_writes=True, manual=False)
    jobs = Jobs(calls, seconds=3)

    async def answer(line):
        finished = await jobs.call(line, None, read_only=False)
        while finished.blocks[0].startswith("Still open: it runs on"):
            finished = await jobs.call(finished.blocks[0].split("Next: ")[1], None, read_only=False)
        return finished

    waiting, not_run = (await answer("script run count\nscript run count")).blocks
    assert "Not run" in not_run
    (request,) = admin.json("gateway pending")["items"]
    again = await answer(suggested(waiting))
    assert (again.failed, again.blocks[0].startswith("Still open")) == (False, True)
    admin("gateway approve", request["id"])
    assert (await answer(f"wait {request['id']}")).blocks[0].startswith("Done:")
    assert runs(rig) == before + 1


def test_an_action_that_only_reads_needs_no_approval_but_obeys_rules(rig, admin, agent, policy):
    line = "svc call recorder.get_statistics start_time=2026-01-01T00:00:00 statistic_ids=a:b"
    line += """ period=day types='["sum"]'"""
    assert agent.json(line)["results"][0]["response"] == {"statistics": {}}
    assert admin.json("gateway policy test", line)["decision"] == "allow"
    policy("rules: [deny: {action: recorder.*}]")
    assert agent(line, check=False).error["code"] == "denied"
    policy("rules: [ask: {domain: recorder}]")
    request = agent.ask(line)
    admin("gateway approve", request)
    assert '{"statistics":{}}' in agent("gateway wait", request).out
