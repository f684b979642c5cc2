"""Prints rankings, and how well each agrees with what people chose."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tutti.errors import BadInput
from tutti.learning import evaluation
from tutti.learning.traces import read_steps
from tutti.learning.weights import read_provenance
from tutti_agents.explorer import SHIPPED


def print_comparison(files: list[Path], weights: list[Path], *, as_json: bool) -> None:
    scorers = [evaluation.heuristics(read_provenance(SHIPPED).tag_rates), evaluation.network(SHIPPED, "shipped")]
    print_figures(
        evaluation.evaluate(read_steps(files), [*scorers, *map(evaluation.network, weights)]), as_json=as_json
    )
    if not weights:
        fix = "`tutti explorer train --network published` makes it, and --weights adds it here"
        print(f"The published network is too large to ship; {fix}.", file=sys.stderr)


def print_figures(rows: list[evaluation.Figures], *, as_json: bool = False) -> None:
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
