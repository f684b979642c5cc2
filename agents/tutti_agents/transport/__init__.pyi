from .clients import connector as connector, vanisher as vanisher
from .connection import Congested as Congested, Connection as Connection, Connector as Connector, OnLost as OnLost
from .connection import OnMessage as OnMessage, TransportError as TransportError, Vanisher as Vanisher
from .connection import Unsupported as Unsupported
from .endpoint import Endpoint as Endpoint, Tls as Tls
