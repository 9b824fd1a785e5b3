# A small home with a lock, a garage, a phone app and one fault for the doctor.
homeassistant:
  time_zone: Pacific/Auckland
mobile_app:

input_boolean:
  bolt: {initial: true}
  garage_motor:
  marked:
    name: "<b>Bold</b> <img src=x onerror=alert(1)>"

counter:
  runs:
    name: Runs

template:
  - lock:
      - name: Front door
        state: "{{ is_state('input_boolean.bolt', 'on') }}"
        lock: [{action: input_boolean.turn_on, target: {entity_id: input_boolean.bolt}}]
        unlock: [{action: input_boolean.turn_off, target: {entity_id: input_boolean.bolt}}]
  - cover:
      - name: Garage
        device_class: garage
        state: "{{ is_state('input_boolean.garage_motor', 'on') }}"
        open_cover: [{action: input_boolean.turn_on, target: {entity_id: input_boolean.garage_motor}}]
        close_cover: [{action: input_boolean.turn_off, target: {entity_id: input_boolean.garage_motor}}]
  - light:
      - name: Porch
        turn_on: []
        turn_off: []
        set_level: []

automation: !include automations.yaml
script: !include scripts.yaml
