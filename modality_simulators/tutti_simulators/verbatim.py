"""Messages that no sensor produces: they take no time, and their arguments are their data."""

from collections.abc import Mapping
from typing import Any

from tutti_simulators.simulator import Block, Sample, Simulator


class Verbatim(Simulator):
    arguments = None

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        return Block(self.modality, (Sample(0.0, name, dict(arguments)),))


class Task(Verbatim):
    modality = "task"


class Control(Verbatim):
    modality = "control"
