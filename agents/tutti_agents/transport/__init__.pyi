from .clients import client_for as client_for, connector as connector, vanisher as vanisher
from .connection import (
    Congested as Congested,
    Connection as Connection,
    Connector as Connector,
    OnLost as OnLost,
    OnMessage as OnMessage,
    TransportError as TransportError,
)
from .endpoint import Endpoint as Endpoint, Tls as Tls
