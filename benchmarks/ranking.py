"""The `elements` network on families of pages that it did not learn from: python -m benchmarks.ranking TRACES"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.measuring import heading, row
from tutti.learning import evaluation
from tutti.learning.traces import read_steps
from tutti.learning.training import WEIGHTS_FILE, Training
from tutti.learning.weights import tag_rates

FOLDS = 4


def main(traces: Path) -> None:
    steps, tops = list(read_steps([traces])), defaultdict(list)
    families = [family for family, _ in Counter(step.family for step in steps).most_common()]
    for held in (families[fold::FOLDS] for fold in range(FOLDS)):
        rest = [step for step in steps if step.family not in held]
        with tempfile.TemporaryDirectory() as folder:
            Training("elements", rest, Path(folder), None, 0).run(lambda loss: None, lambda: False)
            scorers = evaluation.heuristics(tag_rates(rest)), evaluation.network(Path(folder, WEIGHTS_FILE), "elements")
        for family in held:
            for figures in evaluation.evaluate((step for step in steps if step.family == family), scorers):
                tops[figures.ranking].append(figures.top[1])
    heading("Ranking", "Top-1, mean of the families", "Range")
    for name, shares in tops.items():
        row(name, f"{fmean(shares):.1f}", f"{min(shares):.0f} to {max(shares):.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
