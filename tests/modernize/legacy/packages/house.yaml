cover:
- platform: template
  covers:
    blind:
      friendly_name: Blind
      unique_id: blind
      device_class: blind
      position_template: "{{ 30 }}"
      tilt_template: "{{ 60 }}"
      set_cover_position: {event: moved}
      set_cover_tilt_position: {event: tilted, event_data_template: {to: "{{ tilt }}"}}
fan:
- platform: template
  fans:
    ceiling:
      value_template: "on"
      percentage_template: "{{ 50 }}"
      preset_mode_template: "{{ 'eco' }}"
      oscillating_template: "{{ true }}"
      direction_template: forward
      preset_modes: [eco, turbo]
      speed_count: 4
      turn_on: {event: fan}
      turn_off: {event: fan}
      set_percentage: {event: fan}
      set_preset_mode: {event: fan}
      set_oscillating: {event: fan}
      set_direction: {event: fan}
light:
- platform: template
  lights:
    strip:
      unique_id: strip
      value_template: "{{ true }}"
      level_template: "{{ 128 }}"
      color_template: "({{ 120 }}, 50)"
      effect_list_template: "{{ ['calm', 'party'] }}"
      effect_template: calm
      supports_transition_template: "{{ true }}"
      turn_on: {event: light}
      turn_off: {event: light}
      set_level: {event: light}
      set_color: {event: light}
      set_effect: {event: light}
    white:
      value_template: "{{ true }}"
      temperature_template: "{{ 300 }}"
      min_mireds_template: "{{ 160 }}"
      max_mireds_template: "{{ 400 }}"
      turn_on: {event: light}
      turn_off: {event: light}
      set_temperature: {event: light}
vacuum:
- platform: template
  vacuums:
    robot:
      value_template: docked
      fan_speed_template: low
      fan_speeds: [low, high]
      attribute_templates: {room: hall}
      start: {event: vacuum}
      set_fan_speed: {event: vacuum}
alarm_control_panel:
- platform: template
  panels:
    house:
      name: House alarm
      unique_id: house
      value_template: armed_home
      code_arm_required: false
      code_format: text
      arm_home: {event: alarm}
      trigger: {service: input_boolean.turn_on, entity_id: input_boolean.source}
weather:
- platform: template
  name: Bob's garden
  condition_template: sunny
  temperature_template: "{{ 21 }}"
  temperature_unit: °C
  humidity_template: "{{ 40 }}"
  wind_speed_template: "{{ 3 }}"
lock nameless:
- platform: template
  value_template: "{{ false }}"
  lock: {event: lock}
  unlock: {event: lock}
