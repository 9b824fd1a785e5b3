"""Work the panel as a person does, and its API as the panel does."""

import json
import os
import secrets
import urllib.request

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import until

PHONE = {"width": 320, "height": 640}
DESKTOP = {"width": 1280, "height": 800}
TALL = {"width": 320, "height": 4000}
BACKGROUNDS = {"light": "rgb(250, 250, 250)", "dark": "rgb(17, 17, 17)"}


def post(url, body, token=None):
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.loads(response.read() or "null")


def change(rig, op, **params):
    body = {"id": secrets.token_hex(4), "edits": [{"op": op, "params": params}]}
    return post(f"{rig.addon_url}/api/apply", body, rig.token)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Panel:
    def __init__(self, rig, page):
        self.rig, self.page, self.errors = rig, page, []
        self.inside = page.frame_locator("iframe")
        self.sheet = self.inside.locator("dialog")
        self.link = self.inside.locator("#link")
        self.main = self.inside.locator("main")
        page.on("pageerror", self._failed)
        page.on("console", self._logged)

    def _failed(self, error):
        if "hassio_ingress" in (error.stack or ""):
            self.errors.append(error.stack)

    def _logged(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def close(self):
        self.page.remove_listener("pageerror", self._failed)
        self.page.remove_listener("console", self._logged)
        self.page.unroute("**/api/hassio_ingress/*/api/*")
        return self.errors

    @property
    def frame(self):
        return self.page.locator("iframe").element_handle().content_frame()

    def open(self, tab=None, size=PHONE):
        self.look(size, "light")
        self.frame.goto(f"{self.rig.ingress_url}/")
        expect(self.link).to_contain_text("as of")
        if tab:
            self.tab(tab)

    def look(self, size, theme):
        self.page.set_viewport_size(size)
        self.page.emulate_media(color_scheme=theme)
        if size["width"] == PHONE["width"]:  # the sidebar takes a moment to slide away
            expect(self.page.locator("iframe")).to_have_js_property("clientWidth", size["width"])
        expect(self.inside.locator("body")).to_have_css("background-color", BACKGROUNDS[theme])

    def tab(self, name):
        self.inside.locator("nav").get_by_role("button", name=name).click()

    def button(self, name, within=None):
        return (within or self.inside).get_by_role("button", name=name, exact=True)

    def card(self, request):
        return self.inside.locator(f"article[data-id='{request}']")

    def poll(self):
        """Have it poll now, as it does on coming back into view."""
        self.frame.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def poll_until(self, text):
        def is_shown():
            self.poll()
            self.page.wait_for_timeout(100)
            return text in self.main.inner_text()

        until(is_shown, f"the panel says {text}")

    def intercept(self, handler):
        self.page.route("**/api/hassio_ingress/*/api/*", handler)

    def confirm(self, label):
        self.button(label, self.sheet).click()
        expect(self.sheet.locator(".notice.good")).to_contain_text("Done")

    def dismiss(self):
        self.button("Close", self.sheet).click()

    def tab_to(self, target):
        """Reach something with the Tab key alone."""
        target.wait_for()
        for _ in range(60):
            if target.evaluate("element => element.matches(':focus-visible')"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The keyboard does not reach {target}")

    def press(self, target):
        expect(target).to_be_enabled()
        self.tab_to(target)
        self.page.keyboard.press("Enter")

    def inspect(self, name, *, every_look=False):
        """At both sizes and in both themes: nothing is too wide, and axe finds nothing serious."""
        frame, axe = self.frame, Axe()
        if not frame.evaluate("'axe' in window"):
            frame.evaluate(axe.axe_script)
        looks = [(DESKTOP, "dark"), (PHONE, "light")]
        if every_look or "HANDRAIL_SCREENSHOTS" in os.environ:
            looks = [(PHONE, "dark"), (DESKTOP, "light"), *looks]
        for size, theme in looks:
            self.look(size, theme)
            if folder := os.environ.get("HANDRAIL_SCREENSHOTS"):
                self.page.screenshot(path=f"{folder}/{name}-{size['width']}-{theme}.png")
            too_wide = frame.evaluate(
                "[...document.querySelectorAll('html, main, .sheet-body, .card, .button')]"
                ".filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText)"
            )
            assert not too_wide, (name, size, too_wide)
            found = frame.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert not serious, (name, size, theme, json.dumps(serious, indent=1)[:3000])
