asyncapi: 3.0.0
info: {title: Thermostat, version: 1.0.0}
defaultContentType: application/json
servers:
  home: {host: localhost, protocol: mqtt}
channels:
  set:
    address: rooms/{roomId}/set
    messages:
      setTarget:
        correlationId: {location: $message.payload#/id}
        payload:
          type: object
          required: [id, celsius]
          properties:
            id: {type: string, format: uuid}
            celsius: {type: number, minimum: 5, maximum: 30}
            mode: {enum: [on, off]}
            sentAt: {type: string, format: date-time}
  state:
    address: rooms/{roomId}/state
    messages:
      state:
        correlationId: {location: $message.payload#/id}
        payload: {$ref: '#/components/schemas/state'}
operations:
  setTarget:
    action: receive
    channel: {$ref: '#/channels/set'}
    bindings: {mqtt: {qos: 1}}
    reply:
      channel: {$ref: '#/channels/state'}
components:
  schemas:
    state:
      type: object
      required: [id, valve]
      properties:
        id: {type: string, pattern: '^[0-9a-f-]+$'}
        valve:
          type: object
          properties:
            percent: {type: integer, minimum: 0, maximum: 100}
        previous: {$ref: '#/components/schemas/state'}
