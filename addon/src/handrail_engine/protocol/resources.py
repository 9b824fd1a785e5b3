"""The names of the things behind an API that a change can write."""

import enum


class ResourceName(enum.StrEnum):
    """Each value is a module in an `ops` package and a variable in it. The journal stores them."""

    STORED_HELPER = "ui.STORED"
    TEMPLATE_HELPER = "ui.TEMPLATE"
    FLOW_HELPER = "ui.FLOW"
    REGISTRY_FIELDS = "fields.FIELDS"
    GROUPING = "groupings.ENTRY"
    GROUPING_POSITION = "groupings.POSITION"
    CATEGORY = "categories.CATEGORY"
    STATISTICS_HOUR = "recorder.HOUR"
    IGNORED_REPAIR = "repairs.IGNORED"
    DASHBOARD_CONFIG = "dashboard_edits.CONFIG"
    DASHBOARD = "dashboard_edits.ENTRY"
    INTEGRATION_OPTIONS = "options.OPTIONS"
    PERSON = "rename.PERSON"
    ENERGY = "rename.ENERGY"
    RECORDED_IDS = "recorded_ids.RECORDED"
    IGNORED_FINDING = "doctor.IGNORED"
    POLICY = "gateway.POLICY"
    POLICY_NAMES = "policy_rules.NAMES"
    APP_ARRAY = "app_calls.array"
    APP_SETTING = "app_settings.setting"
    APP_REPOSITORY = "app_store.repository"
