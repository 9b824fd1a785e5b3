"""The fields of legacy template entities, and their modern names, as Core 2026.4 has them."""

import re
from typing import Any

from handrail_engine.tree.legacy import ENTITY_KEYS, LegacyBlock, LegacyEntity
from handrail_engine.tree.values import slug

# Home Assistant works out by itself what a template reads, and never polls it.
_UNUSED = ("entity_id", "scan_interval")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9 _-]*")
_BLOCK_KEYS = ("platform", "scan_interval")
_IRREGULAR = {
    "value_template": "state",
    "friendly_name": "name",
    "friendly_name_template": "name",
    "entity_picture_template": "picture",
    "attribute_templates": "attributes",
    "color_template": "hs",
    "set_color": "set_hs",
}
# The keys of each domain that hold steps. They have the same names in both forms.
SCRIPTS = {
    "alarm_control_panel": "arm_away arm_custom_bypass arm_home arm_night arm_vacation disarm"
    " trigger",
    "cover": "open_cover close_cover stop_cover set_cover_position set_cover_tilt_position",
    "fan": "turn_on turn_off set_direction set_oscillating set_percentage set_preset_mode",
    "light": "turn_on turn_off set_color set_hs set_rgb set_rgbw set_rgbww set_effect set_level"
    " set_temperature",
    "lock": "lock unlock open",
    "switch": "turn_on turn_off",
    "vacuum": "start stop pause return_to_base clean_spot locate set_fan_speed",
}
_COMMON = "value_template availability_template friendly_name entity_id"
_PICTURED = f"{_COMMON} icon_template entity_picture_template"
_SETTINGS = {
    "alarm_control_panel": "value_template name code_arm_required code_format",
    "binary_sensor": f"{_PICTURED} attribute_templates device_class delay_on delay_off",
    "cover": f"{_PICTURED} position_template tilt_template device_class optimistic tilt_optimistic",
    "fan": f"{_COMMON} direction_template oscillating_template percentage_template"
    " preset_mode_template preset_modes speed_count",
    "light": f"{_PICTURED} color_template hs_template rgb_template rgbw_template rgbww_template"
    " effect_list_template effect_template level_template max_mireds_template"
    " min_mireds_template supports_transition_template temperature_template",
    "lock": "platform scan_interval value_template availability_template code_format_template"
    " name optimistic",
    "sensor": f"{_PICTURED} attribute_templates friendly_name_template device_class"
    " unit_of_measurement",
    "switch": _PICTURED,
    "vacuum": f"{_COMMON} attribute_templates battery_level_template fan_speed_template fan_speeds",
    "weather": "platform scan_interval name apparent_temperature_template attribution_template"
    " cloud_coverage_template condition_template dew_point_template forecast_daily_template"
    " forecast_hourly_template forecast_twice_daily_template humidity_template ozone_template"
    " pressure_template temperature_template visibility_template wind_bearing_template"
    " wind_gust_speed_template wind_speed_template precipitation_unit pressure_unit"
    " temperature_unit visibility_unit wind_speed_unit",
}
_REQUIRED = {
    "binary_sensor": "value_template",
    "fan": "turn_on turn_off",
    "light": "turn_on turn_off",
    "lock": "value_template lock unlock",
    "sensor": "value_template",
    "switch": "turn_on turn_off",
    "vacuum": "start",
    "weather": "condition_template humidity_template temperature_template",
}


def block_fault(block: LegacyBlock) -> str:
    """Why none of a block can be converted. One bad entity made Core refuse all of its block."""
    if block.domain not in _SETTINGS:
        return f"Home Assistant never had `platform: template` for {block.domain}"
    if block.domain in ENTITY_KEYS:
        listing = block.listing
        if not listing or not isinstance(listing.value, dict) or not listing.value:
            return "it names no entity that can be read"
        allowed = (*_BLOCK_KEYS, ENTITY_KEYS[block.domain])
        for key in () if block.item else block.slot.value:
            if key not in allowed:
                return f"`{key}` has no counterpart under `template:`"
    for entity in block.entities():
        if fault := _schema_fault(entity):
            return f"{fault}, so Core 2026.4 does not load this block either"
    return ""


def _schema_fault(entity: LegacyEntity) -> str:
    domain = entity.domain
    settings = entity.slot.value
    if entity.object_id is not None and slug(entity.object_id) != entity.object_id:
        return f"the key {entity.object_id} holds more than a-z, 0-9 and single _"
    if not isinstance(settings, dict):
        return f"{entity.entity_id} has no settings that can be read"
    known = f"unique_id {_SETTINGS[domain]} {SCRIPTS.get(domain, '')}".split()
    for key in settings:
        if key not in known:
            return f"{entity.entity_id} has the unknown key `{key}`"
    for key in _REQUIRED.get(domain, "").split():
        if key not in settings:
            return f"{entity.entity_id} lacks `{key}`"
    for old, new in (("set_color", "set_hs"), ("color_template", "hs_template")):
        if old in settings and new in settings:
            return f"{entity.entity_id} has both `{old}` and `{new}`"
    return ""


def entity_fault(entity: LegacyEntity) -> str:
    """Why one entity of a sound block has no exact modern form."""
    if "battery_level_template" in entity.slot.value:
        return (
            "a template vacuum no longer has a battery level; make `battery_level_template`"
            " a sensor of its own, and run this again"
        )
    return ""


def modern_key(key: str, settings: dict[str, Any]) -> str | None:
    """A key's modern name; None if it has no effect and goes."""
    if key == "platform" or key in _UNUSED:
        return None
    if key == "friendly_name_template" and "friendly_name" in settings:
        return None
    return _IRREGULAR.get(key, key.removesuffix("_template"))


def added_fields(entity: LegacyEntity) -> dict[str, str]:
    """What the legacy form took from an entity's key, and the modern one must be told."""
    settings = entity.slot.value
    if entity.object_id is None:
        # From any other name, only Home Assistant can work out the id; it does so in both forms.
        if _PLAIN_NAME.fullmatch(str(settings.get("name", "unnamed"))):
            return {"default_entity_id": entity.entity_id}
        return {}
    added = {"default_entity_id": entity.entity_id}
    if settings.keys().isdisjoint({"name", "friendly_name", "friendly_name_template"}):
        added["name"] = entity.object_id
    return added


def modern_value(entity: LegacyEntity) -> dict[str, Any]:
    """The entity's settings in the modern form."""
    settings = entity.slot.value
    modern: dict[str, Any] = added_fields(entity)
    for key, value in settings.items():
        if new_key := modern_key(key, settings):
            modern[new_key] = value
    return modern
