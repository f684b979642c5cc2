"""Which BRO constraints on the model's own conditions a run has exercised."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tutti.design.constraint_sets import Builder
from tutti.design.formulas import Term, constant, joined, name
from tutti.results.summary import Exercised
from tutti_agents.program import PER_LEAF, SIGNS, Decision, Evaluation, Logic

_WORDS = {"<": "under", "=": "equal", ">": "over", "t": "true", "f": "false"}


def _term(logic: Logic, numbers: Iterator[int]) -> Term:
    """Each leaf is taken to be independent of the others."""
    if isinstance(logic, tuple):
        return joined(logic[0], *(_term(part, numbers) for part in logic[1:]))
    return joined(logic, name(str(next(numbers))), constant(0)) if logic else name(str(next(numbers)))


def exercised(decisions: Sequence[Decision], evaluations: Iterable[Evaluation]) -> list[Exercised]:
    """A leaf that was not evaluated, as those before it had decided, fits any constraint."""
    seen = defaultdict(list)
    for number, *leaves in evaluations:
        seen[number].append({leaf // PER_LEAF: SIGNS[leaf % PER_LEAF] for leaf in leaves}.items())
    report = []
    for number, decision in enumerate(decisions):
        term = _term(decision.logic, iter(range(len(decision.leaves))))
        constraints = [[each[leaf] for leaf in term.leaves()] for some in Builder("bro").sets(term) for each in some]
        missing = [
            ", ".join(f"`{leaf}` {_WORDS[sign]}" for leaf, sign in zip(decision.leaves, signs, strict=True))
            for signs in constraints
            if not any(outcomes <= dict(enumerate(signs)).items() for outcomes in seen[number])
        ]
        report.append(Exercised(line=decision.line, text=decision.text, constraints=len(constraints), missing=missing))
    return sorted(report, key=lambda each: each.line)
