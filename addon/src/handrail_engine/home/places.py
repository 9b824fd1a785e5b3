"""Which device, area and labels each entity has."""

from handrail_engine.errors import NotFoundError
from handrail_engine.ha.api import HA
from handrail_engine.util.json import Json

from .registries import Registries


class Places:
    """Where entities are. The reads start at once and are awaited by `load`."""

    def __init__(self, ha: HA, registry: list[Json] | None = None) -> None:
        """With the whole `registry` at hand, `entities` has only those that are placed."""
        self._ha = ha
        self._registry = registry
        self._asked = [ha.send("config/device_registry/list"), ha.send("config/area_registry/list")]
        if registry is None:
            self._asked.append(ha.send("config/entity_registry/list_for_display"))
        self.entities: dict[str, Json] = {}
        self.devices: dict[str, Json] = {}
        self.areas: dict[str, Json] = {}

    def load(self) -> "Places":
        """Wait for the registries."""
        devices, areas, *listed = (reply.result() for reply in self._asked)
        if listed:
            self.entities = _by_key(listed[0]["entities"], "ei")
        for row in self._registry or ():
            if not row["disabled_by"] and (row["device_id"] or row["area_id"] or row["labels"]):
                place = {"di": row["device_id"] or "", "ai": row["area_id"], "lb": row["labels"]}
                self.entities[row["entity_id"]] = place
        self.devices = _by_key(devices, "id")
        self.areas = _by_key(areas, "area_id")
        return self

    def device(self, entity_id: str) -> Json:
        """An entity's device, or an empty mapping."""
        return self.devices.get(self.entities.get(entity_id, {}).get("di", ""), {})

    def area(self, entity_id: str) -> Json:
        """An entity's own area, or else its device's, or an empty mapping."""
        device = self.device(entity_id)
        parent = self.devices.get(device.get("parent_device_id") or "", {})
        own = self.entities.get(entity_id, {}).get("ai")
        return self.areas.get(own or device.get("area_id") or parent.get("area_id") or "", {})

    def within(self, area: str, label: str, floor: str = "") -> set[str]:
        """The entities in an area, with a label and on a floor; each by id or name, or empty."""
        inside = set(self.entities)
        registries = Registries(self._ha, rows={"area": self.areas})
        if area:
            area_ids = self._area_ids(registries, area)
            inside = {entity for entity in inside if self.area(entity).get("area_id") in area_ids}
        if floor:
            floor_id = registries.find_id("floor", floor)
            inside = {entity for entity in inside if self.area(entity).get("floor_id") == floor_id}
        if label:
            label_id = registries.find_id("label", label)
            inside = {
                entity for entity in inside if label_id in self.entities[entity].get("lb", ())
            }
        return inside

    def _area_ids(self, registries: Registries, text: str) -> set[str]:
        """The areas of a comma list, unless the commas are part of one area's name."""
        try:
            return {registries.find_id("area", text)}
        except NotFoundError:
            if "," not in text:
                raise
        return {registries.find_id("area", name.strip()) for name in text.split(",")}


def _by_key(rows: list[Json], key: str) -> dict[str, Json]:
    return {row[key]: row for row in rows}
