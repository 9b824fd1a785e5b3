"""A home whose gateway starts off, and its panel in Chromium inside the real frontend."""

from pathlib import Path

import pytest

from rig import Rig
from tests.addon.gateway.parties import Party
from tests.addon.panel.driver import Panel, change
from tests.browser import signed_in


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    home, options = Path(__file__).with_name("home"), {"gateway": {"enabled": False}}
    with Rig(tmp_path_factory.mktemp("rig"), home, addon_options=options) as running:
        yield running


@pytest.fixture(scope="session")
def admin(rig):
    return Party(rig.dir)


@pytest.fixture
def agent(rig, admin):
    """An agent behind a gateway that is on. Afterwards nothing is left waiting."""
    folder = rig.run_dir / "claude"
    if admin("gateway agent ls", check=False).code:
        change(rig, "gateway_setup.enable")
    if "claude" not in admin("gateway agent ls").out:
        (folder / ".env").unlink(missing_ok=True)
        admin(f"gateway agent add claude --url http://127.0.0.1:{rig.gateway_port} --out", folder)
    agent = Party(folder)
    yield agent
    for request in admin.json("gateway pending")["items"]:
        agent("gateway withdraw", request["id"])


@pytest.fixture(scope="module")
def page(rig):
    """Signed in as an administrator who is not the owner, and so can be demoted."""
    user = rig.core.users["guest"]
    rig.ws("config/auth/update", user_id=user["id"], name="Anna", group_ids=["system-admin"])
    with signed_in(f"{rig.url}/app/{rig.addon.slug}", user["password"], "guest") as page:
        page.frame_locator("iframe").locator("#link-age", has_text="as of").wait_for()
        yield page
    rig.ws("config/auth/update", user_id=user["id"], group_ids=["system-users"])


@pytest.fixture
def panel(rig, page):
    """Not loaded yet: call `open`. A script error or a breach of its CSP fails the test."""
    panel = Panel(rig, page)
    yield panel
    assert panel.close() == []
