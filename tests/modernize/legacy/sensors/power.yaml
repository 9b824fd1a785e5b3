# Power

- platform: template
  sensors:
    power:
      friendly_name_template: "Power {{ 1 }}"
      unique_id: 12345
      unit_of_measurement: W
      device_class: power
      value_template: "{{ 40 + 2 }}"
      entity_picture_template: /local/power.png
    customized:
      value_template: !secret word
    two_names:
      friendly_name: Fixed
      friendly_name_template: "{{ 'Computed' }}"
      value_template: "{{ this.entity_id }}"
    failing:
      value_template: "{{ states('sensor.gone') | float }}"
