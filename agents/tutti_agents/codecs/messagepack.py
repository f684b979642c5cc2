"""MessagePack."""

from dataclasses import dataclass
from typing import Any

from tutti_agents.codecs.documents import TOO_DEEP, Pairs, check_depth, moment, plain


@dataclass(frozen=True, slots=True)
class Msgpack:
    name = "MessagePack"

    def encode(self, value: Any) -> bytes:
        import msgpack

        try:
            check_depth(value)
            payload: bytes = msgpack.packb(value, default=_writable, datetime=True, buf_size=1024)
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"this cannot be written as MessagePack: {error}") from None
        return payload

    def decode(self, payload: bytes) -> Any:
        import msgpack

        try:
            # The library makes room for as many items as an array claims, so first see that they are all there.
            skimmer = msgpack.Unpacker(max_buffer_size=len(payload) + 1)
            skimmer.feed(payload)
            skimmer.skip()
            if skimmer.tell() < len(payload):
                raise ValueError(f"it goes on after its value, which ends at byte {skimmer.tell():,}")
            value = msgpack.unpackb(payload, strict_map_key=False, object_pairs_hook=Pairs, ext_hook=_extension)
            return plain(value, _convert)
        except msgpack.OutOfData:
            problem = "it ends too early"
        except msgpack.StackError:
            problem = TOO_DEEP
        except msgpack.FormatError:
            problem = "a value begins with the byte 0xc1, which is never used"
        except UnicodeDecodeError:
            problem = "a text in it is not UTF-8"
        except ValueError as error:
            problem = str(error)
        raise ValueError(f"this cannot be read as MessagePack: {problem}")


def _writable(value: Any) -> Any:
    if isinstance(value, int):
        raise ValueError("it holds an integer of more than 64 bits")
    return plain(value)


def _extension(code: int, content: bytes) -> dict[str, Any]:
    return {"type": code, "data": content}


def _convert(value: Any) -> Any:
    import msgpack

    return moment(value.seconds, value.nanoseconds) if isinstance(value, msgpack.Timestamp) else value
