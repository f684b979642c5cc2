"""One cause, one finding: the rules by which one kind of failure absorbs another."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tutti.results.clues import Clues, Span
from tutti.results.summary import Absorbed, Finding
from tutti.results.totals import Totals
from tutti_agents.judge import STALLED, Defect
from tutti_agents.program import Property

_MOST_LEADERS = 50  # that the others are compared with
_EDGE_S = 0.012  # by which a measured window may be off
_MOSTLY = 0.8
UNSOLVED = "unsolved"  # with `crash` or `hang`, the key of those for which no scenario is to blame


class _Kind(NamedTuple):
    key: str
    finding: Finding
    clues: Clues


def have_same_end(one: Sequence[str], other: Sequence[str]) -> bool:
    """Of what two crashes printed. The end of a traceback says where it happened."""
    mine, theirs = ([re.sub(r"\d+", "", line) for line in each[-3:]] for each in (one, other))
    return len(mine) == 3 and mine == theirs


def _stalled(one: _Kind, other: _Kind) -> bool:
    return one.key.startswith(STALLED) and (other.key.startswith(STALLED) or other.clues.unrivalled)


def _by_the_window(one: _Kind, other: _Kind) -> bool:
    """The other's events were apart by more than one of the two windows, and less than the other."""
    shrunk, samples = one.finding.shrunk, other.clues.gaps_s
    if not (shrunk and shrunk.measured_window_ms and shrunk.modelled_window_ms and _is_miscounted(other)):
        return False
    low_s, high_s = sorted((shrunk.measured_window_ms / 1000, shrunk.modelled_window_ms / 1000))
    fitting = [any(low_s - _EDGE_S < gap_s < high_s + _EDGE_S for gap_s in gaps_s) for gaps_s in samples]
    return bool(fitting) and sum(fitting) >= _MOSTLY * len(fitting)


def _is_miscounted(kind: _Kind) -> bool:
    return kind.finding.defect in (Defect.UNANSWERED, Defect.UNWANTED) and kind.clues.late_s is None


def _alike(one: _Kind, other: _Kind) -> bool:
    ways = [(each.finding.defect, each.clues.outputs, each.clues.late_s is None) for each in (one, other)]
    return ways[0] == ways[1]


def _same_events(one: _Kind, other: _Kind) -> bool:
    events = set(one.clues.events)
    return _alike(one, other) and _is_miscounted(one) and bool(events) and events <= set(other.clues.events)


def _same_scenario(one: _Kind, other: _Kind) -> bool:
    """Or, for the same surplus output, one that begins with it."""
    if not (simplest := one.finding.shrunk) or not (others := other.finding.shrunk):
        return False
    sent = [[(it.modality, it.name) for it in each.trace if it.direction == "sent"] for each in (simplest, others)]
    if _alike(one, other) and one.finding.defect == Defect.UNWANTED:
        return sent[0] == sent[1][: len(sent[0])]
    return sent[0] == sent[1] and simplest.tasks == others.tasks and bool(simplest.tasks)


def _close(one: Span | None, other: Span | None) -> bool:
    spans = one and other and (*one, *other)
    return bool(spans) and max(spans or ()) - min(spans or ()) < 0.05 + max(spans or ()) / 2


def _same_line(one: _Kind, other: _Kind) -> bool:
    is_assertion = one.finding.defect == other.finding.defect == Defect.UNTRUE
    return is_assertion and one.finding.place is not None and one.finding.place == other.finding.place


def _same_problem(one: _Kind, other: _Kind) -> bool:
    is_fatal = one.finding.is_death() or one.finding.defect == Defect.MALFORMED
    return is_fatal and (one.finding.defect, one.clues.problem) == (other.finding.defect, other.clues.problem)


_Rules = dict[str, Callable[[_Kind, _Kind], bool]]
_BY_THE_RUN: _Rules = {
    "the application was silent or slow for everyone": _stalled,
    "it breaks the same assertion": _same_line,
    "it goes wrong in the same way": _same_problem,
    "the same events get the same wrong answer": _same_events,
    "the same output is as late": lambda one, other: (
        _alike(one, other) and _close(one.clues.late_s, other.clues.late_s)
    ),
    "an output comes again as soon": lambda one, other: _close(one.clues.repeat_s, other.clues.repeat_s),
}
_BY_SHRINKING: _Rules = {  # among those that are left
    "the application's window explains it": _by_the_window,
    "it shrinks to the same scenario": _same_scenario,
    "neither comes back without other sessions": lambda one, other: one.clues.needs_others and other.clues.needs_others,
}


def share_a_cause(one: tuple[str, Finding, Clues], other: tuple[str, Finding, Clues]) -> bool:
    """Whether one kind would absorb the other, if they were of one run. Each is given with its key."""
    kinds = _Kind(*one), _Kind(*other)
    return any(holds(*kinds) or holds(*kinds[::-1]) for holds in (*_BY_THE_RUN.values(), *_BY_SHRINKING.values()))


def _rank(kind: _Kind) -> tuple[object, ...]:
    """Those that explain most come first, and then those that need least."""
    shrunk, is_stall = kind.finding.shrunk, kind.key.startswith(STALLED)
    simplicity = (not shrunk.measured_window_ms, 0, shrunk.events) if shrunk else (True, 1, 0)
    size = (kind.finding.property != Property.RESPONSE,) if is_stall else (len(kind.clues.events), *kind.clues.smallest)
    return not is_stall, simplicity, size, -kind.finding.count


def _groups(totals: Totals) -> dict[str, list[tuple[str, str]]]:
    """By the key of each finding, those that it absorbs, and why."""
    kinds = [_Kind(key, each, totals.clues[key]) for key, each in totals.failures.items() if key in totals.clues]
    groups: dict[str, list[tuple[str, str]]] = {key: [] for key in totals.failures}
    # Where a prompt reply has shown each of them to fail by itself too, the stall was only their meeting.
    stalled = [each for each in kinds if each.key.startswith(STALLED)]
    plain = [totals.clues.get(each.key.removeprefix(STALLED)) for each in stalled]
    chance = stalled if all(each and not each.unrivalled for each in plain) else []
    for kind in chance:
        del groups[kind.key]
    for rules in (_BY_THE_RUN, _BY_SHRINKING):
        leading: list[_Kind] = []
        for kind in sorted((each for each in kinds if each.key in groups), key=_rank):
            reasons = ((one.key, why) for why, holds in rules.items() for one in leading if holds(one, kind))
            if (reason := next(reasons, None)) is not None:
                groups[reason[0]] += [(kind.key, reason[1]), *groups.pop(kind.key)]
            elif len(leading) < _MOST_LEADERS:
                leading.append(kind)
    owners = {each: key for key, absorbed in groups.items() for each in (key, *(each for each, _ in absorbed))}
    for kind in chance:
        groups[owners[kind.key.removeprefix(STALLED)]].append((kind.key, "it goes wrong in the same way"))
    if unsolved := totals.failures.get(key := f"{UNSOLVED} {Defect.CRASH}"):
        crashes = (each for each in kinds if each.finding.defect == Defect.CRASH)
        if solved := next((each for each in crashes if have_same_end(each.finding.output, unsolved.output)), None):
            groups[owners[solved.key]] += [(key, "it crashed with the same last lines"), *groups.pop(key)]
    return groups


def leaders(totals: Totals) -> dict[str, list[str]]:
    """By the key of each finding, those of the kinds that it absorbs."""
    return {key: [each for each, _ in absorbed] for key, absorbed in _groups(totals).items()}


def merged(totals: Totals, unowned: Iterable[Finding] = ()) -> list[Finding]:
    """`unowned` are the findings of outputs that were no scenario's."""
    found = []
    for key, others in _groups(totals).items():
        absorbed = [_absorbed(totals.failures[each], why) for each, why in others]
        count = totals.failures[key].count + sum(each.count for each in absorbed)
        stalls = totals.stalls if key.startswith(STALLED) else []
        found.append(totals.failures[key].model_copy(update={"count": count, "absorbed": absorbed, "stalls": stalls}))
    for finding in unowned:
        found = _with_unowned(found, finding) if finding.defect == Defect.MALFORMED else [*found, finding]
    return found


def _absorbed(finding: Finding, why: str) -> Absorbed:
    return Absorbed(**finding.model_dump(include=set(Absorbed.model_fields)), because=why)


def _with_unowned(found: list[Finding], garbled: Finding) -> list[Finding]:
    """It is one with a scenario's malformed output, and with replies that were missed as it came on their topic."""
    topics = {each.partition(" ")[0] for finding in found for each in finding.nearby}
    topic = next((each for each in topics if garbled.got.startswith(f"on `{each}`")), None)
    missed = [each for each in found if any(it.partition(" ")[0] == topic and "{" not in it for it in each.nearby)]
    leader = next((each for each in found if each.defect == Defect.MALFORMED), garbled)
    for each in (*missed, *[garbled] * (leader is not garbled)):
        if each is not leader:
            own = each.model_copy(update={"count": each.count - sum(it.count for it in each.absorbed)})
            leader.absorbed = [*leader.absorbed, _absorbed(own, "it came, but could not be decoded"), *each.absorbed]
            leader.count += each.count
    return [leader, *(each for each in found if each is not leader and each not in missed)]
