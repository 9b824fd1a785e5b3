count:
  alias: Count
  mode: parallel
  sequence:
    - action: counter.increment
      target: {entity_id: counter.runs}
anything:
  alias: Anything
  sequence:
    - action: "{{ what }}"
      target:
        entity_id: "{{ which }}"
slow:
  alias: Slow
  sequence:
    - delay: 600
