from .clients import client_for as client_for, connector as connector, vanisher as vanisher
from .connection import (
    Congested as Congested,
    Connection as Connection,
    Connector as Connector,
    TransportError as TransportError,
)
from .endpoint import Endpoint as Endpoint, Tls as Tls
from .memory import Bus as Bus, Client as Client
from .reconnecting import Reconnecting as Reconnecting
