"""Says what each interaction's outputs must be like, and joins the interactions that nothing tells apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from tutti.drafting.learner.causes import stream_before
from tutti.drafting.learner.events import ANSWER, Event
from tutti.drafting.learner.evidence import MISSING, NOISE, Kind, Role, Seen, at, some
from tutti.drafting.learner.facts import Fact, Given, find_facts
from tutti.drafting.learner.steps import Interaction, Step, Trace, interactions_of

_LEAST_FOR_ORDER = 10


@dataclass
class Expected:
    facts: dict[Kind, list[Fact]] = field(default_factory=dict)  # of each output, in the usual order
    is_ordered: bool = False
    states: list[tuple[Kind, Fact]] = field(default_factory=list)  # of outputs that come only if they change


def expected_of(interaction: Interaction, events: dict[Kind, Event], loose: set[Kind]) -> Expected:
    """`loose` outputs may come at any time, so their order says nothing."""
    steps, cases = interaction.steps, defaultdict[Kind, list[tuple[Seen, Callable[[], Given]]]](list)
    orders = Counter[tuple[Kind, ...]]()
    for step in steps:
        replies = step.replies()
        orders[tuple(each.kind for each in replies if each.kind in interaction.outputs and each.kind not in loose)] += 1
        for reply in replies:
            cases[reply.kind].append((reply, partial(_given, step, events)))
    places = _places([events[kind] for kind in interaction.kinds])
    usual = [*orders.most_common(1)[0][0], *(each for each in cases if each in interaction.outputs & loose)]
    expected = Expected({kind: find_facts(kind, cases[kind], places) for kind in usual})
    told = set[tuple[object, ...]]()  # what one output passes on from another is checked where it ends up
    for facts in reversed(expected.facts.values()):
        facts[:] = (each for each in facts if each.branches or (each.path, each.constant, each.copy) not in told)
        told |= {(each.path, each.constant, each.copy) for each in facts}
    expected.is_ordered = len(orders) == 1 and len(steps) >= _LEAST_FOR_ORDER
    for kind in (each for each in cases if each in interaction.optional):
        constants = (each for each in find_facts(kind, cases[kind]) if each.constant is not MISSING)
        expected.states += [(kind, fact) for fact in constants if _was_so_already(steps, kind, fact)][:1]
    return expected


def _given(step: Step, events: dict[Kind, Event]) -> Given:
    answers = [each for seen in step.inputs for each in seen.replies if each.kind.role is Role.ANSWER]
    given = {name: value for seen in (*step.inputs, *answers) for name, value in _read(seen, events[seen.kind]).items()}
    return ({ANSWER: answers[-1].kind.name} if answers else {}) | given


def _read(seen: Seen, event: Event) -> Given:
    view = seen.view() if event.subjects else {}
    return {
        name: value for name, path in event.subjects.items() if isinstance(value := at(view, path), str | int | float)
    }


def _places(events: Sequence[Event]) -> list[tuple[str, str]]:
    names = [name for event in events for name in event.subjects]
    pairs = (
        (name, name.removesuffix(lat) + lon)
        for name in names
        for lat, lon in (("lat", "lon"), ("lat", "lng"), ("latitude", "longitude"))
        if name.endswith(f".{lat}")
    )
    return [pair for pair in pairs if pair[1] in names]


def _was_so_already(steps: Sequence[Step], kind: Kind, fact: Fact) -> bool:
    silent = [step for step in some(steps, 500) if all(each.kind is not kind for each in step.replies())]
    earlier = (next((each for each in step.inputs[0].earlier(200) if each.kind is kind), None) for step in silent)
    held = [fact.holds(each.value(fact.path), {}) for each in earlier if each]
    return len(held) >= 3 and sum(held) >= (1 - NOISE / 2) * len(held)


def stream_facts(kind: Kind, stream: Kind, event: Event) -> list[Fact]:
    """Only those by which the stream's values decide between a few of the output's."""
    causes = ((seen, stream_before(seen)) for seen in some(kind.seen, 20_000))
    cases = [(seen, partial(_read, cause, event)) for seen, cause in causes if cause and cause.kind is stream]
    return [each for each in find_facts(kind, cases, _places([event]), strict=False) if each.branches][:1]


def join_equivalents(traces: Sequence[Trace], expected: dict[Interaction, Expected]) -> None:
    """Single inputs with the same outputs, which come in the same places of a session."""
    neighbours = defaultdict[tuple[Interaction | None, int], Counter[Interaction | None]](Counter)
    for trace in traces:
        for one, other in pairwise([None, *(step.of for step in trace if step.of), None]):
            neighbours[one, 1][other] += 1
            neighbours[other, -1][one] += 1
    singles = [each for each in interactions_of(traces) if each.outputs and not (each.fusion or each.refused)]
    kept: list[Interaction] = []
    for each in sorted(singles, key=lambda it: -len(it.steps)):
        alike = (it for it in kept if all(_overlap(neighbours[it, way], neighbours[each, way]) for way in (1, -1)))
        if (first := next((it for it in alike if _have_one_effect(it, each, expected)), None)) is None:
            kept.append(each)
            continue
        first.kinds, first.exceptions = first.kinds | each.kinds, first.exceptions + each.exceptions
        first.steps += each.steps
        expected[first].is_ordered &= list(expected[first].facts) == list(expected.pop(each).facts)
        for step in each.steps:
            step.of = first


def _overlap(one: Counter[Interaction | None], other: Counter[Interaction | None]) -> bool:
    return all(
        sum(count for it, count in this.items() if that[it]) >= 0.6 * this.total()
        for this, that in ((one, other), (other, one))
    )


def _have_one_effect(one: Interaction, other: Interaction, expected: dict[Interaction, Expected]) -> bool:
    if (one.outputs, one.optional) != (other.outputs, other.optional) or expected[one].states or expected[other].states:
        return False
    return all(
        fact.constant is not MISSING and fact.holds(reply.value(fact.path), {})
        for this, that in ((one, other), (other, one))
        if any(expected[this].facts.values())
        for step in that.steps
        for reply in step.replies()
        for fact in expected[this].facts.get(reply.kind, ())
    )
