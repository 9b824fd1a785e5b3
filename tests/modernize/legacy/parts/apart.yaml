# In a file of its own
apart:
  value_template: !include ../word.yaml
  icon_template: >
    mdi:home