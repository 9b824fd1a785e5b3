"""Home Assistant's real frontend in Chromium."""

import contextlib
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@contextlib.contextmanager
def signed_in(url, password, user="owner"):
    """A phone's browser at a URL, signed in as a user. It can reach nothing but loopback."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 390, "height": 844}, service_workers="block")
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        expect.set_options(timeout=30_000)
        page.goto(url)
        page.locator("input[name=username]").fill(user)
        page.locator("input[name=password]").fill(password)
        page.keyboard.press("Enter")
        yield page
        browser.close()
