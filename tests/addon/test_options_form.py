"""The add-on's options, typed into Home Assistant's own form."""

from playwright.sync_api import expect

from tests.browser import needs_chromium, signed_in
from tests.packaging.test_store import CONFIG, dotted
from tests.support import needs_newest_core, until

TYPED = {
    "log_level": "warning",
    "twin": True,
    "vpn": {"enabled": True},
    "gateway": {
        "enabled": False,
        "ssl": True,
        "certfile": "a.pem",
        "keyfile": "b.pem",
        "notify": "notify.phone",
    },
    "telegram": {
        "token": "1:abc",
        "users": ["1001", "7002003004"],
        "chat": -1001234567890,
        "api_url": "http://127.0.0.1:9",
    },
}


def fill_in(page):
    """Turn a form that has the gateway on and the guardian 1001 into TYPED, and save it."""
    page.get_by_role("radio", name="warning").click()
    for section in ("WireGuard tunnel", "Approval gateway", "Telegram"):
        page.get_by_role("button", name=section).click()
    for switch in ("Twin", "Enabled Bring", "Enabled Serve", "TLS"):
        page.get_by_role("switch", name=switch).press("Space")
    gateway, telegram = TYPED["gateway"], TYPED["telegram"]
    for label, text in {
        "Certificate": gateway["certfile"],
        "Private key": gateway["keyfile"],
        "Notify action": gateway["notify"],
        "Bot token": telegram["token"],
        "API address": telegram["api_url"],
    }.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("spinbutton", name="Chat").fill(str(telegram["chat"]))
    guardians = page.get_by_role("toolbar", name="Guardians")
    expect(guardians).to_contain_text("1001")
    guardians.get_by_role("button", name="Add").click()
    page.get_by_placeholder("Search").fill(telegram["users"][1])
    page.get_by_text("Add custom item").click()
    expect(guardians).to_contain_text(telegram["users"][1])
    page.get_by_role("button", name="Save").first.click()


@needs_chromium
def test_every_option_can_be_set_and_a_guardian_stored_as_a_number_stays(rig, monkeypatch):
    needs_newest_core(rig, "the labels by which this finds the form's switches")

    def is_section(value):
        return isinstance(value, dict) and value

    assert dotted(TYPED, is_section) == dotted(CONFIG["schema"], is_section)
    stored = {"gateway": {"enabled": True}, "telegram": {"users": [1001]}}
    monkeypatch.setattr(rig.addon, "saved_options", stored)
    started_with = rig.addon.validate(rig.addon.options)
    assert list(map(int, started_with["telegram"]["users"])) == [1001]
    url = f"{rig.url}/config/app/{rig.addon.slug}/config"
    with signed_in(url, rig.core.users["owner"]["password"]) as page:
        fill_in(page)
        until(lambda: page.wait_for_timeout(50) or rig.addon.saved_options != stored, "it is saved")
    assert rig.addon.saved_options == TYPED
