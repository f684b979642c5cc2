"""Holds every sound of a run. It travels to the workers in the settings, so they need no file and no synthesiser."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutti_simulators.acoustics import NEAR_M, in_room, noise_loop
from tutti_simulators.audio import FRAME_SAMPLES
from tutti_simulators.voices import ESPEAK, RECORDINGS, Speaker, Take, Unrecorded, speakers_of, take_of

DRY = (0.0, NEAR_M)
_MOST_BYTES = 512 * 2**20  # over four hours


class Manner(NamedTuple):
    speaker: Speaker
    rate: float
    language: str
    room: tuple[float, float]  # its echo in seconds, and the distance in metres


@dataclass(slots=True, eq=False)
class Studio:
    folder: Path = Path()  # in which the names of files begin
    is_closed: bool = False  # if so it is on a worker, which has no voice's files
    asked: dict[str, None] | None = None  # if given, it only notes here the texts that are asked of it
    _speakers: dict[str, list[Speaker]] = field(default_factory=dict)
    _takes: dict[tuple[str, Manner], Take] = field(default_factory=dict)
    _loops: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    _bytes: int = 0

    def speakers(self, voice: str) -> list[Speaker]:
        if voice not in self._speakers:
            self._speakers[voice] = speakers_of(voice, self.folder)
        return self._speakers[voice]

    def loop(self, noise: str) -> NDArray[np.float32] | None:
        if noise != "white" and self.asked is None and noise not in self._loops:
            self._loops[noise] = noise_loop(noise, self.folder)
        return self._loops.get(noise)

    def has_yet_to_make(self, text: str, manner: Manner) -> bool:
        return manner.speaker.kind == ESPEAK and (text, manner) not in self._takes

    def take(self, text: str, manner: Manner) -> Take:
        if self.asked is not None:
            self.asked[text] = None
            return Take(np.zeros(FRAME_SAMPLES, np.int16), [(0.0, 0.0)] * len(text.split()))
        manner = manner._replace(rate=1.0) if manner.speaker.kind == RECORDINGS else manner
        if (take := self._takes.get((text, manner))) is not None:
            return take
        if self.is_closed and manner.speaker.kind != ESPEAK:  # which needs none
            raise ValueError(
                f"no sound was made for {text[:200]!r}, as that text was not foreseen before the run; "
                "list it in `phrases` under [simulators.speech]"
            )
        take = take_of(text, manner.speaker, manner.rate, manner.language)
        take = take if manner.room == DRY else Take(in_room(take.sound, *manner.room), take.spans)
        if self._bytes < _MOST_BYTES:
            self._takes[text, manner], self._bytes = take, self._bytes + take.sound.nbytes
        return take

    def stock(self, manners: Iterable[Manner], needed: Iterable[str], possible: Iterable[str] = ()) -> None:
        """What is only `possible` need not have been recorded."""
        wanted, missing = dict.fromkeys(possible, False) | dict.fromkeys(needed, True), dict[str, None]()
        for manner, text in product(sorted(manners, key=repr), wanted):  # so each voice is loaded once
            try:
                self.take(text, manner)
            except Unrecorded as error:
                missing |= {str(error): None} if wanted[text] else {}
            if self._bytes >= _MOST_BYTES and manner.speaker.kind == ESPEAK:
                break
            if self._bytes >= _MOST_BYTES:
                raise ValueError("the run's speech takes over 512 MiB; use fewer texts, voices, rates or rooms")
        if missing:
            more = f", and {len(missing) - 20:,} more" * (len(missing) > 20)
            raise ValueError(f"these recordings are missing: {', '.join(list(missing)[:20])}{more}")
