"""Networks from skeleton images to a heat map: Humanoid's (Li et al., ASE 2019), and a smaller one after it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tutti.learning.images import Canvas, Image
from tutti.learning.networks import Network
from tutti.learning.traces import Step
from tutti_agents.explorer import PREDICTED, Array

_FRAMES = 4
_NEIGHBOURS = 4  # steps that stay together, since they share frames
_L2 = 1e-5


def _convolutions(*channels: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU())
        for before, after in pairwise(channels)
    ).to(memory_format=torch.channels_last)


def _merged(coarse: Tensor, fine: Tensor) -> Tensor:
    return coarse[..., : fine.shape[2], : fine.shape[3]] + fine


class _Heat(Network):
    canvas: ClassVar[Canvas]
    convolutions: nn.ModuleList

    @staticmethod
    def learns_from(step: Step) -> bool:
        return step.deed.point is not None and step.deed.kind in PREDICTED

    @staticmethod
    def order(steps: Sequence[Step], random: Random) -> list[Step]:
        groups = [steps[start : start + _NEIGHBOURS] for start in range(0, len(steps), _NEIGHBOURS)]
        random.shuffle(groups)
        return [step for group in groups for step in group]

    def levels(self, steps: Sequence[Step], canvas: Canvas) -> tuple[list[Tensor], Tensor]:
        """Each distinct frame after each convolution, and the four frames of each step. Neighbours share frames."""
        numbers: dict[tuple[int, bool], int] = {}
        frames, sequences = list[Image](), []
        for step in steps:
            for position, deed in enumerate((*[None] * _FRAMES, *step.history, step.deed)[-_FRAMES:], 1):
                if (key := (id(deed), position < _FRAMES)) not in numbers:
                    numbers[key] = len(frames)
                    frames.append(canvas.frame(deed, with_action=key[1]))
                sequences.append(numbers[key])
        levels = [torch.as_tensor(np.stack(frames)).contiguous(memory_format=torch.channels_last)]
        for convolution in self.convolutions:
            levels.append(convolution(levels[-1]))
        return levels[1:], torch.tensor(sequences).view(-1, _FRAMES)

    def vary(self, random: Random) -> Canvas:
        return self.canvas

    def loss(self, steps: Sequence[Step], random: Random) -> Tensor:
        where, how = self(steps, canvas := self.vary(random))
        heat = torch.as_tensor(np.stack([canvas.heat(step.deed) for step in steps])).flatten(1)
        kinds = torch.tensor([PREDICTED.index(step.deed.kind) for step in steps])
        return (
            functional.cross_entropy(where.flatten(1), functional.normalize(heat, 1), reduction="none")
            + functional.cross_entropy(how, kinds, reduction="none")
            + _L2 / 2 * sum(each.square().sum() for each in self.parameters() if each.dim() > 1)
        )

    def scores(self, step: Step) -> dict[str, Array]:
        view, logits = step.deed.view, self([step], self.canvas)[0][0, 0]
        heat = logits.flatten().softmax(0).view_as(logits).numpy(force=True)
        inside = [heat[self.canvas.pixels(view, element[:4])] for element in view.elements]
        return {
            "heat summed": np.array([h.sum() for h in inside]),
            "heat averaged": np.array([h.mean() for h in inside]),
        }


class Published(_Heat):
    epochs, rate, batch = 3, 1e-3, 16
    canvas = Canvas(180, 320)

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = _convolutions(3, 16, 32, 64, 64, 64)
        self.squeezes = nn.ModuleList(nn.Conv2d(64, 1, 1) for _ in range(3))
        self.memories = nn.ModuleList(nn.LSTM(cells, cells, batch_first=True) for cells in (920, 240, 60))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(1, 1, 2 * times, times, times // 2) for times in (2, 2, 8))
        self.kind = nn.Linear(60, len(PREDICTED))
        for up in self.ups:  # each begins as bilinear interpolation
            slope = 1 - (torch.arange(2 * up.stride[0]) - up.stride[0] + 0.5).abs() / up.stride[0]
            up.weight.data[0, 0] = slope.outer(slope)

    def forward(self, steps: Sequence[Step], canvas: Canvas) -> tuple[Tensor, Tensor]:
        (levels, sequences), maps = self.levels(steps, canvas), []
        for level, squeeze, memory in zip(levels[2:], self.squeezes, self.memories, strict=True):
            frames = squeeze(level).flatten(1)[sequences]
            maps.append((memory(frames)[0] + frames)[:, -1].view(-1, 1, *level.shape[2:]))
        fine, middle, coarse = maps
        where = self.ups[2](_merged(self.ups[1](_merged(self.ups[0](coarse), middle)), fine))
        return where[..., : canvas.width], self.kind(coarse.flatten(1))


class Compact(_Heat):
    """Half the resolution and two more channels. One small LSTM serves every cell, so it learns no place by heart."""

    epochs, rate, batch, evens_families = 4, 3e-3, 16, True
    canvas = Canvas(96, 160, rich=True)

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = _convolutions(5, 16, 32, 32, 32)
        self.memories = nn.ModuleList(nn.LSTM(32, 32, batch_first=True) for _ in range(2))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(32, 32, 2, 2) for _ in range(2))
        self.where = nn.ConvTranspose2d(32, 1, 4, 4)
        self.kind = nn.Linear(32, len(PREDICTED))

    def vary(self, random: Random) -> Canvas:
        width, height = random.uniform(0.6, 1), random.uniform(0.6, 1)
        left, top = random.uniform(0, 1 - width), random.uniform(0, 1 - height)
        return replace(self.canvas, part=(left, top, left + width, top + height))

    def forward(self, steps: Sequence[Step], canvas: Canvas) -> tuple[Tensor, Tensor]:
        (levels, sequences), maps = self.levels(steps, canvas), []
        for level, memory in zip(levels[2:], self.memories, strict=True):
            cells = level[sequences].permute(0, 3, 4, 1, 2).flatten(0, 2)
            last = (memory(cells)[0] + cells)[:, -1]
            maps.append(last.view(len(steps), *level.shape[2:], -1).permute(0, 3, 1, 2))
        middle = _merged(self.ups[0](maps[1]), maps[0]).relu()
        fine = _merged(self.ups[1](middle), levels[1][sequences[:, -1]]).relu()
        return self.where(fine), self.kind(maps[1].mean((2, 3)))
