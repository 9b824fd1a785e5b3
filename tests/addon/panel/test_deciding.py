"""A tap decides only what was read, and the page says only what it knows."""

import random
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.addon.gateway.parties import runs
from tests.addon.panel.driver import DESKTOP, PHONE, TALL, middle
from tests.browser import needs_chromium
from tests.support import files_of

pytestmark = needs_chromium
HURRY = "{ const {timeout} = AbortSignal; AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms / 8) } 0"
COUNT = "script run count"
NAVIGATE = "to => { history.pushState(null, '', to); dispatchEvent(new Event('location-changed')) }"
LEFT_OF = """(element, word) => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (texts.nextNode() && !texts.currentNode.data.includes(word));
    const range = new Range();
    const start = texts.currentNode.data.indexOf(word);
    range.setStart(texts.currentNode, start);
    range.setEnd(texts.currentNode, start + word.length);
    return range.getBoundingClientRect().x;
}"""
PLACES = (
    "[...document.querySelectorAll('article button')].map((each) => each.getBoundingClientRect().y)"
)


def test_an_ended_card_stays_in_place_with_focus_and_scroll(rig, panel, agent, admin):
    before = runs(rig)
    first, second, third = (agent.ask(COUNT) for _ in range(3))
    panel.open()
    allow = panel.button("Allow", panel.card(second))
    allow.scroll_into_view_if_needed()
    allow.focus()
    point, places = middle(allow), panel.frame.evaluate(PLACES)
    assert panel.main.evaluate("main => main.scrollTop") > 0

    for request in (first, second):
        agent("gateway withdraw", request)
    late = agent.ask(COUNT)
    panel.poll()
    expect(panel.card(second)).to_contain_text("Withdrawn. claude no longer asks")
    expect(panel.card(late).get_by_role("button")).to_have_text(["Read and decide"])
    expect(allow).to_be_focused()
    assert panel.frame.evaluate(PLACES)[:-1] == places
    panel.page.mouse.click(*point)

    # No guard swallows the first tap, and the second finds nothing to decide.
    panel.button("Allow", panel.card(third)).dblclick()
    expect(panel.card(third)).to_contain_text("Done. Allowed by Anna.")
    assert (admin.status(late), runs(rig)) == ("pending", before + 1)
    panel.tab("Requests")
    expect(panel.inside.locator("article")).to_have_count(1)


def test_each_tap_decides_only_the_card_that_had_been_there(rig, panel, agent, admin):
    chance, before = random.Random(22), runs(rig)
    waiting = [agent.ask(COUNT) for _ in range(3)]
    everyone, expected = list(waiting), {}
    panel.open(size=TALL)
    origin = panel.page.locator("iframe").bounding_box()
    survey = """[...document.querySelectorAll("article[data-status=pending] button")].map((each) => {
        const {x, y, width, height} = each.getBoundingClientRect();
        return [each.closest("article").dataset.id, each.textContent, x + width / 2, y + height / 2];
    })"""
    below = "document.querySelector('main section').getBoundingClientRect().bottom - 24"
    card_top = panel.card(waiting[0]).bounding_box()["y"]
    allow_x, allow_y = middle(panel.button("Allow", panel.card(waiting[0])))
    for _ in range(20):
        floor = panel.frame.evaluate(below)
        if floor > TALL["height"] - 1200:
            panel.tab("Requests")
            floor = panel.frame.evaluate(below)
        # The finger sets out, for a button or for the empty place where the next Allow could be.
        aims = panel.frame.evaluate(survey)
        if not aims or chance.random() < 0.3:
            aims = [[None, "", allow_x, floor + allow_y - card_top]]
        aimed, label, x, y = chance.choice(aims)
        for _ in range(chance.randint(1, 2)):
            if len(waiting) > chance.randint(1, 4):
                leaving = waiting.pop(chance.randrange(len(waiting)))
                agent("gateway withdraw", leaving)
            else:
                waiting.append(agent.ask(COUNT))
                everyone.append(waiting[-1])
        panel.poll()
        # The page learns of that before the tap, during it, or after it.
        panel.page.wait_for_timeout(chance.choice([0, 20, 150]))
        panel.page.mouse.click(origin["x"] + x, origin["y"] + y, click_count=chance.randint(1, 3))
        assert y < TALL["height"] - 100, "the tap is on the list"
        if label in ("Allow", "Deny") and aimed in waiting:
            expected[aimed] = "done" if label == "Allow" else "denied"
            waiting.remove(aimed)
            expect(panel.card(aimed)).to_have_attribute("data-status", expected[aimed])
        rows = [row for row in admin.json("gateway audit")["items"] if row["id"] in everyone]
        assert {row["id"]: row["status"] for row in rows if row["approver"]} == expected
        expect(panel.inside.locator("article[data-status=pending]")).to_have_count(len(waiting))
    assert set(expected.values()) == {"done", "denied"}
    assert runs(rig) == before + list(expected.values()).count("done")


def test_undo_shows_its_preview_wherever_the_taps_land(rig, panel, agent, admin):
    files = files_of(rig.config_dir)
    admin("script set count description Twice --confirm")
    panel.open("History")
    row = panel.inside.locator("details").first
    row.locator("summary").click()
    undo, confirm = panel.button("Undo", row), panel.button("Confirm undo", panel.sheet)
    panel.page.mouse.move(10, 60)
    panel.press(undo)
    expect(confirm).to_be_enabled()
    place = middle(confirm)
    request = agent.ask(COUNT)
    panel.poll()
    expect(panel.inside.locator("#waiting")).to_have_text("1")
    assert middle(confirm) == place
    panel.button("Cancel", panel.sheet).click()

    # The worst case: Undo lies just where the confirmation would appear.
    undo.evaluate(
        "undo => undo.style.cssText = 'position: fixed; z-index: 1; right: 24px; bottom: 12px'"
    )
    point = middle(undo)
    assert abs(point[1] - place[1]) < 5
    panel.page.mouse.dblclick(*point)
    expect(confirm).to_be_enabled()
    panel.page.mouse.dblclick(*point)
    expect(panel.sheet.locator(".removed")).to_contain_text("Twice")
    assert files_of(rig.config_dir) != files
    panel.confirm("Confirm undo")
    assert (files_of(rig.config_dir), admin.status(request)) == (files, "pending")


def test_a_lost_reply_is_asked_for_and_a_lost_tap_can_be_repeated(rig, panel, agent, admin):
    before, request = runs(rig), agent.ask(COUNT)
    admin("script set anything description Lost --confirm")
    panel.open()
    arrives = False

    def lose(route):
        if not route.request.url.endswith("/apply"):
            return route.fallback()
        if arrives:
            route.fetch()
        return route.abort()

    panel.intercept(lose)
    card = panel.card(request)
    panel.button("Allow", card).click()
    expect(card).to_contain_text("Still waiting. That did not reach Handrail")
    arrives = True
    panel.button("Allow", card).click()
    expect(card).to_contain_text("Done. Allowed by Anna.")
    assert runs(rig) == before + 1

    panel.tab("History")
    panel.inside.locator("summary", has_text="script anything").first.click()
    panel.button("Undo").click()
    panel.confirm("Confirm undo")
    assert "description" not in rig.ws("script/config", entity_id="script.anything")["config"]


def test_a_failed_or_hung_poll_keeps_what_is_known_and_says_its_age(rig, panel, agent):
    request = agent.ask(COUNT)
    panel.open()
    places, hung, fault = panel.frame.evaluate(PLACES), [], "fail"

    def spoil(route):
        if fault == "fail" and route.request.url.endswith("/query"):
            route.fulfill(status=502, body="502: Bad Gateway")
        elif fault == "hang" and not hung:
            hung.append(route)
        else:
            route.fallback()

    panel.intercept(spoil)
    panel.poll()
    expect(panel.link).to_contain_text(re.compile(r"Handrail does not answer. Requests as of \d"))
    assert panel.frame.evaluate(PLACES) == places
    expect(panel.card(request)).to_contain_text("Waits until")
    panel.tab("Policy")
    expect(panel.main).to_contain_text("Handrail does not answer.")

    # The next call never ends. Polling goes on, and the errors leave with their cause.
    panel.frame.evaluate(HURRY)
    fault = "hang"
    panel.poll()
    while not hung:
        panel.page.wait_for_timeout(20)
    panel.poll()
    expect(panel.link).to_contain_text("Connected.")
    expect(panel.main).to_contain_text("Protected in this home")
    hung[0].abort()


def test_an_expired_ingress_session_is_renewed_at_once(rig, panel, agent):
    request = agent.ask(COUNT)
    panel.open()
    states = panel.link.evaluate_handle(
        "link => { const seen = []; new MutationObserver(() => seen.push(link.className))"
        ".observe(link, {attributes: true}); return seen }"
    )
    rig.expire_sessions()
    panel.button("Deny", panel.card(request)).click()
    expect(panel.card(request)).to_contain_text("Denied. By Anna.")
    assert "bad" not in states.json_value()


def test_edits_of_two_entries_both_run_and_a_third_goes_out_of_date(rig, panel, agent, admin):
    files = files_of(rig.config_dir)
    one, other, rival = (
        agent.ask(f"script set {edit} --confirm")
        for edit in ("count description One", "anything description Other", "count alias Rival")
    )
    panel.open(size=TALL)
    for request in (one, other):
        panel.button("Allow", panel.card(request)).click()
    for request in (one, other):
        expect(panel.card(request)).to_contain_text("Done.")
    for script, text in (("count", "One"), ("anything", "Other")):
        assert (
            rig.ws("script/config", entity_id=f"script.{script}")["config"]["description"] == text
        )

    panel.poll_until("Out of date")
    expect(panel.card(rival)).to_contain_text("Out of date. What it would change")
    expect(panel.button("Allow", panel.card(rival))).to_be_disabled()
    panel.button("Deny", panel.card(rival)).click()
    expect(panel.card(rival)).to_contain_text("Denied.")
    assert "ask again" in agent("gateway wait", rival, check=False).error["hint"]
    admin("undo --confirm")
    admin("undo --confirm")
    assert files_of(rig.config_dir) == files


def test_a_card_is_in_an_owners_words(rig, panel, agent, admin):
    long = "Turns the porch light on in the evening, <img src=x onerror=alert(1)> and is long"
    garage = agent.ask("svc call cover.open_cover entity_id=cover.garage")
    edit = agent.ask("auto set porch_light_at_dusk description", long, "--confirm")
    anything = agent.ask("script run anything")
    named = agent.ask("svc call input_boolean.turn_on entity_id=input_boolean.marked")
    panel.open()
    expect(panel.inside.locator("article h3")).to_have_text(
        [
            "Open Garage (cover.garage).",
            "Change the description of the automation “Porch light at dusk”.",
            "Run the script Anything (script.anything).",
            "Turn on <b>Bold</b> <img src=x onerror=alert(1)> (input_boolean.marked).",
        ]
    )
    expect(panel.inside.locator("main img, main b")).to_have_count(0)
    expect(panel.card(anything).locator(".notice.warn li")).to_have_text(
        [
            "Anything (script.anything) chooses what to do only when it runs. That could be anything at all.",
            "This cannot be undone.",
        ]
    )
    expect(panel.card(garage).locator(".notice.warn")).to_contain_text(
        "one of your protected doors"
    )
    expect(panel.card(edit)).to_contain_text("turn on Porch (light.porch), when it runs later.")
    expires = datetime.fromisoformat(admin.json("gateway show", named)["expires"])
    at_home = expires.astimezone(ZoneInfo("Pacific/Auckland"))
    expect(panel.card(named)).to_contain_text(f"Waits until {at_home.hour % 12 or 12}:{at_home:%M}")

    # A wrapped line goes on to the right of where its key begins.
    key, wrapped = (
        panel.card(edit)
        .locator(".added")
        .evaluate(
            """(line) => {
            const range = new Range();
            range.setStart(line.firstChild, line.textContent.indexOf("description"));
            range.setEnd(line.firstChild, line.textContent.length);
            const rows = [...range.getClientRects()];
            return [rows[0], rows.at(-1)].map(({x, y}) => ({x, y}));
        }"""
        )
    )
    assert (wrapped["y"] > key["y"], wrapped["x"] > key["x"]) == (True, True)
    panel.inspect("requests", every_look=True)


def test_a_script_that_runs_on_is_not_called_done(rig, panel, admin, agent):
    request = agent.ask("script run slow")
    panel.open()
    panel.button("Allow", panel.card(request)).click()
    started = "Started, but not followed to its end"
    expect(panel.card(request).get_by_role("status")).to_have_text(f"{started}. Allowed by Anna.")
    assert rig.state("script.slow")["state"] == "on"
    panel.tab("History")
    expect(panel.inside.locator("summary").first).to_contain_text(started)
    rig.rest("POST", "/api/services/script/turn_off", {"entity_id": "script.slow"})

    admin("script run slow")
    assert admin.json("change ls")["items"][0]["ending"] == "runs_on"
    panel.open()
    panel.tab("History")
    expect(panel.inside.locator("summary").first).to_contain_text(re.compile(f"Owner.*{started}"))
    rig.rest("POST", "/api/services/script/turn_off", {"entity_id": "script.slow"})


def test_a_batch_hides_neither_its_last_edit_nor_a_deletion(panel, agent, tmp_path):
    edits = tmp_path / "edits.yaml"
    lines = [f"area create {name}" for name in ("Den", "Loft", "Yard")] + ["script delete slow"]
    edits.write_text("".join(f"- {line}\n" for line in lines))
    request = agent.ask("change apply --confirm -f", edits)
    panel.open()
    card = panel.card(request)
    expect(card.locator("h3")).to_contain_text("and 1 more")
    expect(card.locator(".notice.warn")).to_contain_text("It deletes the script “Slow”.")
    expect(card.locator("h4 + ul").nth(1)).to_contain_text(re.compile("Delete .*slow"))


def test_deciding_and_undoing_by_keyboard_alone(rig, panel, agent):
    files = files_of(rig.config_dir)
    panel.open(size=DESKTOP)
    request = agent.ask("script set count description Keys --confirm")
    panel.poll()
    panel.press(panel.button("Read and decide"))
    allow = panel.button("Allow", panel.card(request))
    panel.press(allow)
    expect(panel.card(request)).to_contain_text("Done.")
    expect(allow).to_be_focused()

    panel.press(panel.button("History"))
    panel.press(panel.inside.locator("summary").first)
    panel.press(panel.button("Undo"))
    expect(panel.button("Confirm undo")).to_be_enabled()
    panel.page.keyboard.press("Enter")
    panel.page.keyboard.press("Escape")
    expect(panel.button("Undo")).to_be_focused()
    assert files_of(rig.config_dir) != files
    panel.page.keyboard.press("Enter")
    panel.press(panel.button("Confirm undo"))
    expect(panel.sheet).to_contain_text("Done: Undo")
    assert files_of(rig.config_dir) == files


def test_a_notifications_link_opens_its_card(rig, panel, agent):
    *_, last = (agent.ask(COUNT) for _ in range(3))
    panel.page.set_viewport_size(PHONE)
    panel.page.goto(f"{rig.url}/app/{rig.addon.slug}/request/{last}")
    expect(panel.card(last)).to_be_focused()
    expect(panel.card(last).locator("h3")).to_be_in_viewport()
    # Another card's Allow would stand right above this title, where the notification was tapped.
    expect(panel.button("Allow")).to_have_count(1)

    panel.page.evaluate(NAVIGATE, f"/app/{rig.addon.slug}/request/deadbeef")
    expect(panel.main).to_contain_text("no longer on record")
    expect(panel.button("Allow")).to_have_count(0)
    panel.page.evaluate(NAVIGATE, f"/app/{rig.addon.slug}")


def test_a_demoted_admin_sees_nothing_more(rig, panel, agent):
    agent.ask("script set count description Private --confirm")
    panel.open()
    expect(panel.main).to_contain_text("Private")
    user = rig.core.users["guest"]["id"]
    rig.ws("config/auth/update", user_id=user, group_ids=["system-users"])
    panel.poll_until("For administrators only")
    assert "Private" not in panel.frame.content()
    rig.ws("config/auth/update", user_id=user, group_ids=["system-admin"])
    expect(panel.main).to_contain_text("Private")


def test_it_does_not_say_connected_while_core_is_down(rig, panel, agent):
    request = agent.ask(COUNT)
    panel.open()
    rig.run(rig.core.stop(grace=0))
    try:
        panel.poll()
        expect(panel.link).to_contain_text("Home Assistant does not answer. Requests as of")
        expect(panel.card(request)).to_be_visible()
    finally:
        rig.start_core()
    expect(panel.link).to_contain_text("Connected.")


def test_an_edit_tells_its_new_steps_from_those_that_were_there(panel, agent):
    step = "{action: script.count}"
    added = agent.ask("auto set porch_light_at_dusk actions.+", step, "--confirm")
    altered = agent.ask("auto set porch_light_at_dusk actions.0.data", "{flash: long}", "--confirm")
    panel.open()

    def effects(request):
        return panel.card(request).locator("h4:text('It can also') + ul li")

    expect(effects(added)).to_have_text(
        [
            "New or changed: run the script Count (script.count), when it runs later.",
            "New or changed: count up Runs (counter.runs), through Count (script.count).",
            "Already there: turn on Porch (light.porch), when it runs later.",
        ]
    )
    expect(effects(altered)).to_have_text(
        ["New or changed: turn on Porch (light.porch), when it runs later."]
    )


def test_an_action_goes_by_home_assistants_name_for_it(agent, admin):
    def summary(line):
        return admin.json("gateway show", agent.ask(f"svc call {line}"))["summary"]

    assert summary("persistent_notification.dismiss_all") == (
        "Run the action “Dismiss all persistent notifications” (persistent_notification.dismiss_all)."
    )
    assert summary("cover.close_cover_tilt entity_id=cover.garage --force").endswith(
        "” (cover.close_cover_tilt) on Garage (cover.garage)."
    )


def test_right_to_left_names_keep_a_titles_words_in_order(panel, agent, admin, tmp_path):
    first, second = "מטבח", "סלון"
    script = tmp_path / "script.yaml"
    script.write_text(f"alias: {first}, {second}\nsequence: [{{delay: 1}}]\n", "utf-8")
    request = agent.ask("script create --confirm -f", script)
    panel.open(size=DESKTOP)
    title = panel.card(request).locator("h3")
    lefts = [title.evaluate(LEFT_OF, word) for word in ("Create", first, second)]
    assert lefts == sorted(lefts)

    script.write_text("alias: Odd\nsequence: [{delay: 1}]  # \u202eevil\n", "utf-8")
    admin("script create --confirm -f", script)
    panel.tab("History")
    panel.inside.locator("summary").first.click()
    expect(panel.inside.locator(".added", has_text="evil")).to_contain_text("\\u202eevil")
    admin("undo --confirm")


def test_a_failed_run_goes_by_its_name(panel, agent, admin):
    step = "{stop: Out of oil, error: true}"
    admin("auto set porch_light_at_dusk actions.+", step, "--confirm")
    request = agent.ask("auto trigger porch_light_at_dusk")
    panel.open()
    panel.button("Allow", panel.card(request)).click()
    expect(panel.card(request).get_by_role("status")).to_contain_text(
        "Failed. Porch light at dusk (automation.porch_light_at_dusk) did not do all its work"
    )
    admin("undo --confirm")
