"""A speaker and a speech recogniser."""

from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

from tutti_simulators.body import Body
from tutti_simulators.simulator import Argument, Field, Simulator

_ONSET_S = 0.12


class Speech(Simulator):
    modality = "speech"
    arguments: ClassVar = {
        "text": Argument(str, "The words. By default the event's name, with spaces for underscores"),
        "confidence": Argument(float, "The recogniser's confidence, in place of a drawn one", 0, 1),
    }
    fields: ClassVar = {
        "text": Field(str, "The words recognised"),
        "confidence": Field(float, "0 to 1"),
        "duration_s": Field(float, "Length of the utterance, which ends as the event is sent"),
    }

    def __init__(self, body: Body, noise: Random) -> None:
        super().__init__(body, noise)
        self._characters_per_s = noise.uniform(13, 19)  # about 140 to 200 words a minute
        self._clarity = noise.uniform(15, 40)

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        text = arguments.get("text", name.replace("_", " "))
        duration_s = round(_ONSET_S + len(text) / self._characters_per_s * self.noise.uniform(0.9, 1.1), 3)
        drawn = round(self.noise.betavariate(self._clarity, 2), 3)
        return duration_s, {"text": text, "confidence": arguments.get("confidence", drawn), "duration_s": duration_s}
