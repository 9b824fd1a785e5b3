template:
  - unique_id: block
    trigger:
      - platform: event
        event_type: never
    # Counted on each event
    sensors:
      counted:
        unique_id: counted
        value_template: "{{ 1 }}"
    binary_sensor:
      name: Modern already
      state: "{{ true }}"
    binary_sensors:
      seen:
        value_template: "{{ true }}"
