"""Adds a modality, a heart-rate strap, and an encoding, InfluxDB's line protocol."""

from collections.abc import Mapping
from typing import Any, ClassVar

from tutti_simulators import Argument, Block, Field, Sample, Settings, Simulator


class PulseSettings(Settings):
    resting_bpm: float = 65


class Pulse(Simulator):
    modality = "pulse"
    settings_type = PulseSettings
    settings: PulseSettings
    arguments: ClassVar = {"effort": Argument(float, "From 0, at rest, to 1", 0, 1)}
    fields: ClassVar = {"bpm": Field(int, "Beats a minute")}

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        true_bpm = self.settings.resting_bpm + 120 * arguments.get("effort", 0)
        reading = Sample(60 / true_bpm, name, {"bpm": round(self.noise.gauss(true_bpm, 2))})
        return Block(self.modality, (reading,), truth={"bpm": true_bpm})


def encode_influx(modality: str, name: str, data: dict[str, Any], unix_s: float) -> list[bytes]:
    numbers = ",".join(f"{key}={value}" for key, value in data.items() if isinstance(value, int | float))
    return [f"{modality} {numbers} {int(unix_s * 1e9)}".encode()]
