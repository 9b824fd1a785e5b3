"""`move` on a real home."""


def test_a_moved_automation_keeps_its_entity_and_traces(do, rig):
    entity_id = "automation.heat_when_cold"
    rig.ws("call_service", domain="automation", service="trigger", target={"entity_id": entity_id})
    rig.ws(
        "call_service",
        domain="input_boolean",
        service="turn_off",
        target={"entity_id": "input_boolean.heating"},
    )
    do.confirm(
        "config patch configuration.yaml --old 'sun:' --new 'sun:\nautomation old: !include_dir_merge_list rules'"
    )
    state = rig.state(entity_id)
    traces = rig.ws("trace/list", domain="automation", item_id="heat_when_cold")
    do.confirm("auto move heat_when_cold --into rules/heating.yaml")
    assert traces
    assert rig.ws("trace/list", domain="automation", item_id="heat_when_cold") == traces
    assert rig.state(entity_id) == state
    assert (rig.config_dir / "rules/heating.yaml").read_text().startswith("# Heating\n- id: heat")
