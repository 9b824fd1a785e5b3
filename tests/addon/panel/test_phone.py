"""Approval from the phone app's notification, through Core's own `mobile_app` integration."""

import json

import pytest
from websockets.sync.client import connect

from tests.addon.gateway.parties import runs
from tests.addon.panel.driver import change
from tests.addon.panel.phone import EVENT, Phone
from tests.support import until, web_server


@pytest.fixture(scope="module")
def pushed():
    return []


@pytest.fixture(scope="module")
def phones(rig, pushed):
    def relay(handler):
        pushed.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        handler.send_response(201)
        handler.send_header("Content-Type", "application/json")
        handler.end_headers()
        handler.wfile.write(b"{}")

    with web_server(relay) as port:
        yield Phone(rig, "pixel", rig.token, port), Phone(rig, "guests", rig.guest_token, port)
        change(rig, "gateway_setup.notify", action="")


@pytest.fixture
def shown(rig, agent, phones, pushed):
    """Waits for the notification of a request whose text has these words."""
    until(lambda: "mobile_app_pixel" in rig.ws("get_services")["notify"], "the phone is known")
    change(rig, "gateway_setup.notify", action="notify.mobile_app_pixel")

    def find(request, words):
        own = [each for each in pushed if each["data"]["tag"].endswith(request)]
        return own and words in own[-1]["message"] and own[-1]

    return lambda request, words: until(lambda: find(request, words), f"the phone shows {words}")


def buttons(notification):
    return {each["title"]: each["action"] for each in notification["data"].get("actions", ())}


def test_only_an_admins_phone_decides_and_only_once(rig, agent, admin, phones, shown):
    own, guests = phones
    before, request = runs(rig), agent.ask("script run count")
    notification = shown(request, "Run")
    assert (notification["title"], notification["message"].split("\n")) == (
        "claude asks",
        [
            "Run the script Count (script.count).",
            "This cannot be undone.",
            "Also: Count up Runs (counter.runs), through Count (script.count).",
        ],
    )
    allow = buttons(notification)["Allow"]
    rig.ws("fire_event", event_type=EVENT, event_data={"action": allow})  # as a script would
    own.tap(allow[:-4])
    guests.tap(allow)
    assert buttons(shown(request, "Only an administrator")) == {}
    assert (admin.status(request), runs(rig)) == ("pending", before)

    own.tap(allow)
    own.tap(allow)
    assert buttons(shown(request, "Allowed by Owner (phone). Done.")) == {}
    assert runs(rig) == before + 1


def test_deny_and_an_ending_elsewhere(rig, agent, admin, phones, shown):
    denied, withdrawn = (
        agent.ask("svc call cover.open_cover entity_id=cover.garage") for _ in range(2)
    )
    phones[0].tap(buttons(shown(denied, "Open Garage"))["Deny"])
    shown(denied, "Denied by Owner (phone).")
    late = buttons(shown(withdrawn, "Open Garage"))["Allow"]
    agent("gateway withdraw", withdrawn)
    shown(withdrawn, "clear_notification")
    phones[0].tap(late)
    shown(withdrawn, "Withdrawn")
    assert rig.state("cover.garage")["state"] == "closed"


@pytest.mark.parametrize(
    "line",
    [
        "script set count description New --confirm",
        "svc call input_boolean.turn_on entity_id=input_boolean.marked",
        f"svc call persistent_notification.create message={'long' * 30}",
        "script run count code=4711 --force",
    ],
    ids=["a diff", "markup", "a long value", "a masked value"],
)
def test_what_does_not_fit_opens_the_card(rig, agent, shown, line):
    request = agent.ask(line)
    notification = shown(request, "Tap to read all of it")
    link = f"/app/{rig.addon.slug}/request/{request}"
    assert notification["data"] == {"url": link, "clickAction": link, "tag": f"handrail-{request}"}
    assert "<" not in notification["message"]


def test_an_agent_cannot_learn_a_buttons_name(rig, agent, shown):
    token = (agent.folder / ".env").read_text().partition("TOKEN=")[2].strip()
    with connect(f"ws://127.0.0.1:{rig.gateway_port}/api/websocket") as socket:
        socket.recv()
        socket.send(json.dumps({"type": "auth", "access_token": token}))
        socket.recv()
        socket.send(json.dumps({"id": 1, "type": "subscribe_events", "event_type": "call_service"}))
        socket.recv()
        request = agent.ask("script run count")
        allow = buttons(shown(request, "Run"))["Allow"]
        heard = next(text for text in socket if request in text)
    assert allow.rpartition(":")[2] not in heard


def test_a_right_to_left_name_is_isolated(rig, agent, shown):
    rig.ws("config/entity_registry/update", entity_id="counter.runs", name="חדר 2")
    request = agent.ask("svc call counter.increment entity_id=counter.runs")
    assert "\u2067חדר 2\u2069" in shown(request, "חדר")["message"]
    rig.ws("config/entity_registry/update", entity_id="counter.runs", name=None)
