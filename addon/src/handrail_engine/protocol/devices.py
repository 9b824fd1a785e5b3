"""Devices: list, show, and replace one with another."""

from collections.abc import Sequence
from typing import TypedDict

from .requests import Edit, Query


class DeviceHead(TypedDict):
    """What every reply says of a device."""

    id: str
    name: str
    area: str | None
    integration: str
    manufacturer: str | None
    model: str | None
    labels: list[str]
    disabled_by: str | None


class DeviceRow(DeviceHead):
    """A device, with the number of its entities."""

    entities: int


class ListDevices(Query[list[DeviceRow]]):
    """The devices that pass some filters."""

    op = "devices.ls"
    agents = True

    pattern: str = ""
    where: Sequence[str] = ()


class DeviceEntity(TypedDict):
    """One of a device's entities."""

    id: str
    state: str


class DeviceDetails(DeviceHead):
    """A device with its versions and entities."""

    sw_version: str | None
    hw_version: str | None
    serial_number: str | None
    via_device_id: str | None
    parent_device_id: str | None
    config_entries: list[str]
    entities: list[DeviceEntity]


class ShowDevice(Query[DeviceDetails]):
    """One device, with its entities."""

    op = "devices.show"
    agents = True

    target: str


class ReplaceDevice(Edit):
    """Put one device in the place of another."""

    op = "device_swap.replace"

    old: str
    new: str
    # `OLD=NEW` entity ids, for those that cannot be paired by their names and classes.
    pairs: Sequence[str] = ()
    # Whether the new entities keep their own ids, and the references move to those.
    new_ids: bool = False
    allow_partial: bool = False
