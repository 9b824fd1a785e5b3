# A secret in each place where one can live. Every one has "zz" in it, except the PINs.
homeassistant:
  latitude: !secret latitude
  longitude: 4.5
  packages: !include_dir_named packages
recorder:
  commit_interval: 0
  exclude: {entities: [input_text.keypad]}
history:
logbook:
webhook:

input_text:
  door_pin: {mode: password}
  safe: {mode: password, initial: zzinitial}
  tiny: {mode: password}
  keypad: {mode: password}
  note: {}

lovelace:
  dashboards:
    yaml-board: {mode: yaml, title: Board, filename: board.yaml}

template:
  - sensor:
      - unique_id: told
        name: Told
        state: !secret in_state
        attributes:
          note: !secret in_attribute

automation: !include automations.yaml
script: !include scripts.yaml
scene:
  - id: away
    name: Away
    entities:
      input_text.safe: zzinitial
