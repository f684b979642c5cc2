from .cbor import Cbor as Cbor
from .codec import Codec as Codec
from .documents import plain as plain
from .messagepack import Msgpack as Msgpack
from .misfits import Misfit as Misfit, Pending as Pending
from .protobuf import Protobuf as Protobuf
from .sparkplug import Sparkplug as Sparkplug
from .sparkplug_node import EdgeNode as EdgeNode
