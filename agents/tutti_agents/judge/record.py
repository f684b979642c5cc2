"""All that went into a scenario, in order. The same program, choices and record always give the same verdict.

A running scenario adds each entry as a plain tuple, led by its class's letter, and packs it at once.
"""

import contextlib
import io
import marshal
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import orjson

SHOWN_BYTES = 2000  # of one message, in a trace
_WORTH_COMPRESSING = 600  # bytes
_PRIMER_BYTES, _WINDOW_BITS = 3000, 13
_MOST_BRACKETS = 100  # JSON writers refuse deep nesting
# Of messages; of the scenario; and of the broker or the application too.
DISRUPTIONS = LOST, ABANDONED, HALTED = "lost", "abandoned", "halted"
MALFORMED, UNSENDABLE, TIME_UP = "malformed", "unsendable", "time up"
DOUBTED = "doubted"  # something beside the application may have caused its failure
UNDECODABLE = "undecodable"  # an output that the suite does not hold against the application
CLEARED = "cleared"  # the application has removed a retained value
UNHEARD = "unheard"  # a shared heartbeat is overdue for the worker, so the scenario is to stay for it
DEAF, HEARING = "deaf", "hearing"  # the device has dropped the connection that it listens on, or has it back


class Began(NamedTuple):
    at_s: float
    lag_s: float = 0.0
    calm_s: float = 0.0  # its first task waits until then, as an errand may still be answered


class Sent(NamedTuple):
    at_s: float
    modality: str
    name: str
    content: bytes
    task: str | None  # None keeps a message out of the trace
    step: int
    planned_s: float | None
    in_stream: bool


class Received(NamedTuple):
    at_s: float
    role: int
    name: str
    content: bytes
    task: str | None
    step: int
    topic: str  # empty under the native protocol
    is_change: bool  # if not, it is a state that has come again


class Woke(NamedTuple):
    at_s: float


class Delay(NamedTuple):
    """The answer to a `Measure`."""

    at_s: float
    through_s: float
    since_s: float | None = None
    excuse_s: float = 0.0  # how much of the time since then may not be the application's doing
    cpu_wait_s: float = 0.0  # the application's part of that
    guards_s: tuple[float, ...] = ()  # how much longer than the quickest each event may have taken
    heard_s: float | None = None  # when the application last said anything to this worker
    not_before_s: float = 0.0
    lag_s: float = 0.0  # the worst of late, of the worker or the broker


class Mishap(NamedTuple):
    at_s: float
    kind: str
    cause: str


class Opinion(NamedTuple):
    """Of one Python oracle."""

    at_s: float
    oracle: str
    objection: str | None
    raised: bool


class Stored(NamedTuple):
    """The answer to a `Fetch`."""

    at_s: float
    values: list[tuple[int, str, str, dict[str, Any]]]  # each with its role, output and topic


class Steered(NamedTuple):
    """Choices that the seed does not give."""

    draws: dict[str, list[float]]


Entry = Began | Sent | Received | Woke | Delay | Mishap | Opinion | Stored | Steered
KINDS: dict[str, Any] = dict(zip("BSRWDMOKC", get_args(Entry), strict=True))


class Message(NamedTuple):
    """One line of a scenario's trace."""

    at_s: float  # since the scenario began
    sent: bool
    modality: str  # empty for an output
    name: str
    content: bytes  # JSON, cut short if it is long
    task: str
    step: int
    planned_s: float | None = None

    @classmethod
    def of(cls, entry: Sent | Received, began_s: float) -> "Message":
        modality, planned_s = (entry.modality, entry.planned_s) if isinstance(entry, Sent) else ("", None)
        shown = entry.name[:SHOWN_BYTES], entry.content[:SHOWN_BYTES], entry.task or "", entry.step
        planned_s = None if planned_s is None else planned_s - began_s
        return cls(entry.at_s - began_s, bool(modality), modality, *shown, planned_s)

    def fields(self) -> dict[str, Any]:
        if self.content.count(b"[") + self.content.count(b"{") <= _MOST_BRACKETS:
            with contextlib.suppress(orjson.JSONDecodeError):
                return dict(orjson.loads(self.content))
        return {"shortened": self.content.decode(errors="replace")}


def unpack(packed: bytes) -> Iterator[Entry]:
    stream = io.BytesIO(packed)
    while stream.tell() < len(packed):
        letter, *fields = marshal.load(stream)
        yield KINDS[letter](*fields)


@dataclass(slots=True)
class Primer:
    """An earlier record of the same model, beside which another compresses to about half."""

    content: bytes = b""


class Record:
    """Past `most_bytes` it is no longer whole, and keeps only its last `shown` messages, for the trace."""

    def __init__(self, shown: int, most_bytes: int, primer: Primer | None = None) -> None:
        self._shown, self._most_bytes, self.whole = shown, most_bytes, True
        self._older, self._newer = b"", bytearray()
        self._primer, self._primed = primer, b""
        self._count = 0  # messages in the newer part, since it was last whole
        self._latest: tuple[object, int] = None, 0  # what the latest message is, and where it starts

    def add(self, entry: tuple[Any, ...]) -> None:
        if self.whole:
            self._newer += marshal.dumps(entry)
            self.whole = len(self._newer) < self._most_bytes
        elif entry[0] in "SR" and entry[5] is not None:
            self._show(entry)

    def _show(self, entry: tuple[Any, ...]) -> None:
        """For a message of the trace, once it is no longer whole."""
        if entry[0] == "S" and entry[8] and entry[2:4] == self._latest[0]:
            del self._newer[self._latest[1] :]
        elif (count := self._count + 1) > self._shown:
            self._keep(self._newer)
            self._count = 1
        else:
            self._count = count
        self._latest = entry[2:4], len(self._newer)
        self._newer += marshal.dumps((*entry[:3], entry[3][:SHOWN_BYTES], entry[4][:SHOWN_BYTES], *entry[5:]))

    def compress(self) -> None:
        if self.whole and len(self._newer) > _WORTH_COMPRESSING > len(self._older) // 8:
            self._most_bytes -= len(self._newer)
            self._keep(self._all())

    def _keep(self, entries: bytes | bytearray) -> None:
        self._primed = primed = self._primer.content if self._primer else b""
        packer = zlib.compressobj(6, wbits=-_WINDOW_BITS, memLevel=5, zdict=primed)
        self._older, self._newer = packer.compress(entries) + packer.flush(), bytearray()
        if self._primer and len(primed) < min(len(entries), _PRIMER_BYTES):
            self._primer.content = bytes(entries[:_PRIMER_BYTES])

    def _all(self) -> bytes:
        return zlib.decompressobj(-_WINDOW_BITS, self._primed).decompress(self._older) + self._newer

    def packed(self, draws: dict[str, list[float]] | None) -> bytes | None:
        return (marshal.dumps(("C", draws)) if draws else b"") + self._all() if self.whole else None

    def trace(self, began_s: float) -> list[Message]:
        """Of a run of one stream's readings, it has the last."""
        trace: list[Message] = []
        for entry in unpack(self._all()):
            if isinstance(entry, Sent | Received) and entry.task is not None:
                if isinstance(entry, Sent) and entry.in_stream and trace and trace[-1][2:4] == entry[1:3]:
                    trace.pop()
                trace.append(Message.of(entry, began_s))
        return trace[-self._shown :]


@dataclass(frozen=True, slots=True)
class Seen:
    """An event that was sent, or an output that came."""

    at_s: float  # since the scenario began
    modality: str  # empty for an output
    name: str
    data: dict[str, Any]
    task: str


@dataclass(frozen=True, slots=True)
class Transcript:
    """What an oracle is given. It has the scenario's last 500 messages."""

    index: int
    tasks: list[str]
    messages: list[Seen]

    @property
    def events(self) -> list[Seen]:
        return [each for each in self.messages if each.modality]

    @property
    def outputs(self) -> list[Seen]:
        return [each for each in self.messages if not each.modality]
