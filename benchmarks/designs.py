"""Sizes of covering arrays beside covertable's and PICT's, and predicate tests on the TCAS II specifications."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks import mutants
from benchmarks.measuring import heading, row
from tutti.design import pict, predicate_tests
from tutti.design.formulas import formula, name
from tutti.design.truth_tables import Space

# The values and how many parameters have them; the strength; PICT's rows; the fewest published.
ARRAYS = [
    ({3: 4}, 2, 12, 9),
    ({3: 13}, 2, 19, 15),
    ({4: 15, 3: 17, 2: 29}, 2, 38, 28),
    ({4: 1, 3: 39, 2: 35}, 2, 28, 20),
    ({2: 100}, 2, 16, 10),
    ({10: 20}, 2, 213, 155),
    ({3: 6}, 3, 47, 33),
    ({4: 6}, 3, 111, 64),
    ({5: 6}, 3, 217, 125),
]
PEER = """
import covertable, time
began_s, maker = time.monotonic(), covertable.Controller([list(range(n)) for n in {}], strength={})
maker.make()
print(len(maker.optimize(tuning={{"budget_ms": max(1, 1000 * (began_s + 9 - time.monotonic()))}})))
"""
PEER_S = 12
FAULTS = {"Operators": mutants.boolean_operator, "Missing parts": mutants.missing_part}


def peer_rows(sizes: list[int], strength: int) -> str:
    try:
        command = [str(Path(sys.prefix) / "peers/bin/python"), "-c", PEER.format(sizes, strength)]
        return subprocess.check_output(command, timeout=PEER_S, text=True).strip()
    except subprocess.TimeoutExpired:
        return f"none in {PEER_S} s"


def arrays() -> None:
    heading("Model", "Strength", "Rows", "Time", "covertable", "PICT", "Fewest published")
    for counts, strength, of_pict, fewest in ARRAYS:
        sizes, began_s = [size for size, count in counts.items() for _ in range(count)], time.monotonic()
        rows = len(
            pict("".join(f"P{n}: {','.join(map(str, range(size)))}\n" for n, size in enumerate(sizes)), strength)
        )
        took, title = (
            f"{time.monotonic() - began_s:.1f} s",
            " ".join(f"{size}^{count}" for size, count in counts.items()),
        )
        row(title, strength, rows, took, peer_rows(sizes, strength), of_pict, fewest)


def specification(dnf: str) -> tuple[int, list[tuple[int, int]]]:
    """Its tests, and for each kind of fault the mutants that are killed and those that can be."""
    terms = (term.split(" and ") for term in dnf.split(" or "))
    predicate = ("or", *(("and", *(("not", each[4:]) if " " in each else each for each in term)) for term in terms))
    cases, whole = predicate_tests(dnf, "bor"), formula(dnf)
    space = Space(len(whole.names()))
    leaves = dict(zip(map(name, whole.names()), space.variables, strict=True))
    scores = []
    for change in FAULTS.values():
        every = list(mutants.mutants(predicate, change))
        alive = [each for each in every if not mutants.is_killed(each, cases)]
        equivalent = sum(space.of(formula(mutants.text(each)), leaves) == space.of(whole, leaves) for each in alive)
        scores.append((len(every) - len(alive), len(every) - equivalent))
    return len(cases), scores


def main(specifications: Path | None) -> None:
    arrays()
    if specifications is not None:
        results = [specification(line.split("\t")[2].strip()) for line in specifications.read_text().splitlines()[1:]]
        heading("Specifications", "Tests of each", *(f"{kind} killed" for kind in FAULTS))
        totals = ([sum(scores[kind][side] for _, scores in results) for side in (0, 1)] for kind in range(len(FAULTS)))
        row(
            len(results),
            ", ".join(str(tests) for tests, _ in results),
            *(f"{killed:,} of {of:,}" for killed, of in totals),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
