"""What every network can do, and the one that ships: it scores each element from its features."""

from collections.abc import Sequence
from random import Random
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tutti.learning.traces import Step
from tutti_agents.explorer import FEATURES, PREDICTED, ROLE_COLUMNS, Array, describe

_MEMBERS, _WIDTH = 8, 32
_ROLES_HIDDEN = 0.3  # of steps, as another toolkit's tags may mean nothing here
_DROPPED = 0.2


class Network(nn.Module):
    epochs: ClassVar[int]
    rate: ClassVar[float]
    decay: ClassVar[float] = 0.0  # of the weights, outside the loss
    batch: ClassVar[int]
    evens_families: ClassVar[bool] = True

    @staticmethod
    def learns_from(step: Step) -> bool:
        raise NotImplementedError

    def loss(self, steps: Sequence[Step], random: Random) -> Tensor:
        """For each step. `random` is for augmentation."""
        raise NotImplementedError

    def scores(self, step: Step) -> dict[str, Array]:
        """For each element, by each way that the network has of scoring it."""
        raise NotImplementedError


class _Layers(nn.Module):
    """A linear layer for each member."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(_MEMBERS, inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(_MEMBERS, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight + self.bias


class Elements(Network):
    """Small networks, whose probabilities are averaged. Each sees an element, and how it differs from the rest."""

    epochs, rate, decay, batch = 2, 3e-3, 0.1, 64

    def __init__(self) -> None:
        super().__init__()
        self.own = _Layers(FEATURES, _WIDTH)
        self.among = _Layers(2 * _WIDTH, _WIDTH)
        self.out = _Layers(_WIDTH, 1 + len(PREDICTED))

    @staticmethod
    def learns_from(step: Step) -> bool:
        return step.deed.target >= 0 and step.deed.kind in PREDICTED

    def forward(self, features: Tensor, owners: Tensor) -> Tensor:
        """`owners` has a row for each step, which marks its elements."""
        alone = self.own(functional.dropout(features.expand(_MEMBERS, -1, -1), _DROPPED, self.training)).relu()
        means = owners.T @ (owners / owners.sum(1, keepdim=True) @ alone)
        return self.out(self.among(torch.cat([alone, alone - means], 2)).relu())

    def loss(self, steps: Sequence[Step], random: Random) -> Tensor:
        tables = [describe(step.deed.view, step.history) for step in steps]
        for table in tables:
            table[:, :ROLE_COLUMNS] *= random.random() > _ROLES_HIDDEN
        counts = torch.tensor([len(table) for table in tables])
        owners = torch.eye(len(steps)).repeat_interleave(counts, 1)
        logits = self(torch.as_tensor(np.concatenate(tables)), owners)
        chosen = logits[:, counts.cumsum(0) - counts + torch.tensor([step.deed.target for step in steps])]
        where = (logits[:, None, :, 0] + owners.log()).logsumexp(2) - chosen[..., 0]
        kinds = [PREDICTED.index(step.deed.kind) for step in steps]
        return (where - chosen[..., 1:].log_softmax(2)[:, range(len(steps)), kinds]).mean(0)

    def scores(self, step: Step) -> dict[str, Array]:
        features = torch.as_tensor(describe(step.deed.view, step.history))
        return {"": self(features, torch.ones(1, len(features)))[..., 0].softmax(1).mean(0).numpy(force=True)}
