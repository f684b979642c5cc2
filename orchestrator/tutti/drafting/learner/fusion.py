"""Finds the inputs that fuse, and the window: between the longest gap that fused and the shortest that did not."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise

from tutti.drafting.learner.evidence import FEW, NOISE, Kind, Role, Seen, quantile

Outcome = frozenset[Kind]
_MOST_PARTS = 4
_LONGEST_S = 10.0
_SLACK_S = 0.03  # for a run whose delays differ from the recording's


@dataclass(eq=False)
class Fusion:
    form: str  # complementary or redundant
    kinds: frozenset[Kind]
    outcome: Outcome
    longest_s: float  # that fused
    shortest_s: float | None  # that did not
    surely_s: float = 0.0  # the same, if lost messages may account for the first few
    timing: str = ""
    probes: int = field(default=0, init=False)  # tries with a part missing, or too late

    def window_s(self) -> float:
        if self.shortest_s is None:
            return self.longest_s
        return (self.longest_s + self.shortest_s) / 2

    def margin_s(self, window_s: float) -> float:
        """So that no planned gap is one whose outcome the recording does not show."""
        unknown_s = max(window_s - self.longest_s, self.surely_s - window_s if self.shortest_s else 0.0)
        return max(0.02, min(unknown_s + max(_SLACK_S, 0.05 * self.longest_s), window_s - 0.001))


def outcome_of(seen: Seen) -> Outcome:
    return frozenset(each.kind for each in seen.replies if each.kind.role is Role.REPLY)


def find_fusions(sessions: Sequence[Sequence[Seen]]) -> list[Fusion]:
    """Of sessions that have only their steps."""
    answered = Counter((seen.kind, outcome_of(seen)) for each in sessions for seen in each if seen.replies)
    fusions = list(_complementary(sessions, answered))
    totals = Counter(seen.kind for each in sessions for seen in each)
    usual: dict[Kind, Outcome] = {}
    for (kind, outcome), count in answered.most_common():
        if count >= NOISE * totals[kind] and not any(kind in each.kinds for each in fusions):
            usual.setdefault(kind, outcome)
    for outcome, count in Counter(usual.values()).items():
        if count > 1:
            fusions += _redundant(sessions, frozenset(kind for kind in usual if usual[kind] == outcome), outcome)
    return fusions


def _complementary(sessions: Sequence[Sequence[Seen]], answered: Counter[tuple[Kind, Outcome]]) -> Iterator[Fusion]:
    """Parts in one fixed order are left a sequence, as nothing shows that another order would do."""
    lasts = defaultdict[tuple[frozenset[Kind], Outcome], Counter[Kind]](Counter)
    for steps in sessions:
        for at, last in enumerate(steps):
            parts = {last.kind}
            for each in reversed(steps[max(0, at + 1 - _MOST_PARTS) : at]) if last.replies else ():
                if each.replies or each.kind in parts or last.at_s - each.at_s > _LONGEST_S:
                    break
                parts.add(each.kind)
                lasts[frozenset(parts), outcome_of(last)][last.kind] += 1
    both_ways = {key: counts for key, counts in lasts.items() if len(counts) == len(key[0]) and counts.total() >= FEW}
    found: list[frozenset[Kind]] = []
    for (kinds, outcome), counts in sorted(both_ways.items(), key=lambda each: (-len(each[0][0]), -each[1].total())):
        peers = [it for (others, same), it in both_ways.items() if same == outcome and len(others) == len(kinds)]
        accompanied = sum(each[kind] for each in peers for kind in kinds)
        is_usual = counts.total() >= NOISE * min(answered[kind, outcome] for kind in kinds)
        is_needed = accompanied >= (1 - 1.5 * NOISE) * sum(answered[kind, outcome] for kind in kinds)
        if is_needed and is_usual and not any(kinds <= each for each in found):
            found.append(kinds)
            if bounds := _bounds(*_spans(sessions, kinds)):
                yield Fusion("complementary", kinds, outcome, *bounds)


def _spans(sessions: Sequence[Sequence[Seen]], kinds: frozenset[Kind]) -> tuple[list[float], list[float]]:
    fused_s, apart_s = list[float](), list[float]()
    for steps in sessions:
        for at in (at for at, each in enumerate(steps) if each.kind in kinds and not each.replies):
            parts = steps[at : at + len(kinds)]
            if {each.kind for each in parts} == kinds and not any(each.replies for each in parts[:-1]):
                (fused_s if parts[-1].replies else apart_s).append(parts[-1].at_s - parts[0].at_s)
    return fused_s, apart_s


def _redundant(sessions: Sequence[Sequence[Seen]], kinds: frozenset[Kind], outcome: Outcome) -> Iterator[Fusion]:
    """Of inputs that have one outcome, those that share one reply when they come close together."""
    groups = [_groups(steps, kinds) for steps in sessions]
    if (bounds := _bounds(*_gaps(groups))) is None:
        return
    close = [it for row in groups for it in row if it[-1].at_s - it[0].at_s <= bounds[0]]
    pairs = Counter(frozenset(pair) for each in close for pair in combinations({seen.kind for seen in each}, 2))
    sets: list[frozenset[Kind]] = []
    for pair in (
        pair for pair, count in pairs.items() if count >= max(FEW, NOISE / 2 * min(len(it.seen) for it in pair))
    ):
        sets = [*(each for each in sets if not each & pair), pair.union(*(each for each in sets if each & pair))]
    for members in sets:
        groups = [_groups(steps, members) for steps in sessions]
        if bounds := _bounds(*_gaps(groups)):
            lone = [it[0] for row in groups for it in row if len(it) == 1]
            yield _timed(Fusion("redundant", members, outcome, *bounds), [it.replies[0].at_s - it.at_s for it in lone])


def _groups(steps: Sequence[Seen], kinds: frozenset[Kind]) -> list[list[Seen]]:
    """Each answered input of these kinds, with the unanswered ones that are nearest to it."""
    inputs = [each for each in steps if each.kind in kinds]
    heads = [each for each in inputs if each.replies]
    middles_s, groups = [(one.at_s + other.at_s) / 2 for one, other in pairwise(heads)], [list[Seen]() for _ in heads]
    places = {head: at for at, head in enumerate(heads)}
    for each in inputs if heads else ():
        groups[places[each] if each.replies else bisect(middles_s, each.at_s)].append(each)
    return groups


def _gaps(runs: Sequence[list[list[Seen]]]) -> tuple[list[float], list[float]]:
    fused_s = [it[-1].at_s - it[0].at_s for row in runs for it in row if len({seen.kind for seen in it}) == len(it) > 1]
    neighbours = ((one, two) for row in runs for one, two in pairwise(row) if one[0].kind is not two[0].kind)
    return fused_s, [two[0].at_s - one[0].at_s for one, two in neighbours]


def _timed(fusion: Fusion, lone_waits_s: Sequence[float]) -> Fusion:
    """A late answer to a lone event marks the window's close."""
    if len(lone_waits_s) >= FEW and quantile(lone_waits_s, 0.9) < fusion.longest_s / 2:
        fusion.timing = "early"
    elif len(lone_waits_s) >= FEW and (closes_s := quantile(lone_waits_s, NOISE)) > fusion.longest_s:
        fusion.timing, fusion.surely_s = "late", max(fusion.surely_s, closes_s)
        fusion.shortest_s = min(fusion.shortest_s or closes_s, closes_s, fusion.longest_s + 0.02)
    return fusion


def _bounds(fused_s: Sequence[float], apart_s: Sequence[float]) -> tuple[float, float | None, float] | None:
    """At the cut that leaves the fewest on the wrong side, since a lost message can put one there."""
    cases = sorted([*((each, 1) for each in fused_s), *((each, -1) for each in apart_s)])
    score, best, cut = 0, 0, 0
    for at, (_, vote) in enumerate(cases, 1):
        if (score := score + vote) > best:
            best, cut = score, at
    if best < FEW:
        return None
    beyond_s = [gap_s for gap_s, vote in cases[cut:] if vote < 0]
    if len(beyond_s) < FEW:
        return cases[cut - 1][0], None, 0.0
    is_lossy = len(beyond_s) < len(apart_s)
    return cases[cut - 1][0], beyond_s[0], beyond_s[2 * is_lossy]
