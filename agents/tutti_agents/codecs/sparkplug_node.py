"""What a Sparkplug B 3.0 edge node must publish, and when. It has no I/O and no clock."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from tutti_agents.codecs.misfits import described
from tutti_agents.codecs.sparkplug import Sparkplug, payload_of
from tutti_agents.codecs.sparkplug_metrics import Reading, flattened, reading

Message = tuple[str, bytes, int, bool]  # topic, payload, QoS, retain

_BD_SEQ, _REBIRTH = "bdSeq", "Node Control/Rebirth"
_MAX_DEVICES = 1000
_MAX_METRICS = 10_000  # of the node, and of each device
_MAX_ID_BYTES = 20_000  # so that three fit in a topic
# Sparkplug's three, and those for which a broker may cut a client off.
_NOT_IN_AN_ID = re.compile(r"[/+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def _checked(what: str, name: str) -> str:
    if not isinstance(name, str) or not name:
        raise ValueError(f"a Sparkplug {what} id must be text that is not empty, and not {described(name)}")
    if found := _NOT_IN_AN_ID.search(name):
        raise ValueError(f"a Sparkplug {what} id cannot hold {found[0]!r}, as {described(name)} does")
    if len(name.encode()) > _MAX_ID_BYTES:
        raise ValueError(f"a Sparkplug {what} id cannot be longer than {_MAX_ID_BYTES:,} bytes")
    return name


class EdgeNode:
    """Messages must be published in the order that they are given, as each has the next `seq`."""

    def __init__(self, group: str, name: str) -> None:
        self.group, self.name = _checked("group", group), _checked("edge node", name)
        self._latest: dict[str | None, dict[str, Reading]] = {None: {}}  # by device; the node's own are under None
        self._state: Literal["unborn", "alive", "dead"] = "unborn"
        self._wills = self._seq = 0

    def will(self, unix_s: float) -> Message:
        """For the next CONNECT. Its `bdSeq` lets a host tell this connection's death from that of an earlier one."""
        self._wills += 1
        self._state = "unborn"
        return self._death(unix_s)

    def filters(self) -> list[str]:
        return [self._topic("NCMD"), self._topic("DCMD", "+")]

    def births(self, unix_s: float) -> list[Message]:
        self._state, self._seq = "alive", 0
        own = self._bd_seq() | {_REBIRTH: reading(_REBIRTH, False)}
        return [
            self._next("BIRTH", device, own | metrics if device is None else metrics, unix_s)
            for device, metrics in self._latest.items()
        ]

    def data(self, device: str | None, metrics: dict[str, Any], unix_s: float) -> list[Message]:
        """A birth must list all that will follow it, so a new metric or datatype has the whole node born again."""
        is_new = device not in self._latest
        before = self._latest.get(device, {})
        readings = {
            name: reading(name, value, before[name].datatype if name in before else None)
            for name, value in flattened(metrics)
        }
        is_as_born = all(name in before and before[name].datatype is each.datatype for name, each in readings.items())
        if is_new or not is_as_born:
            self._admit(device, before | readings)
        self._latest.setdefault(device, {}).update(readings)
        if self._state != "alive" or not (is_new or is_as_born):
            births = self.births(unix_s)
        else:
            births = [self._next("BIRTH", device, readings, unix_s)] if is_new else []
        return [*births, self._next("DATA", device, readings, unix_s)]

    def hear(self, topic: str, payload: bytes, unix_s: float) -> list[Message]:
        """After `death` it does not answer, as a clean disconnect would leave the host thinking it alive."""
        if topic != self._topic("NCMD") or self._state == "dead":
            return []
        try:
            is_asked = Sparkplug().decode(payload)["metrics"].get(_REBIRTH) is True
        except ValueError:
            return []
        return self.births(unix_s) if is_asked else []

    def death(self, unix_s: float) -> list[Message]:
        """A broker discards the will at a clean disconnect. The node's death stands for those of its devices."""
        self._state = "dead"
        return [self._death(unix_s)]

    def _admit(self, device: str | None, metrics: Mapping[str, Reading]) -> None:
        if device is not None:
            _checked("device", device)
        elif taken := [name for name in (_BD_SEQ, _REBIRTH) if name in metrics]:
            raise ValueError(f"the metric `{taken[0]}` is Sparkplug's own, and cannot be sent as a node's data")
        if device not in self._latest and len(self._latest) > _MAX_DEVICES:
            raise ValueError(f"the edge node `{self.name}` cannot have more than {_MAX_DEVICES:,} devices")
        if len(metrics) > _MAX_METRICS:
            raise ValueError(f"`{device or self.name}` cannot have more than {_MAX_METRICS:,} Sparkplug metrics")

    def _bd_seq(self) -> dict[str, Reading]:
        return {_BD_SEQ: reading(_BD_SEQ, max(self._wills - 1, 0) % 256)}

    def _death(self, unix_s: float) -> Message:
        return self._topic("NDEATH"), payload_of(self._bd_seq(), round(unix_s * 1000), None), 1, False

    def _next(self, verb: str, device: str | None, metrics: Mapping[str, Reading], unix_s: float) -> Message:
        payload = payload_of(metrics, round(unix_s * 1000), self._seq)
        self._seq = (self._seq + 1) % 256
        return self._topic(f"N{verb}" if device is None else f"D{verb}", device), payload, 0, False

    def _topic(self, kind: str, device: str | None = None) -> str:
        return f"spBv1.0/{self.group}/{kind}/{self.name}" + ("" if device is None else f"/{device}")
