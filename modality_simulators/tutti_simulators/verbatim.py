"""Messages that no sensor produces: they take no time, and their arguments are their data."""

from collections.abc import Mapping
from typing import Any

from tutti_simulators.simulator import Simulator


class Verbatim(Simulator):
    arguments = None

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        return 0.0, dict(arguments)


class Task(Verbatim):
    modality = "task"


class Control(Verbatim):
    modality = "control"
