"""Connects training and evaluation to the terminal."""

import json
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from tutti.dispatch.interruption import Interruption
from tutti.errors import BadInput, Exit, did_you_mean, needing
from tutti.learning import evaluation
from tutti.learning.traces import read_steps
from tutti.learning.weights import NetworkName, read_provenance
from tutti_agents.explorer import SHIPPED

_LINE_EVERY_S = 10


def train_and_report(
    files: list[Path], out: Path, name: NetworkName, epochs: int | None, held: list[str], seed: int
) -> None:
    with needing("train", "training"):
        from tutti.learning.training import WEIGHTS_FILE, Training
    steps = list(read_steps(files))
    families = sorted({step.family for step in steps})
    for family in (family for family in held if family not in families):
        fix = did_you_mean(family, families) or f"there are {', '.join(families[:30])}"
        raise BadInput(f"--hold-out: the traces have no family `{family}`; {fix}")
    training = Training(name, [step for step in steps if step.family not in held], out, epochs, seed)
    resumed = f", resumed at batch {training.done:,}" * bool(training.done)
    typer.echo(f"Training {training.parameters:,} parameters on {training.device}{resumed}", err=True)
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
            typer.echo(line, err=True)
            next_s = now_s + _LINE_EVERY_S

    try:
        out.mkdir(parents=True, exist_ok=True)
        with Interruption() as interruption:
            training.run(tell, lambda: interruption.requested)
    except OSError as error:
        raise BadInput(f"cannot write to {out}: {error.strerror}") from None
    if training.done < training.total:
        typer.echo("Interrupted. The same command goes on from here.", err=True)
        raise typer.Exit(Exit.INTERRUPTED)
    typer.echo(f"The weights are {(path := out / WEIGHTS_FILE)}", err=True)
    if held:
        scorers = [evaluation.heuristics(read_provenance(path).tag_rates), evaluation.network(path, name)]
        _print(evaluation.evaluate((step for step in steps if step.family in held), scorers))


def evaluate_and_report(files: list[Path], weights: list[Path], *, as_json: bool) -> None:
    scorers = [evaluation.heuristics(read_provenance(SHIPPED).tag_rates), evaluation.network(SHIPPED, "shipped")]
    _print(evaluation.evaluate(read_steps(files), [*scorers, *map(evaluation.network, weights)]), as_json=as_json)
    if not weights:
        fix = "`tutti explorer train --network published` makes it, and --weights adds it here"
        typer.echo(f"The published network is too large to ship; {fix}.", err=True)


def _print(rows: list[evaluation.Figures], *, as_json: bool = False) -> None:
    if not rows:
        raise BadInput("no step of these traces has a `target`, so there is nothing to measure")
    if as_json:
        print(json.dumps(list(map(asdict, rows)), indent=2))
        return
    width = max(len(row.ranking) for row in rows)
    print(f"{f'% of {rows[0].steps:,} steps':{width}}", *(f"{f'top-{n}':>6}" for n in evaluation.TOPS), "mean rank")
    for row in rows:
        print(f"{row.ranking:{width}}", *(f"{share:6.1f}" for share in row.top.values()), f"{row.mean_rank:9.2f}")


def print_rankings(files: list[Path], weights: Path | None) -> None:
    score = evaluation.network(weights or SHIPPED)
    for step in read_steps(files):
        scores = next(iter(score(step).values()))
        print(json.dumps({"ranking": np.argsort(-scores, kind="stable").tolist()}))
