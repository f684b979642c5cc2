"""Trains a network, on a GPU if there is one. The order of steps comes from the seed, so it can resume anywhere."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save

from tutti.errors import BadInput
from tutti.files import write_whole
from tutti.learning.heat_networks import Compact, Published
from tutti.learning.networks import Elements, Network
from tutti.learning.traces import Step
from tutti.learning.weights import NetworkName, Provenance, read_provenance, tag_rates
from tutti_agents.explorer import Array

NETWORKS: dict[str, type[Network]] = {"elements": Elements, "compact": Compact, "published": Published}
WEIGHTS_FILE, CHECKPOINT_FILE = "weights.safetensors", "checkpoint.safetensors"
_CHECKPOINT_EVERY_S = 60


def _on_best_device() -> torch.device:
    """Within it, new tensors are made there."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def scorer(path: Path, name: str) -> Callable[[Step], dict[str, Array]]:
    with _on_best_device():
        network = NETWORKS[name]().eval()
    network.load_state_dict({key: each for key, each in load_file(path).items() if not key.startswith("adam.")})

    def score(step: Step) -> dict[str, Array]:
        with torch.no_grad(), _on_best_device():
            return dict(network.scores(step))

    return score


class Training:
    def __init__(self, name: NetworkName, steps: Sequence[Step], folder: Path, epochs: int | None, seed: int) -> None:
        kind = NETWORKS[name]
        self._steps, self._folder = [step for step in steps if kind.learns_from(step)], folder
        if not self._steps:
            raise BadInput("no step of these traces says where its person acted, so there is nothing to learn")
        self._families = Counter(step.family for step in self._steps)
        self.device = _on_best_device()
        torch.manual_seed(seed)
        with self.device:
            self._network = kind()
        self._adam = torch.optim.Adam(self._network.parameters(), kind.rate)
        self._made = Provenance(
            format=2 if kind is Elements else 1,
            network=name,
            epochs=epochs or kind.epochs,
            seed=seed,
            families=self._families,
            tag_rates=tag_rates(steps),
        )
        self._each_epoch = math.ceil(len(self._steps) / kind.batch)
        self.total, self.done = self._made.epochs * self._each_epoch, 0  # batches
        self.parameters = sum(each.numel() for each in self._network.parameters())
        if (folder / CHECKPOINT_FILE).exists():
            self._resume(folder / CHECKPOINT_FILE)

    def run(self, tell: Callable[[float], None], is_stopped: Callable[[], bool]) -> None:
        """`tell` gets each batch's loss."""
        saved_s, order, size = time.monotonic(), list[Step](), self._network.batch
        self._save(CHECKPOINT_FILE)  # finds out now, and not after hours, whether it can be written
        while self.done < self.total and not is_stopped():
            epoch, number = divmod(self.done, self._each_epoch)
            if not order or not number:
                order = self._network.order(self._steps, Random(f"{self._made.seed} {epoch}"))
            with self.device:
                tell(self._learn(order[number * size : (number + 1) * size]))
            if time.monotonic() > saved_s + _CHECKPOINT_EVERY_S:
                self._save(CHECKPOINT_FILE)
                saved_s = time.monotonic()
        self._save(CHECKPOINT_FILE)
        if self.done == self.total:
            self._save(WEIGHTS_FILE)

    def _learn(self, batch: list[Step]) -> float:
        network, random = self._network, Random(f"{self._made.seed} batch {self.done}")
        torch.manual_seed(random.getrandbits(32))
        self._adam.param_groups[0]["lr"] = network.rate * (1 + math.cos(math.pi * self.done / self.total)) / 2
        # Otherwise the few families with long episodes would be nearly all that is learnt.
        shares = torch.tensor([self._families[step.family] ** (-0.5 * network.evens_families) for step in batch])
        loss = network.loss(batch, random) @ shares / shares.sum()
        self._adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        self._adam.step()
        self.done += 1
        return float(loss.item())

    def _save(self, name: str) -> None:
        tensors = dict(self._network.state_dict())
        for number, state in self._adam.state_dict()["state"].items() if name == CHECKPOINT_FILE else ():
            tensors |= {f"adam.{number}.{key}": value for key, value in state.items()}
        made = self._made.model_copy(update={"batches": self.done})
        write_whole(self._folder / name, save({k: v.contiguous() for k, v in tensors.items()}, made.as_metadata()))

    def _resume(self, path: Path) -> None:
        made = read_provenance(path)
        if made.network == self._made.network and made.format != self._made.format:
            raise BadInput(f"{path} is of an earlier design, which ranks but is not trained; choose another --out")
        if differing := [
            key for key, value in made if key not in ("format", "batches") and value != getattr(self._made, key)
        ]:
            what = differing[0] if differing[0] in ("network", "epochs", "seed") else "traces"
            raise BadInput(f"{path} is of a training that differs in its {what}; choose another --out")
        tensors, adam = load_file(path), self._adam.state_dict()
        for key in [key for key in tensors if key.startswith("adam.")]:
            _, number, part = key.split(".")
            adam["state"].setdefault(int(number), {})[part] = tensors.pop(key)
        self._network.load_state_dict(tensors)
        self._adam.load_state_dict(adam)
        self.done = made.batches
