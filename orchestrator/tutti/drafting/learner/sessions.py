"""Chooses the traces that a task tree is mined from: whole sessions, in which nothing was lost."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from tutti.drafting.learner.evidence import NOISE, Role, Seen, Session, quantile, some
from tutti.drafting.learner.mining import Tree, mine
from tutti.drafting.learner.steps import Interaction, Trace

T = TypeVar("T")
_MOST_TRACES = 20_000
_LONG = 8  # steps, from which a trace is taken to be several visits
_ROUNDS = 3, 6


def are_lasting(sessions: Sequence[Session], spans_s: Sequence[tuple[float, float]]) -> bool:
    """Whether the same users are there for most of a recording, as devices are, and visitors are not."""
    shares = [
        (each[-1].at_s - each[0].at_s) / max(1e-3, end_s - start_s)
        for each in sessions
        if each[0].who
        for start_s, end_s in [_span_of(each[0].at_s, spans_s)]
    ]
    openings = Counter(each[0].kind for each in sessions if each[0].who)
    is_greeted = len(shares) > 4 and any(
        len(kind.seen) <= 1.1 * count >= len(shares) for kind, count in openings.items()
    )
    return bool(shares) and quantile(shares, 0.5) > 0.5 and not is_greeted


def find_holes(sessions: Sequence[Session]) -> set[Seen]:
    """The inputs next to a reply that nothing explains, as its own input was lost."""
    holes = set[Seen]()
    for session in sessions:
        latest = next((each for each in session if each.kind.role is Role.STEP), None)
        for seen in session if latest else ():
            latest = seen if seen.kind.role is Role.STEP else latest
            if seen.kind.role is Role.REPLY and not seen.is_explained and latest:
                holes.add(latest)
    return holes


def _span_of(at_s: float, spans_s: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return next(each for each in spans_s if each[0] <= at_s <= each[1])


def find_tree(
    traces: Sequence[Trace],
    spans_s: Sequence[tuple[float, float]],
    holes: set[Seen],
    dependent: Collection[Interaction],
    is_lasting: bool,
) -> Tree | None:
    """`dependent` interactions use what an earlier output gave, and so cannot open a session."""
    traces = [each for each in traces if any(step.of for step in each)]
    if not traces:
        return None
    pause_s = quantile([step.silence_s() for each in some(traces, 2000) for step in each[:-1][:200]], 0.98)
    whole = [each for each in traces if _is_whole(each, spans_s, pause_s)]
    is_endless = is_lasting and len(whole) < len(traces) / 3 and quantile([len(each) for each in traces], 0.5) > _LONG
    chosen, least = (list(_visits(traces, dependent)), 0.0) if is_endless else (whole, 0.3)
    traces = _unless_few(chosen, traces, least)
    traces = _unless_few(
        [each for each in traces if all((it.of or it.is_probe) and holes.isdisjoint(it.inputs) for it in each)],
        traces,
        0.3,
    )
    named = [found for each in some(traces, _MOST_TRACES) if (found := [step.of for step in each if step.of])]
    tree = mine(_unless_few(_usual(named), named, 0.7))
    return Tree("loop", [tree], rounds=_ROUNDS) if is_endless else tree


def _unless_few(chosen: list[T], all_of_them: Sequence[T], share: float) -> list[T]:
    return chosen if len(chosen) > share * len(all_of_them) else list(all_of_them)


def _is_whole(trace: Trace, spans_s: Sequence[tuple[float, float]], pause_s: float) -> bool:
    start_s, end_s = _span_of(first_s := trace[0].inputs[0].at_s, spans_s)
    return first_s - start_s > pause_s < end_s - trace[-1].inputs[-1].at_s


def _visits(traces: Sequence[Trace], dependent: Collection[Interaction]) -> Iterator[Trace]:
    """A visit opens with the interaction that most of the waiting leads to, or with one that takes its place."""
    waits_s, before = (
        Counter[Interaction](),
        {step.of: Counter[Interaction]() for each in traces for step in each if step.of},
    )
    for trace in traces:
        for one, other in pairwise(step for step in trace if step.of):
            assert one.of
            assert other.of
            waits_s[other.of] += round(1000 * min(one.silence_s(), 60)) * (other.of not in dependent)
            before[other.of][one.of] += 1
        first = next(step.of for step in trace if step.of)
        waits_s[first] += 2000 * len(trace) // 10 * (first not in dependent)
    opener = waits_s.most_common(1)[0][0]
    usual = {it for it, count in before[opener].items() if count > NOISE / 5 * before[opener].total()}
    openers = {
        it
        for it, counts in before.items()
        if it not in dependent
        and sum(counts[each] for each in usual) >= (1 - NOISE) * counts.total() > 0
        and sum(before[opener][each] for each in counts) > 0.7 * before[opener].total()
    } | {opener}
    for trace in traces:
        cuts = [at for at, step in enumerate(trace) if step.of in openers]
        yield from (trace[start:end] for start, end in pairwise(cuts))


def _usual(traces: Sequence[Sequence[Interaction]]) -> list[Sequence[Interaction]]:
    """Without those in which one thing follows another far more rarely than chance would have it."""
    edges = Counter(pair for each in traces for pair in pairwise([None, *each, None]))
    firsts, seconds = Counter[Interaction | None](), Counter[Interaction | None]()
    for (one, other), count in edges.items():
        firsts[one] += count
        seconds[other] += count
    total = edges.total()
    rare = {
        (one, other)
        for (one, other), count in edges.items()
        if count < 0.2 * firsts[one] * seconds[other] / total and count <= 0.03 * min(firsts[one], seconds[other])
    }
    return [each for each in traces if rare.isdisjoint(pairwise([None, *each, None]))]
