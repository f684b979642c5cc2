"""The MQTT clients by name, and the choice between them."""

from functools import partial

from tutti_agents.transport.aiomqtt_connection import AiomqttConnection
from tutti_agents.transport.connection import Connector, Vanisher
from tutti_agents.transport.endpoint import Endpoint
from tutti_agents.transport.mqttium_connection import MqttiumConnection


def connector(client: str, endpoint: Endpoint) -> Connector:
    return partial(AiomqttConnection.connect if client == "aiomqtt" else MqttiumConnection.connect, endpoint)


def vanisher(endpoint: Endpoint) -> Vanisher:
    return partial(AiomqttConnection.vanish, endpoint)
