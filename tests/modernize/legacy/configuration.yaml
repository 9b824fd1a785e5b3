# Legacy template entities of every domain, as Core 2026.4 loads them.
homeassistant:
  packages: !include_dir_named packages
  customize:
    sensor.customized:
      friendly_name: Called otherwise

input_boolean:
  source: {initial: true}
  tripped:

sensor: !include_dir_merge_list sensors

# Doors and windows
binary_sensor:
  - platform: template  # the old way
    sensors:
      # The front door
      door:
        friendly_name: "Front door"  # as on the bell
        unique_id: door-1
        device_class: door
        entity_id: input_boolean.source  # no longer needed
        value_template: >-
          {{ is_state('input_boolean.source', 'on') }}
        icon_template: mdi:door
        delay_off: {seconds: 5}
        attribute_templates:
          value_template: "{{ 1 + 1 }}"

      # window:
      #   value_template: "{{ true }}"
      nameless: {value_template: "{{ false }}"}  # in one line

switch:
  - platform: template
    switches:
      pump: &pump
        unique_id: pump
        value_template: "{{ is_state('input_boolean.source', 'on') }}"
        availability_template: "{{ true }}"
        turn_on: &on
          service: input_boolean.turn_on  # shared
          entity_id: input_boolean.source
        turn_off:
          - service: input_boolean.turn_off
            data_template:
              entity_id: "{{ 'input_boolean.source' }}"
      spare_pump:
        <<: *pump
        unique_id: spare
        friendly_name: Spare
      optimist:
        turn_on: *on
        turn_off: []

lock:
  platform: template
  name: Garage door
  value_template: "{{ is_state('input_boolean.source', 'on') }}"
  code_format_template: "{{ '^[0-9]{4}$' }}"
  lock: {service: input_boolean.turn_on, entity_id: input_boolean.source}
  unlock: {service: input_boolean.turn_off, entity_id: input_boolean.source}

automation:
  - id: watch
    alias: Watch
    trigger:
      - platform: state
        entity_id: [binary_sensor.door, sensor.power, sensor.customized]
    action:
      - service: input_boolean.turn_on
        entity_id: input_boolean.tripped
  - id: slow
    alias: Slow
    triggers: [{platform: event, event_type: slow}]
    actions: [{wait_template: "{{ false }}"}]
  - alias: Broken before
    trigger: {platform: state}
    action: {service: light.turn_on}
