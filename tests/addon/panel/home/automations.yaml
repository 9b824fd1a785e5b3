- id: "1700000000001"
  alias: Porch light at dusk
  triggers:
    - trigger: time
      at: "19:30:00"
  actions:
    - action: light.turn_on
      target:
        entity_id: light.porch

- id: "1700000000002"
  alias: Shed light
  triggers:
    - trigger: state
      entity_id: binary_sensor.shed_door
  actions:
    - action: light.turn_on
      target:
        entity_id: light.porch
