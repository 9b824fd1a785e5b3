name: Handrail
version: 0.2.0
slug: handrail
description: Diagnose and change Home Assistant from anywhere. Every change is previewed, verified and undoable.
arch:
  - aarch64
  - amd64
init: false
# Starts before Core, so that it can rescue a Core that will not start.
startup: services
watchdog: http://[HOST]:[PORT:8099]/health
ingress: true
ingress_port: 8099
panel_icon: mdi:stairs
panel_admin: true
homeassistant_api: true
hassio_api: true
hassio_role: homeassistant
# Announced only once the owner turns on MCP under Home Assistant's own URL.
discovery:
  - mcp
privileged:
  - NET_ADMIN
devices:
  - /dev/net/tun
map:
  - type: homeassistant_config
    read_only: false
    path: /config
  - type: ssl
    read_only: true
ports:
  8098/tcp: null
backup_exclude:
  - twin
  # Without it, the agents of a restored backup are suspended.
  - admitted-agents.json
options:
  log_level: info
  twin: false
  vpn:
    enabled: false
  gateway:
    enabled: false
    ssl: false
    certfile: fullchain.pem
    keyfile: privkey.pem
  telegram:
    users: []
schema:
  log_level: list(debug|info|warning|error)
  twin: bool
  vpn:
    enabled: bool
  gateway:
    enabled: bool
    ssl: bool
    certfile: str
    keyfile: str
    notify: match(^notify\.[a-z0-9_]+$)?
  telegram:
    token: password?
    users:
      # The form offers a list only for text. Ids that were stored as numbers match too.
      - match(^-?[0-9]+$)
    chat: int?
    api_url: url?
