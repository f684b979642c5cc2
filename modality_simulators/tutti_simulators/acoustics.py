"""What comes between a mouth and a microphone: distance, a room's echo, and background noise."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tutti_simulators import espeak
from tutti_simulators.audio import FULL_SCALE, HEADROOM, RATE_HZ, Signal, Sound, power, read_wav

NEAR_M = 0.3  # at which a voice has its full level
_ROOM_M3 = 50
_FIRST_ECHO_S = 0.005
_LOOP_SAMPLES = 20 * RATE_HZ
_ENGINE_HZ = 70  # four cylinders at 2,100 turns a minute
_TALKERS = ("en-us+m1", "en-us+f2", "en+m3", "en+f4", "en-us+m7", "en+f1", "en-us+f3", "en+m2")
_CHATTER = (
    "my cousin said the harvest was rather poor that year although nobody in the village seemed to mind and when "
    "we finally reached the harbour the ferry had already gone so we shared some bread and cheese with a fisherman "
    "who told us about his daughter and her extraordinary collection of shells"
)


def in_room(sound: Sound, echo_s: float, distance_m: float) -> Sound:
    """Polack's model: the direct sound, which falls with distance, and then noise that decays by 60 dB in `echo_s`."""
    signal = sound * (NEAR_M / distance_m)
    if tail := round(echo_s * RATE_HZ):
        response = np.random.default_rng(0).normal(size=tail) * 10 ** (-3 * np.arange(tail) / tail)
        critical_m = 0.057 * np.sqrt(_ROOM_M3 / echo_s)  # where echo and direct sound are equally strong, by Sabine
        response *= distance_m / critical_m / np.linalg.norm(response)
        response = np.concatenate([[1], np.zeros(round(_FIRST_ECHO_S * RATE_HZ)), response])
        size = 1 << (len(sound) + len(response)).bit_length()
        signal = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(response, size))[: len(sound) + tail // 2]
    heard: Sound = (signal / max(1, np.abs(signal).max() / (HEADROOM * FULL_SCALE))).astype(np.int16)
    return heard


def _car() -> Signal:
    """The road's rumble, which falls by 6 dB an octave above 100 Hz, and the engine's hum."""
    hz, at_s = np.fft.rfftfreq(_LOOP_SAMPLES, 1 / RATE_HZ), np.arange(_LOOP_SAMPLES) / RATE_HZ
    road = np.fft.irfft(
        np.fft.rfft(np.random.default_rng(0).normal(size=_LOOP_SAMPLES)) * (hz > 20) / np.hypot(hz, 100)
    )
    engine = sum(np.sin(2 * np.pi * _ENGINE_HZ * order * at_s + order**2) / order for order in range(1, 7))
    mixed: Signal = road / road.std() + 0.4 * engine
    return mixed


def _babble() -> Signal:
    mixed = np.zeros(_LOOP_SAMPLES)
    for number, talker in enumerate(_TALKERS):
        talk = espeak.spoken(_CHATTER, talker, 0.9 + 0.05 * number)
        mixed += np.resize(np.roll(talk, len(talk) * number // len(_TALKERS)), _LOOP_SAMPLES) / np.sqrt(power(talk))
    return mixed


NOISES = {"car": _car, "babble": _babble}


def noise_loop(noise: str, folder: Path) -> NDArray[np.float32]:
    """With a power of 1."""
    signal = NOISES[noise]() if noise in NOISES else read_wav(folder / noise)
    if signal.std() < 1e-3:
        raise ValueError(f"{folder / noise} is silent")
    loop: NDArray[np.float32] = ((signal - signal.mean()) / signal.std()).astype(np.float32)
    return loop
