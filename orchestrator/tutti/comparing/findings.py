"""Matches two runs' findings by their causes. One that is gone is fixed only if the new run looked for it."""

import re
from dataclasses import replace
from typing import NamedTuple, get_args

from tutti.comparing.comparison import FindingChange, State
from tutti.comparing.side import Side, essence
from tutti.results import causes, wording
from tutti.results.clues import Clues
from tutti.results.findings import THRESHOLD
from tutti.results.plurals import plural
from tutti.results.summary import Absorbed, Finding
from tutti.suite.thresholds import Threshold, read_threshold
from tutti_agents.judge import STALLED, Defect
from tutti_agents.program import Property, fold

_BY_CHANCE = 0.05  # that a finding stays away, though it is as common as before
_ASSERTED = Property.EXPECTATION, Property.INVARIANT


class _Kind(NamedTuple):
    key: str
    finding: Finding
    clues: Clues | None  # None in 0.1.0, and for what is no scenario's


def _kinds(side: Side, finding: Finding) -> list[_Kind]:
    """Its own and those that it absorbed, each as it was before that."""
    totals = side.stored.totals

    def mark(it: Finding | Absorbed) -> tuple[object, ...]:
        return it.task, it.property, it.first_index, it.message

    marks = {mark(finding), *map(mark, finding.absorbed)}
    kinds = [_Kind(key, each, totals.clues.get(key)) for key, each in totals.failures.items() if mark(each) in marks]
    return kinds + [_Kind("", finding, None)] * all(mark(each.finding) != mark(finding) for each in kinds)


def _threshold(text: str) -> Threshold:
    threshold = read_threshold(text)
    return replace(threshold, task=threshold.task and fold(threshold.task))


def _condition(finding: Finding) -> str:
    """Of an assertion, without its message, which may hold values."""
    return essence(finding.expected.rpartition(" (`")[2].rstrip(")").strip("`"))


def _way(finding: Finding) -> str:
    """Without what differs from one time to the next."""
    return re.sub(r"\d+|'[^']*'|\"[^\"]*\"", "", finding.got)


def _is_same(one: _Kind, other: _Kind) -> bool:
    old, new = one.finding, other.finding
    if THRESHOLD in (old.property, new.property):
        return old.property == new.property and _threshold(old.task) == _threshold(new.task)
    if old.is_death() or new.is_death():
        if old.defect != new.defect or (old.defect == Defect.CRASH and _way(old) != _way(new)):
            return False
        if old.task == new.task or None in (old.first_index, new.first_index) or " raised " in old.got:
            return True
    if one.clues and other.clues and causes.share_a_cause((*one[:2], one.clues), (*other[:2], other.clues)):
        return True
    if old.property != new.property or (old.defect and new.defect and old.defect != new.defect):
        return False
    if old.property in _ASSERTED and old.place and new.place:
        return _condition(old) == _condition(new)
    if old.path is not None and not old.place:  # what exploring met
        return old.task == new.task and _way(old) == _way(new)
    is_stall = [each.key.startswith(STALLED) for each in (one, other) if each.clues]
    return fold(old.task) == fold(new.task) and len(set(is_stall)) < 2


def _made(side: Side, finding: Finding) -> int:
    """How often that run made the check that the finding broke."""
    checks, task = side.summary.checks, fold(finding.task)
    if finding.property in _ASSERTED and finding.place:
        if side.model is not None and _condition(finding) not in side.model:
            return 0
    elif finding.path is not None and finding.is_death():
        return side.summary.events_sent
    elif finding.property == Property.RESPONSE:  # which anything that the application does may break
        if finding.first_index is None or finding.task == side.stored.tree.nodes[0][0]:
            return sum(count for name, count in side.summary.scenarios if name in ("passed", "failed"))
        played = [count for name, count in side.summary.coverage.task_counts.items() if fold(name) == task]
        return max([*played, *(each.checked for each in checks if fold(each.task) == task)], default=0)
    return sum(each.checked for each in checks if (fold(each.task), each.property) == (task, finding.property))


def _why_unchecked(old: Side, new: Side, finding: Finding, kinds: list[_Kind]) -> str | None:
    if not new.has_verdict():
        return "the new run has no verdict"
    if finding.property == THRESHOLD:
        held = [_threshold(each.threshold) for each in new.summary.thresholds if each.verdict == "passed"]
        return None if _threshold(finding.task) in held else "the new run did not decide that threshold"
    if finding.case is not None:
        return None if new.summary.cases.get(finding.case) == "passed" else "the new run did not pass that saved case"
    made = [(each.finding, _made(old, each.finding), _made(new, each.finding)) for each in kinds]
    if not any(times for _, _, times in made):
        return "the new run never made that check"
    chance = 1.0
    for kind, before, times in made:
        chance *= (1 - kind.count / max(before, kind.count, 1)) ** times
    if chance > _BY_CHANCE and finding.count > 1:
        return f"the new run made that check only {plural(sum(times for _, _, times in made), 'time')}, too few to tell"
    return "it came only once, so it may have stayed away by chance" if chance > _BY_CHANCE else None


def _change(state: State, finding: Finding, old_count: int, new_count: int, note: str | None) -> FindingChange:
    words = finding.model_dump(include={"task", "property", "message", "replay"})
    title = wording.finding_title(finding)
    return FindingChange(state=state, title=title, old_count=old_count, new_count=new_count, note=note, **words)


def compare_findings(old: Side, new: Side) -> list[FindingChange]:
    olds = [(each, _kinds(old, each)) for each in old.summary.findings]
    found, matched = list[FindingChange](), set[int]()
    for finding in new.summary.findings:
        kinds = _kinds(new, finding)
        twins = {n: it for n, (it, its) in enumerate(olds) if any(_is_same(a, b) for a in its for b in kinds)}
        matched.update(twins)
        if twins:
            spread = sorted(finding.breaks().difference(*(each.breaks() for each in twins.values())))
            also = ", ".join(f"{kind} of `{task}`" for task, kind in spread[:3]) + ", ..." * (len(spread) > 3)
            note = f"it now also breaks {also}" if spread and finding.property != THRESHOLD else None
        else:
            is_seen = finding.property == THRESHOLD or any(_made(old, each.finding) for each in kinds)
            note = None if is_seen else "the old run never made that check"
        old_count = sum(each.count for each in twins.values())
        found.append(_change("remaining" if twins else "new", finding, old_count, finding.count, note))
    for finding, kinds in (each for number, each in enumerate(olds) if number not in matched):
        why = _why_unchecked(old, new, finding, kinds)
        found.append(_change("unchecked" if why else "fixed", finding, finding.count, 0, why))
    return sorted(found, key=lambda each: get_args(State).index(each.state))
