"""Finds where each word lies in a sound, by warping it onto espeak-ng saying the words one by one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tutti_simulators import espeak
from tutti_simulators.audio import RATE_HZ, Signal, Sound

Span = tuple[float, float]  # from and until, in seconds

_HOP, _WINDOW, _BANDS, _CEPSTRA = 160, 400, 26, 10
_STEP_COSTS = np.array([0.4, 0, 0, 0.3])[:, None]  # of going on by 0 to 3 frames of the words, in one of the sound
_QUIET = 10**-3.5  # of the loudest frame's energy
_MISFIT = 1.5  # the cost of a loud frame in a pause; unlike frames cost about 1
_MELS = np.log1p(np.fft.rfftfreq(_WINDOW, 1 / RATE_HZ) / 700) / np.log1p(6000 / 700) * (_BANDS + 1)
_FILTERS = np.fmax(0, 1 - np.abs(_MELS[:, None] - np.arange(1, _BANDS + 1)))
_COSINES = np.cos(np.pi / _BANDS * (np.arange(_BANDS)[:, None] + 0.5) * np.arange(_CEPSTRA))


def _bands(sound: Sound) -> Signal:
    padded = np.pad(sound.astype(float), (_WINDOW - _HOP) // 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    bands: Signal = np.abs(np.fft.rfft(windows)) ** 2 @ _FILTERS
    return bands


def _is_loud(bands: Signal) -> NDArray[np.bool_]:
    """Well above the hiss of a recording too."""
    energy = bands.sum(axis=1)
    loud: NDArray[np.bool_] = energy > np.clip(3 * np.percentile(energy, 5), _QUIET * energy.max(), energy.max() / 50)
    return loud


def _features(bands: Signal, loud: NDArray[np.bool_]) -> Signal:
    """Unit vectors, from which what is the speaker's or the microphone's has been taken out."""
    cepstra = np.log(bands + 1e-6 * bands.max()) @ _COSINES
    cepstra = (cepstra - cepstra[loud].mean(axis=0)) / (cepstra[loud].std(axis=0) + 1e-9)
    features: Signal = cepstra / (np.linalg.norm(cepstra, axis=1, keepdims=True) + 1e-9)
    return features


def word_spans(sound: Sound, words: Sequence[str], language: str) -> list[Span]:
    bands = _bands(sound)
    alone = [each[_is_loud(each)] for each in (_bands(espeak.spoken(word, language)) for word in words)]
    if not (loud := _is_loud(bands)).any() or not (length := sum(map(len, alone))):
        return [(0.0, 0.0)] * len(words)
    stride = 1 + length // (2 * int(loud.sum()))  # or quick speech could not keep up
    alone = [each[::stride] for each in alone]
    # The states are the words' frames, and a pause, marked -1, on either side of each word.
    owners = np.array([-1, *(it for place, each in enumerate(alone) for it in (*[place] * len(each), -1))])
    wanted, is_pause = np.zeros((len(owners), _CEPSTRA)), owners < 0
    wanted[~is_pause] = _features(joined := np.concatenate(alone), np.ones(len(joined), bool))
    totals, steps = np.full(len(owners), np.inf), np.empty((len(bands), len(owners)), np.uint8)
    totals[0], ways = 0, np.full((len(_STEP_COSTS), len(owners)), np.inf)
    for frame, feature in enumerate(_features(bands, loud)):
        for step in range(len(ways)):
            ways[step, step:] = totals[: len(owners) - step]
        steps[frame] = (costs := ways + _STEP_COSTS).argmin(axis=0)
        totals = costs.min(axis=0) + np.where(is_pause, _MISFIT * loud[frame], 1 - wanted @ feature)
    last = int(np.flatnonzero(np.isfinite(totals))[-1])
    state, heard = last - int(totals[last - 1] < totals[last]), np.empty(len(bands), int)
    for frame in reversed(range(len(bands))):
        heard[frame], state = owners[state], state - int(steps[frame, state])
    spans, end = [], 0
    for place in range(len(words)):
        found = np.flatnonzero(heard == place)
        start, end = (int(found[0]), int(found[-1]) + 1) if len(found) else (end, end)
        spans.append((start * _HOP / RATE_HZ, end * _HOP / RATE_HZ))
    return spans
