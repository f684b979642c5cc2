"""The keys of `[faults.MODALITY]` that describe a sensor's own faults. `docs/simulators.md` says what each means."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from tutti.language.words import seconds
from tutti.suite.values import Table
from tutti_simulators.faults import DRAGGED, KINDS, ROLLOVER, SATURATED, Fault

_ONLY_FOR = {ROLLOVER: "gps", DRAGGED: "gps", SATURATED: "magnetometer"}
_LONGEST_S = 1e8


def _ends(value: Any) -> list[Any]:
    """Of one value, a list of two, or `low..high`."""
    ends = value if isinstance(value, list) else value.split("..") if isinstance(value, str) else [value]
    return ends * 2 if len(ends) == 1 else ends


def _durations(value: Any) -> list[float]:
    texts = [str(each).strip() for each in _ends(value)]
    return [seconds(each.removeprefix("-")) * (-1 if each.startswith("-") else 1) for each in texts]


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("a range goes from its lower end to its higher")
    return ends


_Time = Annotated[float, Field(ge=0, le=_LONGEST_S)]
_Shift = Annotated[float, Field(ge=-_LONGEST_S, le=_LONGEST_S)]
_Share = Annotated[float, Field(gt=-1, le=1)]
_Size = Annotated[float, Field(gt=0, le=10_000)]
_Times = Annotated[tuple[_Time, _Time], BeforeValidator(_durations), AfterValidator(_ordered)]
_Sizes = Annotated[tuple[_Size, _Size], BeforeValidator(_ends), AfterValidator(_ordered)]


class Spell(Table):
    chance: float = Field(default=1, gt=0, le=1)
    at: _Times = (0.0, 0.0)
    lasts: _Times | None = None


class Jump(Spell):
    by: Annotated[tuple[_Shift, _Shift], BeforeValidator(_durations), AfterValidator(_ordered)] = (-3600.0, 3600.0)


class Drift(Spell):
    by: Annotated[tuple[_Share, _Share], BeforeValidator(_ends), AfterValidator(_ordered)] = (-1e-4, 1e-4)


class Drag(Spell):
    speed: _Sizes = (1.0, 5.0)
    bearing: Annotated[tuple[float, float], BeforeValidator(_ends), AfterValidator(_ordered)] = (0.0, 360.0)


class Saturation(Spell):
    range: _Sizes = (1200.0, 1200.0)


class HardwareFaults(Table):
    frozen: Spell | None = None
    clock_jump: Jump | None = None
    clock_drift: Drift | None = None
    week_rollover: Spell | None = None
    dragged: Drag | None = None
    saturated: Saturation | None = None

    def hardware(self) -> tuple[Fault, ...]:
        given = ((kind, dict(spell)) for kind in KINDS if (spell := getattr(self, kind)) is not None)
        return tuple(
            Fault(
                *(kind, it["chance"], it["at"], it["lasts"]),
                size=it.get("by") or it.get("speed") or it.get("range") or (0.0, 0.0),
                bearing_deg=it.get("bearing", (0.0, 360.0)),
            )
            for kind, it in given
        )

    def misfits(self, modality: str) -> list[tuple[str, str]]:
        """Each key that is for another sensor, with what is wrong."""
        wrong = (each.kind for each in self.hardware() if _ONLY_FOR.get(each.kind, modality) != modality)
        return [(kind, f"`{kind}` is a fault of {_ONLY_FOR[kind]}, and not of {modality}") for kind in wrong]
