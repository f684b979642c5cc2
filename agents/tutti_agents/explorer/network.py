"""Runs the shipped network, or one that a user trained, in NumPy."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from tutti_agents.explorer.features import FEATURES, Array, describe
from tutti_agents.explorer.guesses import Guess, however
from tutti_agents.explorer.views import Deed, View

SHIPPED = Path(__file__).with_name("weights.safetensors")
_LAYERS = ("own", "among", "out")


def _softmax(logits: NDArray[np.float32], axis: int) -> Array:
    powers = np.exp(logits - logits.max(axis, keepdims=True), dtype=float)
    return np.asarray(powers / powers.sum(axis, keepdims=True))


class Learned:
    """The `elements` network, which `tutti.learning.networks` trains. The first axis is that of its members."""

    def __init__(self, weights: bytes) -> None:
        try:
            self._tensors: Mapping[str, NDArray[np.float32]] = safetensors.numpy.load(weights)
            self._logits(np.zeros((1, FEATURES), np.float32))
        except (SafetensorError, KeyError, ValueError, TypeError):
            raise ValueError("these are not the weights of an `elements` network, as safetensors") from None

    def __call__(self, view: View, history: Sequence[Deed]) -> Guess:
        if not view.elements:
            return however(np.zeros(0))
        logits = self._logits(describe(view, history))
        return Guess(_softmax(logits[..., 0], 1).mean(0), _softmax(logits[..., 1:], 2).mean(0))

    def _logits(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        own, among, out = ((self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]) for name in _LAYERS)
        alone = np.maximum(features @ own[0] + own[1], 0)
        # The layer sees each element, and its difference from the mean. The mean's part is the same for all.
        of_element, of_difference = np.split(among[0], 2, 1)
        together = alone @ (of_element + of_difference)
        together += among[1] - alone.mean(1, keepdims=True) @ of_difference
        return np.asarray(np.maximum(together, 0, out=together) @ out[0] + out[1])


@cache
def learned(weights: bytes | None = None) -> Learned:
    return Learned(weights or SHIPPED.read_bytes())
