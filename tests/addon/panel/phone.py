"""A phone with Home Assistant's app."""

from tests.addon.panel.driver import post

EVENT = "mobile_app_notification_action"


class Phone:
    """Registers, is pushed to and answers as the app does."""

    def __init__(self, rig, name, token, port):
        self.rig = rig
        push = {"push_token": name, "push_url": f"http://127.0.0.1:{port}/"}
        app = {"app_id": "io.homeassistant.companion.android", "app_name": "HA", "app_version": "1"}
        device = {"device_id": name, "device_name": name, "manufacturer": "Test", "model": "One"}
        fields = app | device | {"os_name": "Android", "os_version": "36", "app_data": push}
        self.webhook = post(f"{rig.url}/api/mobile_app/registrations", fields, token)["webhook_id"]

    def tap(self, action):
        event = {"event_type": EVENT, "event_data": {"action": action}}
        post(f"{self.rig.url}/api/webhook/{self.webhook}", {"type": "fire_event", "data": event})
