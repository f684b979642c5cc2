"""A designed case, as a scenario takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Settings


@dataclass(frozen=True, slots=True)
class Expectation:
    name: str
    output: str
    path: tuple[str, ...]  # to a field of the last such output; with none, `value` says whether one must come
    value: Any


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    params: dict[str, Any] = field(default_factory=dict)  # by folded name
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by modality
    expectations: tuple[Expectation, ...] = ()

    def simulators(self, usual: Mapping[str, Settings]) -> Mapping[str, Settings]:
        changed = {
            modality: (usual.get(modality) or SIMULATORS[modality].settings_type()).model_copy(update=values)
            for modality, values in self.settings.items()
        }
        return {**usual, **changed}
