"""What a worker needs of a wire format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from tutti_agents.program import State


@dataclass(frozen=True, slots=True)
class Identity:
    """Who a simulated person is to the application."""

    name: str
    fields: dict[str, Any] = field(default_factory=dict)
    password: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)  # with its key


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    qos: int | None = None  # None for the connection's
    retain: bool = False
    properties: dict[str, Any] | None = None  # MQTT 5's


class Listener(Protocol):
    def output(
        self, role: int, name: str, fields: dict[str, Any], content: bytes, at_s: float, topic: str, is_change: bool, /
    ) -> None:
        """A state that comes again as it was is no change, and so no output, but perhaps news to this scenario."""

    def malformed(self, problem: str) -> None: ...

    def undecodable(self, name: str, /) -> None:
        """As `malformed`, where the suite does not hold that against the application."""

    def cleared(self, topic: str, /) -> None:
        """The application has removed the value that was retained there."""


class Line(Protocol):
    """One scenario's place on the wire."""

    def encode(
        self, role: int, modality: str, name: str, data: dict[str, Any], unix_s: float, content: bytes | None = None
    ) -> Sequence[Outgoing]:
        """`content` is `data` as JSON, if the caller has that. Raises ValueError if the format cannot hold it."""

    def refresh(self) -> None:
        """The model's variables may have changed, and with them which outputs are this scenario's."""

    def linger(self) -> None:
        """Its scenario has ended. An output that a running one could own is not this one's any more."""

    def close(self) -> None: ...


class Dialect(Protocol):
    handshakes: bool  # whether sessions open with `start` and `ready`
    unreadable: int  # messages on the topic of an output, but not in its format

    def filters(self) -> list[str]: ...

    def common_filters(self) -> list[str]:
        """Those of `filters` that `own_filters` cannot stand for."""

    def own_filters(self, session: str, identities: Sequence[Identity]) -> list[str]:
        """For one scenario's outputs alone. A message fits none of these together with any other filter."""

    def attach(self, session: str, identities: Sequence[Identity], state: State, listener: Any) -> Line:
        """`listener` is a `Listener`, or None where nothing can come."""

    def receive(self, topic: str, payload: bytes, retained: bool, at_s: float) -> bool:
        """False if it was nobody's."""
