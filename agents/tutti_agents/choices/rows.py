"""A designed case, as a scenario takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tutti_agents.judge.oracles import Defect, Violation
from tutti_agents.program.definitions import Property
from tutti_agents.program.operations import equal, member, show
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Settings

TASK = "design"  # that its checks are counted under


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

    def judge(self, latest: Mapping[str, dict[str, Any]]) -> Violation | None:
        """`latest` has the last of each output."""
        for each in self.expectations:
            got: Any = latest.get(each.output)
            for key in each.path:
                got = member(got, key)
            place = ".".join((each.output, *each.path))
            if not each.path and (got is not None) != each.value:
                wanted, seen = (
                    (f"the output `{place}`", "none came") if each.value else (f"no output `{place}`", "one came")
                )
            elif each.path and not _is_same(got, each.value):
                wanted = f"`{place}` to be {show(each.value)}"
                seen = f"it was {show(got)}" if each.output in latest else f"no `{each.output}` came"
            else:
                continue
            return Violation(Property.EXPECTATION, TASK, 0, Defect.UNTRUE, f"{wanted} for {self.name}", seen)
        return None


def _is_same(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, float) and type(got) in (int, float):
        return bool(abs(got - wanted) <= 1e-9 * max(1, abs(wanted)))
    return equal(got, wanted)
