"""TTT's built-in functions. The compiler reads their signatures, and routines call them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from tutti_agents.program.state import State
from tutti_simulators import geodesy


@dataclass(frozen=True, slots=True)
class Builtin:
    call: Callable[..., Any]
    parameters: tuple[str, ...]
    result: Literal["int", "float", "like arguments"]
    optional: int = 0  # how many of the last parameters may be left out
    variadic: bool = False
    numeric: bool = True  # whether every argument must be a number
    stateful: bool = False  # whether it gets the scenario's state first


def _randint(state: State, low: float, high: float) -> int:
    if math.ceil(low) > math.floor(high):
        raise ValueError(f"there is no whole number from {low} to {high}")
    return state.values.integer(math.ceil(low), math.floor(high))


def _one_of(state: State, *options: Any) -> Any:
    return options[state.values.integer(0, len(options) - 1)]


def _round(value: float, digits: float | None = None) -> float:
    """Halves go away from zero, as people expect."""
    if digits is not None and not -15 <= digits <= 15:
        raise ValueError(f"cannot round to {digits} digits")
    scale = 10.0 ** int(digits or 0)
    rounded = math.copysign(math.floor(abs(value) * scale + 0.5), value)
    return int(rounded) if digits is None else rounded / scale


_TWO_PLACES = ("lat1", "lon1", "lat2", "lon2")
_A_WAY = ("lat", "lon", "bearing", "distance")

BUILTINS: dict[str, Builtin] = {
    "uniform": Builtin(lambda s, low, high: s.values.uniform(low, high), ("low", "high"), "float", stateful=True),
    "normal": Builtin(lambda s, mean, sd: s.values.normal(mean, sd), ("mean", "sd"), "float", stateful=True),
    "randint": Builtin(_randint, ("low", "high"), "int", stateful=True),
    "one_of": Builtin(_one_of, ("a",), "like arguments", variadic=True, numeric=False, stateful=True),
    "abs": Builtin(abs, ("x",), "like arguments"),
    "min": Builtin(min, ("a", "b"), "like arguments", variadic=True),
    "max": Builtin(max, ("a", "b"), "like arguments", variadic=True),
    "round": Builtin(_round, ("x", "digits"), "int", optional=1),
    "now": Builtin(lambda s: s.now_s - s.started_s, (), "float", stateful=True),
    "distance": Builtin(geodesy.distance, _TWO_PLACES, "float"),
    "bearing": Builtin(geodesy.bearing, _TWO_PLACES, "float"),
    "destination_lat": Builtin(lambda *way: geodesy.destination(*way)[0], _A_WAY, "float"),
    "destination_lon": Builtin(lambda *way: geodesy.destination(*way)[1], _A_WAY, "float"),
}
