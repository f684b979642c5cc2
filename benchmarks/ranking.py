"""The `elements` network on each family of pages, when it has learnt from all the others.

python -m benchmarks.ranking TRACES... [--seed N]
"""

import argparse
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.measuring import heading, row
from tutti.learning import evaluation
from tutti.learning.traces import Step, read_steps
from tutti.learning.training import WEIGHTS_FILE, Training
from tutti.learning.weights import tag_rates
from tutti_agents.explorer import Deed

CHANCE, NETWORK, HIDDEN, BEST = "random", "network", "network, roles hidden", "best heuristic of the family"
Tops = dict[str, float]  # top-1 in per cent, by ranking


def without_roles(steps: Sequence[Step]) -> list[Step]:
    """No element has a tag, now or in the history."""

    def hidden(deed: Deed) -> Deed:
        return replace(deed, view=replace(deed.view, elements=tuple(e._replace(tag="") for e in deed.view.elements)))

    deeds = {id(step.deed): hidden(step.deed) for step in steps}
    return [
        Step(step.family, tuple(deeds.get(id(each)) or hidden(each) for each in step.history), deeds[id(step.deed)])
        for step in steps
    ]


def measure(held: Sequence[Step], rest: Sequence[Step], seed: int) -> Tops:
    with tempfile.TemporaryDirectory() as folder:
        Training("elements", rest, Path(folder), None, seed).run(lambda loss: None, lambda: False)
        network, blind = (evaluation.network(Path(folder, WEIGHTS_FILE), title) for title in (NETWORK, HIDDEN))
    chance, *rules = evaluation.evaluate(held, [evaluation.heuristics(tag_rates(rest))])
    best = replace(max(rules, key=lambda each: each.top[1]), ranking=BEST)
    networks = *evaluation.evaluate(held, [network]), *evaluation.evaluate(without_roles(held), [blind])
    return {each.ranking: each.top[1] for each in (chance, *rules, best, *networks)}


def print_leads(families: Mapping[str, Tops], medians: Tops) -> None:
    single = max((name for name in medians if name not in (CHANCE, BEST, NETWORK, HIDDEN)), key=medians.__getitem__)
    heading("Lead in points of", "Over", "Of the medians", "Median of the families' leads", "Least", "Families behind")
    for network in (NETWORK, HIDDEN):
        for other in (single, BEST, CHANCE):
            leads = [tops[network] - tops[other] for tops in families.values()]
            figures = medians[network] - medians[other], median(leads), min(leads)
            row(network, other, *(f"{each:+.1f}" for each in figures), sum(lead < 0 for lead in leads))


def main(traces: Sequence[Path], seed: int) -> None:
    files = [file for path in traces for file in (sorted(path.glob("*.jsonl*")) if path.is_dir() else [path])]
    steps, families = list(read_steps(files)), dict[str, Tops]()
    names = sorted({step.family for step in steps if step.deed.target >= 0})
    if len(names) < 2:
        raise SystemExit("to leave a family out, the traces need two that have steps with a target")
    for name in names:
        held = [step for step in steps if step.family == name]
        families[name] = tops = measure(held, [step for step in steps if step.family != name], seed)
        if len(families) == 1:
            heading("Family", "Steps", *tops)
        row(name, f"{sum(step.deed.target >= 0 for step in held):,}", *(f"{top:.1f}" for top in tops.values()))
    medians = {ranking: median(each[ranking] for each in families.values()) for ranking in tops}
    row("Median", "", *(f"{top:.1f}" for top in medians.values()))
    print_leads(families, medians)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, help="files, or a folder of them")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
