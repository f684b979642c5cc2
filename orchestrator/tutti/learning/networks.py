"""What every network can do, and the one that ships: it scores each element from its features."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tutti.learning.traces import Step
from tutti_agents.explorer import FEATURES, HEURISTIC, PREDICTED, Array

_WHERE_L2 = 0.015  # draws it back to the heuristic wherever families disagree
_HOW_L2 = 0.001


class Network(nn.Module):
    epochs: ClassVar[int]
    rate: ClassVar[float]
    batch: ClassVar[int]
    evens_families: ClassVar[bool] = False  # in the loss, by the root of their size

    @staticmethod
    def learns_from(step: Step) -> bool:
        raise NotImplementedError

    @staticmethod
    def order(steps: Sequence[Step], random: Random) -> list[Step]:
        """The steps of an epoch."""
        raise NotImplementedError

    def loss(self, steps: Sequence[Step], random: Random) -> Tensor:
        """For each step. `random` is for augmentation."""
        raise NotImplementedError

    def scores(self, step: Step) -> dict[str, Array]:
        """For each element, by each way that the network has of scoring it."""
        raise NotImplementedError


class Elements(Network):
    """One layer, which corrects a heuristic. With a hidden layer it did worse on families that it had not seen."""

    epochs, rate, batch = 4, 0.03, 64

    def __init__(self) -> None:
        super().__init__()
        self.where = nn.Parameter(torch.zeros(FEATURES))
        self.how = nn.Parameter(torch.zeros(FEATURES, len(PREDICTED)))
        self.usually = nn.Parameter(torch.zeros(len(PREDICTED)))

    @staticmethod
    def learns_from(step: Step) -> bool:
        return step.deed.target >= 0 and step.deed.kind in PREDICTED

    @staticmethod
    def order(steps: Sequence[Step], random: Random) -> list[Step]:
        """Each family is drawn as often as any other, or the few with long episodes would be all that is learnt."""
        sizes = Counter(step.family for step in steps)
        return random.choices(steps, [1 / sizes[step.family] for step in steps], k=len(steps))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For each row, the logits of the element and of each kind of action on it."""
        return features[:, HEURISTIC] + features @ self.where, features @ self.how + self.usually

    def loss(self, steps: Sequence[Step], random: Random) -> Tensor:
        where, how = self(torch.as_tensor(np.concatenate([step.features for step in steps])))
        counts = torch.tensor([len(step.features) for step in steps])
        owners = torch.eye(len(steps), dtype=torch.bool).repeat_interleave(counts, 1)
        chosen = counts.cumsum(0) - counts + torch.tensor([step.deed.target for step in steps])
        kinds = torch.tensor([PREDICTED.index(step.deed.kind) for step in steps])
        return (
            torch.where(owners, where, -torch.inf).logsumexp(1)
            - where[chosen]
            + functional.cross_entropy(how[chosen], kinds, reduction="none")
            + _WHERE_L2 * self.where.square().sum()
            + _HOW_L2 * self.how.square().sum()
        )

    def scores(self, step: Step) -> dict[str, Array]:
        return {"": self(torch.as_tensor(step.features))[0].softmax(0).numpy(force=True)}
