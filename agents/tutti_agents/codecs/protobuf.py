"""Protocol Buffers, for a message that is described at run time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tutti_agents.codecs.documents import plain
from tutti_agents.codecs.misfits import Misfit

if TYPE_CHECKING:
    from google.protobuf.message import Message


@dataclass(frozen=True, slots=True)
class Protobuf:
    descriptors: bytes = field(repr=False)  # a FileDescriptorSet, in which each file follows those that it imports
    message: str

    @property
    def name(self) -> str:
        return f"protobuf `{self.message}`"

    def encode(self, value: Any) -> bytes:
        from tutti_agents.codecs.protobuf_writing import fill

        message = self._empty()
        for misfit in fill(message, value):
            raise ValueError(f"this cannot be written as {self.name}: {misfit.problem}")
        return message.SerializePartialToString(deterministic=True)

    def decode(self, payload: bytes) -> Any:
        from tutti_agents.codecs.protobuf_reading import document_of, parse

        message = self._empty()
        try:
            return plain(document_of(parse(message, payload)))
        except ValueError as error:
            raise ValueError(f"this cannot be read as {self.name}: {error}") from None

    def misfits(self, value: Any) -> list[Misfit]:
        """All that `encode` would refuse. Any part of the value may be `Pending`."""
        from tutti_agents.codecs.protobuf_writing import fill

        return fill(self._empty(), value)

    def stray(self, names: Sequence[str]) -> Misfit | None:
        """The first of a chain of keys that no decoded document can have. Lists on the way are passed through."""
        from tutti_agents.codecs.protobuf_reading import stray

        return stray(self._empty(), names)

    def _empty(self) -> "Message":
        return _class_of(self.descriptors, self.message)()


@lru_cache(maxsize=256)
def _class_of(descriptors: bytes, message: str) -> "type[Message]":
    """Each has a pool of its own, so that it clashes with nothing that Ray or a plug-in has loaded."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.message import DecodeError

    pool = descriptor_pool.DescriptorPool()
    try:
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
            pool.Add(file)
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(message))
    except KeyError:
        raise ValueError(f"the protobuf descriptors have no message `{message}`") from None
    except (DecodeError, TypeError) as error:
        raise ValueError(f"the protobuf descriptors of `{message}` cannot be used: {error}") from None
