"""Faults of the network and of devices, drawn from a scenario's seed, and what they leave an oracle to demand."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from operator import is_
from random import Random

from tutti_agents.judge import Watch
from tutti_agents.program import Event, Form, Interaction, Shape, Trial
from tutti_agents.totals import Sums
from tutti_agents.wire import Outgoing
from tutti_simulators.faults import Fault, Hardware

OFFLINE, ONLINE = "offline", "online"  # the `control` events of a device that disconnects
_OVERTAKEN_BY_S = 0.002


@dataclass(frozen=True, slots=True)
class Faults:
    """Of one modality. Each share is of its events."""

    loss: float = 0.0
    duplicate: float = 0.0
    delay: float = 0.0
    delay_s: tuple[float, float] = (0.05, 0.3)
    reorder: float = 0.0
    skew_s: float = 0.0  # each device's clock is off by up to this, either way
    disconnect: float = 0.0
    offline_s: float = 2.0
    hardware: tuple[Fault, ...] = ()


@dataclass(slots=True, unsafe_hash=True)  # so that it can be a default
class Handling:
    """What becomes of one event."""

    lost: bool = False
    copies: int = 1
    hold_s: float = 0.0
    overtaken: bool = False  # by the next event
    skew_s: float = 0.0
    disconnects: bool = False
    encoded: Sequence[Outgoing] | None = field(default=None, compare=False)  # as it set out, if it is held


CLEAN = Handling()


@dataclass(slots=True)
class Disturbed:
    """A trial as it will arrive."""

    watch: Watch
    order: Sequence[int]  # of those events that arrive, the positions in the trial as it was planned
    excusable: bool = False  # a failure may be the injection's doing
    judged: bool = True  # if not, any number of outputs up to one for each message is right
    derailing: bool = False  # the application may not do what the model goes on from


class Injector:
    def __init__(self, faults: Mapping[str, Faults], random: Random, sums: Sums) -> None:
        self.faults, self._random, self._sums = faults, random, sums
        self._skews_s: dict[tuple[int, str], float] = {}
        self._offline_until_s: dict[tuple[int, str], float] = {}

    def handling(self, role: int, modality: str, now_s: float) -> Handling:
        if (faults := self.faults.get(modality)) is None:
            return CLEAN
        device, random = (role, modality), self._random
        if device not in self._skews_s:
            self._skews_s[device] = random.uniform(-faults.skew_s, faults.skew_s)
        kinds = ("disconnect", "loss", "duplicate", "delay", "reorder")
        drawn = [kind for kind in kinds if random.random() < getattr(faults, kind)]
        hold_s, offline = random.uniform(*faults.delay_s), now_s < self._offline_until_s.get(device, now_s)
        kind = "loss" if offline else drawn[0] if drawn else "skew" if faults.skew_s else None
        if kind is None:
            return CLEAN
        if kind == "disconnect":
            self._offline_until_s[device] = now_s + faults.offline_s
        self._sums.injected[kind] += 1
        return Handling(
            lost=kind in ("loss", "disconnect"),
            copies=2 if kind == "duplicate" else 1,
            hold_s=hold_s if kind == "delay" else 0.0,
            overtaken=kind == "reorder",
            skew_s=self._skews_s[device],
            disconnects=kind == "disconnect",
        )


class Sensors:
    """A scenario's sensors, each with the faults that it has drawn."""

    def __init__(self, faults: Mapping[str, Faults], key: int, spared: Collection[str], sums: Sums) -> None:
        self._faults, self._key, self._spared, self._sums = faults, key, spared, sums
        self._made: dict[tuple[int, str], Hardware] = {}

    def __call__(self, event: Event) -> Hardware | None:
        faults, device = self._faults.get(event.modality), (event.role, event.modality)
        if faults and faults.hardware and device not in self._made:
            random = Random(f"{self._key} {event.role} {event.modality}")  # whichever device is used first
            self._made[device] = Hardware(faults.hardware, random, self._spared, partial(_count, self._sums))
        return self._made.get(device)


def _count(sums: Sums, kind: str) -> None:
    sums.injected[kind] += 1


def disturb(task: Interaction, trial: Trial, handlings: Sequence[Handling]) -> Disturbed:
    """An application may fuse by arrival or by timestamp. A trial is judged only if both give what was planned."""
    if all(map(is_, handlings, repeat(CLEAN))):
        return Disturbed(Watch(task, trial), range(len(handlings)))
    offsets_s = trial.offsets_s
    for place, each in enumerate(handlings[:-1]):
        if each.overtaken:
            each.hold_s = offsets_s[place + 1] - offsets_s[place] + _OVERTAKEN_BY_S
    lost = [place for place, each in enumerate(handlings) if each.lost]
    order = sorted(set(range(len(handlings))) - set(lost), key=lambda place: offsets_s[place] + handlings[place].hold_s)
    arrivals_s = [offsets_s[place] + handlings[place].hold_s for place in order]
    stamps_s = [offsets_s[place] + handlings[place].skew_s for place in order]
    kept = [handlings[place] for place in order]
    shape, gap, judged = trial.shape, trial.gap, bool(kept)
    if lost and (task.form is not Form.REDUNDANT or not kept):
        shape, gap = Shape.PARTIAL, None
    elif lost or shape is Shape.PROPER:
        shape, gap = Shape.PROPER, (0, len(kept) - 1) if len(kept) > 1 else None
    if gap is not None:
        judged = all(_as_planned(task, shape, gap, times_s) for times_s in (arrivals_s, stamps_s))
    arriving = Trial(shape, tuple(trial.events[place] for place in order), tuple(arrivals_s), gap, trial.measuring)
    extra = [place for place, each in enumerate(kept) for _ in range(each.copies - judged)] * (not task.silent)
    watch = Watch(task, arriving, allowed=extra) if judged else Watch(task, replace(arriving, gap=None), [], extra)
    excusable = bool(lost or extra) or any(each.skew_s for each in kept)
    derailing = not judged or (bool(lost) and shape is not Shape.PROPER and trial.shape is Shape.PROPER)
    return Disturbed(watch, order, excusable and shape is not Shape.PARTIAL, judged, derailing or bool(extra))


def _as_planned(task: Interaction, shape: Shape, gap: tuple[int, int], times_s: Sequence[float]) -> bool:
    window_s, margin_s = task.settings.window_s, task.settings.margin_s - 1e-9
    if shape is Shape.PROPER:
        return max(times_s) - min(times_s) <= window_s - margin_s
    return min(times_s[gap[1] :]) - max(times_s[: gap[1]]) >= window_s + margin_s
