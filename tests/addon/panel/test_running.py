"""From a first visit to agents, policy, health and history, with no terminal."""

import json
import re
import urllib.error

import pytest
from playwright.sync_api import expect

from tests.addon.gateway.parties import Party
from tests.addon.gateway.test_restore import back_up, restore
from tests.addon.panel.driver import change, post
from tests.addon.panel.phone import Phone
from tests.browser import needs_chromium
from tests.support import instance, needs_newest_core, until

pytestmark = needs_chromium


@pytest.fixture
def new_install(rig, admin, page):
    if not admin("gateway agent ls", check=False).code:
        rig.reinstall_addon()


def starts(rig):
    return (rig.run_dir / "addon.log").read_text().count("The gateway is listening")


def mcp_tools(url, token):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    return [tool["name"] for tool in post(url, request, token)["result"]["tools"]]


def test_a_first_visit_leads_to_an_assistant_at_home_assistants_url(rig, admin, panel, new_install):
    needs_newest_core(rig, "MCP servers of add-ons")
    panel.open()
    expect(panel.main).to_contain_text("Welcome to Handrail")
    panel.inspect("welcome")
    panel.button("Get the address").click()
    expect(panel.sheet.locator(".notice.warn")).to_contain_text("your whole Home Assistant login")
    panel.inspect("sheet")
    panel.confirm("Turn on")
    panel.button("Copy", panel.sheet).click()
    expect(panel.button("Copied", panel.sheet)).to_be_visible()
    url = panel.frame.evaluate("getSelection().toString()").strip()
    assert any("handrail" in name for name in mcp_tools(url, rig.token))
    panel.dismiss()
    expect(panel.main).to_contain_text("ha:anna")

    panel.button("Turn off").click()
    panel.confirm("Turn off")
    assert admin.json("gateway agent ls")["items"] == []


def test_an_agent_is_admitted_followed_and_revoked(rig, admin, panel, new_install, tmp_path):
    panel.open()
    started = starts(rig)
    panel.button("Open the port").click()
    expect(panel.sheet).to_contain_text("not encrypted")
    panel.confirm("Open the port")
    assert rig.addon.settings["network"] == {"8098/tcp": rig.gateway_port}
    until(lambda: starts(rig) == started + 2, "the gateway starts, and then the add-on restarts")
    panel.poll()
    panel.dismiss()
    panel.press(panel.button("Make a token"))
    panel.confirm("Admit")
    line = panel.sheet.locator(".code").inner_text()
    url, token = re.fullmatch(r"claude mcp add .* (http\S+)/mcp .*Bearer (\S+)'", line).groups()
    assert any("handrail" in name for name in mcp_tools(f"{url}/mcp", token))
    panel.inspect("token")
    panel.dismiss()

    agent = Party(instance(tmp_path, GATEWAY_URL=url, GATEWAY_TOKEN=token))
    admin("gateway deny", agent.ask("svc call light.turn_on entity_id=light.porch brightness=80"))
    waiting = agent.ask("script run count")
    panel.tab("Agents")
    panel.inside.locator("summary", has_text="assistant").click()
    panel.inside.locator(
        "summary", has_text="Turn on Porch (light.porch), with brightness 80."
    ).click()
    expect(panel.main).to_contain_text("Denied. By Owner.")
    assert token not in panel.frame.content()
    panel.inspect("agents")
    panel.button("Revoke").click()
    panel.confirm("Revoke")
    assert admin.status(waiting) == "withdrawn"
    with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
        mcp_tools(f"{url}/mcp", token)


def test_an_agent_that_a_restore_has_suspended_is_let_in_again(rig, agent, panel):
    restore(rig, back_up(rig))
    assert agent("ent ls", check=False).error["code"] == "suspended"
    panel.open()
    panel.tab("Agents")
    panel.inside.locator("summary", has_text="Suspended after a restore").first.click()
    panel.inspect("suspended")
    panel.button("Let in again").click()
    panel.confirm("Let in")
    assert agent.json("ent show light.porch")


def test_a_phone_is_chosen_from_a_list(rig, agent, panel):
    Phone(rig, "Anna's tablet", rig.token, port=9)
    panel.page.wait_for_function(
        "document.querySelector('home-assistant').hass.services.notify.mobile_app_anna_s_tablet"
    )
    panel.open("Agents")
    panel.inside.get_by_label("Send requests to").select_option(label="anna s tablet")
    panel.button("Change").click()
    expect(panel.sheet).to_contain_text("push servers")
    panel.confirm("Save")
    assert rig.addon.saved_options["gateway"]["notify"] == "notify.mobile_app_anna_s_tablet"
    change(rig, "gateway_setup.notify", action="")


def test_a_preset_and_the_yaml_set_the_policy(rig, admin, agent, panel):
    panel.open("Policy")
    expect(panel.main).to_contain_text(
        "LocksNeverLocking and unlocking.Front door (lock.front_door)"
    )
    expect(panel.main).to_contain_text("Garage (cover.garage)")
    panel.inspect("policy")
    lamp = "--no-wait svc call light.turn_on entity_id=light.porch --json"
    for preset, word in (
        ("Look only", "denied"),
        ("Everyday things", "done"),
        ("Tidying up", "done"),
    ):
        panel.button(f"Choose: {preset}").click()
        panel.confirm("Save")
        panel.dismiss()
        expect(panel.inside.locator(".row", has_text=preset)).to_contain_text("In force")
        answer = agent(lamp, check=False)
        assert (answer.error["code"] if answer.code else answer.json["status"]) == word
    assert (
        agent("svc call lock.unlock entity_id=lock.front_door", check=False).error["code"]
        == "denied"
    )

    editor = panel.inside.get_by_label("The policy as YAML")
    editor.fill("rules:\n  - deny: {entity: light.porhc}\n")
    panel.button("Preview").click()
    expect(panel.sheet).to_contain_text("did you mean light.porch?")
    expect(panel.button("Save", panel.sheet)).to_be_disabled()
    panel.button("Cancel").click()
    editor.fill("protect: {locks: rules, alarms: ask}\n")
    panel.button("Preview").click()
    expect(panel.sheet.locator(".notice.warn li")).to_contain_text(
        ["Locks: not protected.", "Alarms: no longer refused."]
    )
    panel.button("Cancel").click()
    editor.fill("rules:\n  - deny: {entity: light.porch}\n")
    panel.button("Preview").click()
    expect(panel.sheet.locator(".added")).to_contain_text(["deny: {entity: light.porch}"])
    panel.confirm("Save")
    panel.dismiss()
    assert agent(lamp, check=False).error["code"] == "denied"
    panel.button("Choose: Always ask").click()
    expect(panel.sheet.locator(".notice.warn")).to_contain_text("replaces your own policy")
    expect(panel.sheet.locator(".notice.warn")).to_contain_text(
        "Rule 1 (deny entity light.porch): removed or changed."
    )
    panel.confirm("Save")


def test_a_finding_is_shown_by_its_cause_and_can_be_ignored(admin, agent, panel):
    panel.open("Health")
    finding = panel.inside.locator("article", has_text="binary_sensor.shed_door")
    expect(finding).to_have_count(1)
    expect(panel.inside.locator("dl")).to_contain_text("GatewayOn")
    finding.locator("summary").click()
    panel.inspect("health")
    finding.get_by_label("say why it is all right").fill("The shed is being rebuilt")
    panel.page.keyboard.press("Enter")
    panel.confirm("Ignore")
    panel.dismiss()
    expect(panel.main).to_contain_text("Ignored because: The shed is being rebuilt")
    expect(finding).to_have_count(0)
    assert [row["status"] for row in admin.json("doctor ignored")["items"]] == ["ignored"]
    panel.button("Stop ignoring").click()
    panel.confirm("Stop ignoring")
    assert admin.json("doctor ignored")["items"] == []


def test_history_is_whole_paged_and_searchable(rig, admin, agent, panel):
    for number in range(35):
        change(rig, "groupings.create", kind="label", fields={"name": f"Shelf {number}"})
    admin("gateway approve", agent.ask("script run count"))
    total = len(admin.json("change ls --top 1000")["items"])
    panel.open("History")
    rows = panel.inside.locator("summary")
    expect(rows.first).to_contain_text("Run the script Count (script.count).")
    expect(rows.nth(1)).to_contain_text("Allowed a request of claude: Run the script Count")
    rows.nth(2).click()
    expect(panel.button("Undo")).to_be_visible()
    panel.inspect("history")
    assert int(re.search(r"1–20 of (\d+)", panel.main.inner_text())[1]) >= total > 35

    panel.inside.get_by_label("Search").fill("label SHELF")
    panel.button("Older").click()
    expect(panel.main).to_contain_text("21–35 of 35")
    expect(rows.last).to_contain_text("shelf_0")
    panel.inside.get_by_label("Show").select_option("Actions")
    expect(rows).to_have_count(0)


def test_outside_the_frontend_it_shows_nothing(rig, page):
    page.goto(f"{rig.ingress_url}/")
    expect(page.get_by_role("alert")).to_contain_text("Open this page from Home Assistant")
    assert (
        json.loads(page.request.get(f"{rig.ingress_url}/api/status").text())["class"] == "AuthError"
    )
    page.goto(f"{rig.url}/app/{rig.addon.slug}")


@pytest.mark.parametrize(
    ("name", "words"), [("My helper", "no spaces"), ("Claude", "an agent claude already")]
)
def test_a_bad_agent_name_is_refused_at_its_field(agent, panel, name, words):
    panel.open("Agents")
    field = panel.inside.get_by_label("Its name")
    field.fill(name)
    panel.button("Make a token").click()
    assert words in field.evaluate("field => field.validationMessage")
    expect(panel.sheet).to_have_count(0)
    field.fill("helper")
    panel.button("Make a token").click()
    expect(panel.sheet).to_contain_text("Admit helper")
