"""Devices, read."""

from collections import Counter

from handrail_engine.errors import NotFoundError
from handrail_engine.home import Home
from handrail_engine.home.registries import Registries, entries_of, name_of
from handrail_engine.protocol.devices import (
    DeviceDetails,
    DeviceEntity,
    DeviceHead,
    DeviceRow,
    ListDevices,
    ShowDevice,
)
from handrail_engine.util.json import Json
from handrail_engine.util.names import matches


def _read(home: Home) -> tuple[Registries, dict[str, str]]:
    entries = home.ha.send("config_entries/get")
    known = Registries(home.ha).need("device", "entity", "area", "label")
    return known, {entry["entry_id"]: entry["domain"] for entry in entries.result()}


def _row(known: Registries, domains: dict[str, str], device: Json) -> DeviceHead:
    return {
        "id": device["id"],
        "name": name_of(device),
        "area": known.area_of(device),
        "integration": ", ".join(domains.get(entry, entry) for entry in entries_of(device)),
        "manufacturer": device.get("manufacturer"),
        "model": device.get("model"),
        "labels": sorted(device["labels"]),
        "disabled_by": device["disabled_by"],
    }


@ListDevices.handler
def ls(home: Home, request: ListDevices) -> list[DeviceRow]:
    """The devices, by name."""
    known, domains = _read(home)
    counts = Counter(row["device_id"] for row in known["entity"].values())
    rows: list[DeviceRow] = []
    for device in known.filtered("device", known["device"].values(), request.where):
        texts = (device["id"], name_of(device), device.get("model"), device.get("manufacturer"))
        if matches(request.pattern, *texts):
            rows.append({**_row(known, domains, device), "entities": counts[device["id"]]})
    return sorted(rows, key=lambda row: row["name"].casefold())


@ShowDevice.handler
def show(home: Home, request: ShowDevice) -> DeviceDetails:
    """One device with its entities; an entity's id names its device."""
    known, domains = _read(home)
    device = find_device(known, request.target)
    return {
        **_row(known, domains, device),
        "sw_version": device.get("sw_version"),
        "hw_version": device.get("hw_version"),
        "serial_number": device.get("serial_number"),
        "via_device_id": device.get("via_device_id"),
        "parent_device_id": device.get("parent_device_id"),
        "config_entries": entries_of(device),
        "entities": _entities(home, known, device["id"]),
    }


def find_device(known: Registries, target: str) -> Json:
    """The device with this id or name, or that has this entity."""
    if entity := known["entity"].get(target):
        if not entity["device_id"]:
            raise NotFoundError(f"{target} belongs to no device")
        target = entity["device_id"]
    return known.find("device", target)


def _entities(home: Home, known: Registries, device_id: str) -> list[DeviceEntity]:
    ids = [row["entity_id"] for row in known["entity"].values() if row["device_id"] == device_id]
    states = home.ha.states(ids=ids).result()
    entities: list[DeviceEntity] = []
    for entity_id in ids:
        state = states[entity_id]["state"] if entity_id in states else "disabled"
        entities.append({"id": entity_id, "state": state})
    return entities
