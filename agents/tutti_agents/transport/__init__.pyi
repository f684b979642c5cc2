from .aiomqtt_connection import from_paho as from_paho, to_paho as to_paho
from .clients import connector as connector, vanisher as vanisher
from .connection import Congested as Congested, Connection as Connection, Connector as Connector, OnLost as OnLost
from .connection import OnMessage as OnMessage, TransportError as TransportError, Vanisher as Vanisher
from .connection import BrokerConnection as BrokerConnection, Properties as Properties, Refused as Refused
from .connection import Rebuffed as Rebuffed, Unsupported as Unsupported
from .endpoint import Endpoint as Endpoint, Login as Login, Tls as Tls
from .listening import tap as tap
