# There is no `default_config`, which would add discovery on the network, the cloud and a database.
homeassistant:
  latitude: 45.1934
  longitude: 5.7680
  radius: 100
  time_zone: UTC
  country: FR

http:
  server_host: 127.0.0.1

# Tells the broker what Home Assistant believes of each light and phone.
mqtt_statestream:
  base_topic: states
  include:
    domains: [light, device_tracker]

# Each person has a phone and a light of the same name.
automation:
  - alias: The light is on while its owner is at home
    mode: parallel
    max: 100
    triggers:
      - trigger: zone
        zone: zone.home
        event: enter
        id: came
        entity_id: &phones
          - device_tracker.person_1
          - device_tracker.person_2
          - device_tracker.person_3
          - device_tracker.person_4
          - device_tracker.person_5
          - device_tracker.person_6
          - device_tracker.person_7
          - device_tracker.person_8
      - trigger: zone
        zone: zone.home
        event: leave
        id: left
        entity_id: *phones
    actions:
      - choose:
          - conditions: { condition: trigger, id: came }
            sequence: { action: light.turn_on, target: { entity_id: "light.{{ trigger.to_state.object_id }}" } }
          - conditions: { condition: trigger, id: left }
            sequence: { action: light.turn_off, target: { entity_id: "light.{{ trigger.to_state.object_id }}" } }
