"""A session of training: it tells its progress, stops when it is asked to, and measures what was held out."""

import sys
import time
from collections import deque
from pathlib import Path
from statistics import fmean

from tutti.errors import BadInput, Exit, did_you_mean
from tutti.interruption import Interruption
from tutti.learning import evaluation
from tutti.learning.printing import print_figures
from tutti.learning.traces import read_steps
from tutti.learning.training import WEIGHTS_FILE, Training
from tutti.learning.weights import NetworkName, read_provenance

_LINE_EVERY_S = 10


def train_network(
    files: list[Path], out: Path, name: NetworkName, epochs: int | None, held: list[str], seed: int
) -> Exit:
    steps = list(read_steps(files))
    families = sorted({step.family for step in steps})
    for family in (family for family in held if family not in families):
        fix = did_you_mean(family, families) or f"there are {', '.join(families[:30])}"
        raise BadInput(f"--hold-out: the traces have no family `{family}`; {fix}")
    training = Training(name, [step for step in steps if step.family not in held], out, epochs, seed)
    resumed = f", resumed at batch {training.done:,}" * bool(training.done)
    print(f"Training {training.parameters:,} parameters on {training.device}{resumed}", file=sys.stderr)
    losses, first, began_s = deque[float](maxlen=100), training.done, time.monotonic()
    next_s = began_s

    def tell(loss: float) -> None:
        nonlocal next_s
        losses.append(loss)
        if (now_s := time.monotonic()) >= next_s or training.done == training.total:
            left_s = (now_s - began_s) / (training.done - first) * (training.total - training.done)
            line = (
                f"batch {training.done:,} of {training.total:,}, loss {fmean(losses):.3f}, {left_s / 60:.1f} min left"
            )
            print(line, file=sys.stderr)
            next_s = now_s + _LINE_EVERY_S

    try:
        out.mkdir(parents=True, exist_ok=True)
        with Interruption() as interruption:
            training.run(tell, lambda: interruption.requested)
    except OSError as error:
        raise BadInput(f"cannot write to {out}: {error.strerror}") from None
    if training.done < training.total:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return Exit.INTERRUPTED
    print(f"The weights are {(path := out / WEIGHTS_FILE)}", file=sys.stderr)
    if held:
        scorers = [evaluation.heuristics(read_provenance(path).tag_rates), evaluation.network(path, name)]
        print_figures(evaluation.evaluate((step for step in steps if step.family in held), scorers))
    return Exit.PASSED
