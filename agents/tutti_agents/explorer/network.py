"""Runs the shipped network, or one that a user trained, in NumPy."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from tutti_agents.explorer import first_features
from tutti_agents.explorer.features import HEURISTIC, Array, describe
from tutti_agents.explorer.guesses import Guess, however
from tutti_agents.explorer.views import PREDICTED, Deed, Element, View

SHIPPED = Path(__file__).with_name("weights.safetensors")
_Tensors = Mapping[str, NDArray[np.float32]]
_TRIAL = View((1, 1), (Element(0, 0, 1, 1, False, "", False, False),))


def _softmax(logits: NDArray[np.float32], axis: int) -> Array:
    powers = np.exp(logits - logits.max(axis, keepdims=True), dtype=float)
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def _format_2(tensors: _Tensors, view: View, history: Sequence[Deed]) -> Guess:
    """A correction to a heuristic, which `tutti.learning.networks` trains."""
    features = describe(view, history)
    where = features[:, HEURISTIC] + features @ tensors["where"]
    return Guess(_softmax(where, 0), _softmax(features @ tensors["how"] + tensors["usually"], 1))


def _format_1(tensors: _Tensors, view: View, history: Sequence[Deed]) -> Guess:
    """Small networks, whose probabilities are averaged. The first axis is that of its members."""
    own, among, out = ((tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in ("own", "among", "out"))
    alone = np.maximum(first_features.describe(view, history) @ own[0] + own[1], 0)
    # The layer sees each element, and its difference from the mean. The mean's part is the same for all.
    of_element, of_difference = np.split(among[0], 2, 1)
    together = alone @ (of_element + of_difference)
    together += among[1] - alone.mean(1, keepdims=True) @ of_difference
    logits = np.maximum(together, 0, out=together) @ out[0] + out[1]
    return Guess(_softmax(logits[..., 0], 1).mean(0), _softmax(logits[..., 1:], 2).mean(0))


class Learned:
    """The `elements` network, with weights of either format."""

    def __init__(self, weights: bytes) -> None:
        try:
            self._tensors: _Tensors = safetensors.numpy.load(weights)
            self._guess = _format_2 if "where" in self._tensors else _format_1
            trial = self(_TRIAL, ())
            is_sound = np.isfinite(np.append(trial.where, trial.how)).all()
            is_sound &= (trial.where.shape, trial.how.shape) == ((1,), (1, len(PREDICTED)))
        except (SafetensorError, LookupError, ValueError, TypeError):
            is_sound = np.False_
        if not is_sound:
            raise ValueError("these are not the weights of an `elements` network, as safetensors")

    def __call__(self, view: View, history: Sequence[Deed]) -> Guess:
        return self._guess(self._tensors, view, history) if view.elements else however(np.zeros(0))


@cache
def learned(weights: bytes | None = None) -> Learned:
    return Learned(weights or SHIPPED.read_bytes())
