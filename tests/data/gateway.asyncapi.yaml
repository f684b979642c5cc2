asyncapi: 2.6.0
info: {title: Gateway, version: 1.0.0}
servers:
  edge: {url: 'ann:s3cret@localhost', protocol: mqtt, security: [{login: []}]}
  stream: {url: localhost, protocol: kafka}
channels:
  site/{zone}/sensor-{number}:
    parameters:
      zone: {schema: {enum: [north, south, a/b]}}
      number: {schema: {type: integer, minimum: 1, maximum: 4}, location: $message.payload#/sensor}
    publish:
      traits: [{bindings: {mqtt: {qos: 2, retain: true}}}]
      message:
        oneOf:
          - name: reading
            contentType: application/cbor
            payload: &reading {properties: {sensor: {type: integer}, volts: {type: number, multipleOf: 0.1, maximum: 3.3}}}
            examples: [{payload: {sensor: 2, volts: 0.3}}]
          - name: packed
            traits: [{contentType: application/x-msgpack}]
            payload: {<<: *reading, required: [volts]}
          - name: record
            schemaFormat: application/vnd.apache.avro;version=1.9.0
            payload: {type: record, name: Record, fields: []}
  site/{zone}/alarm:
    parameters:
      zone: {schema: {enum: [north, south, a/b]}}
    subscribe:
      bindings: {mqtt: {retain: true}}
      message: {contentType: text/plain, payload: {type: string, enum: [on, off]}}
  audit:
    servers: [stream]
    subscribe:
      message: {payload: {type: object}}
components:
  securitySchemes:
    login: {type: userPassword, description: s3cret}
