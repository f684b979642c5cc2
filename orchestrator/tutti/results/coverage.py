"""What there is to cover in a model, and how much of it a run has."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations, permutations

from tutti.language import flow
from tutti.language.analysis.successions import Successions
from tutti.results.summary import Coverage, Covered, Reliability
from tutti_agents.choices import Row, shares
from tutti_agents.judge import Watch
from tutti_agents.program import EDGE_MARGINS, AbstractTask, Form, Interaction, Program, Property, Shape, Trial
from tutti_agents.totals import MOST_ORDERED, ROW, TRANSITION, Zone

KINDS = TASKS, TRANSITIONS, COMBINATIONS, FORMS, GAPS, BOUNDARIES, ROWS = (
    *("tasks", "transitions", "combinations", "forms", "gaps", "boundaries", "designed cases"),
)
Item = tuple[str, str]  # its kind, and its name
_MOST_TASKS = 300  # of a larger model, transitions are counted but not listed beforehand
_MOST_COMBINED = 6
_MISSING_LISTED = 200
_LEAST_PATIENCE = 100  # scenarios that find nothing new
_Z = 1.959964  # of a 95% interval


def _form(task: Interaction, shape: str, events: int) -> str:
    if shape != Shape.PROPER:
        return f"{task.name}: {shape}"
    return f"{task.name}: {Form.EQUIVALENT if task.form is Form.REDUNDANT and events == 1 else task.form}"


def _items_of_trial(task: Interaction, shape: str, zone: str, labels: list[str]) -> Iterator[Item]:
    if not task.fused:
        return
    yield FORMS, _form(task, shape, len(labels))
    if shape in (Shape.PROPER, Shape.UNASSIGNED):
        yield COMBINATIONS, f"{task.name}: {' + '.join(sorted(labels))}"
    if zone and task.output:
        yield GAPS, f"{task.name}: {zone}"
        if (
            zone in (Zone.JUST_INSIDE, Zone.JUST_OUTSIDE)
            and len(task.events) <= MOST_ORDERED
            and labels[0] != labels[-1]
        ):
            yield BOUNDARIES, f"{task.name}: {labels[0]} then {labels[-1]}, {zone}"


def _possible_trials(task: Interaction) -> Iterator[tuple[Shape, list[str]]]:
    labels, probe = [event.label for event in task.events], task.settings.probe * bool(task.output)
    if task.form is Form.EQUIVALENT:
        constants = shares([0.0 if isinstance(weight, str) else weight for weight in task.weights])
        for event, share, weight in zip(task.events, constants, task.weights, strict=True):
            yield from [(Shape.PROPER, [event.label])] * bool(event.modality and (share or isinstance(weight, str)))
    elif task.form is Form.ASSIGNED:
        yield Shape.PROPER, labels[:1]
        yield from ((Shape.UNASSIGNED, [label]) for label in labels[1:] if probe)
    elif task.form is Form.COMPLEMENTARY:
        yield Shape.PROPER, labels
        yield from [(Shape.APART, labels), (Shape.PARTIAL, labels[:1])] * bool(probe)
    elif task.form is Form.REDUNDANT:
        usable = [label for label, weight in zip(labels, task.weights, strict=True) if weight][:_MOST_COMBINED]
        sure = {label for label, weight in zip(labels, task.weights, strict=True) if weight == 1}
        for size in range(1, len(usable) + 1) if probe < 1 else ():
            yield from ((Shape.PROPER, list(each)) for each in combinations(usable, size) if sure <= set(each))
        yield from (
            (Shape.APART, list(each)) for each in combinations(usable * 2 if len(usable) == 1 else usable, 2) if probe
        )


def _possible_items(task: Interaction) -> Iterator[Item]:
    inside = [Zone.INSIDE] * (task.settings.window_s > EDGE_MARGINS * task.settings.margin_s)
    for shape, labels in _possible_trials(task):
        zones: list[str] = [""]
        if len(labels) > 1:
            zones = [Zone.JUST_OUTSIDE, Zone.OUTSIDE] if shape is Shape.APART else [*inside, Zone.JUST_INSIDE]
        for order in permutations(labels) if len(labels) <= MOST_ORDERED else [labels]:
            for zone in zones:
                yield from _items_of_trial(task, shape, zone, list(order))


class Goals:
    def __init__(self, program: Program, fused_away: Collection[str] = (), rows: Iterable[Row] = ()) -> None:
        """Events of the modalities `fused_away` are sent at task level, where there is nothing to combine."""
        self._tasks = program.tasks
        self._items_by_key: dict[str, tuple[Item, ...]] = {}
        reached = flow.reachable(program.tasks, [program.root] if program.body is None else [*program.performed])
        leaves = [task for task in program.tasks.values() if not isinstance(task, AbstractTask)]
        self.never = [task.name for task in leaves if task.name not in reached and program.body is None]
        self.items: dict[Item, None] = {(TASKS, task.name): None for task in leaves if task.name in reached}
        self.is_whole = program.body is None and len(self.items) <= _MOST_TASKS
        self.items |= {(ROWS, row.name): None for row in rows}
        if self.is_whole:
            self.items |= dict.fromkeys(sorted(_transition(*pair) for pair in Successions(program, reached).pairs))
        for task in (task for task in leaves if task.name in reached and isinstance(task, Interaction)):
            if not any(event.modality in fused_away for event in task.events):
                self.items |= dict.fromkeys(_possible_items(task))

    def met(self, covered: Mapping[str, int]) -> Counter[Item]:
        met: dict[Item, int] = {}
        for key, count in covered.items():
            if (items := self._items_by_key.get(key)) is None:
                items = self._items_by_key[key] = tuple(dict.fromkeys(self._items_of(*key.split("\t"))))
            for item in items:
                met[item] = met.get(item, 0) + count
        return Counter(met)

    def _items_of(self, kind: str, *parts: str) -> Iterable[Item]:
        if items := plain_items(kind, *parts):
            return items
        task = self._tasks[parts[0]]
        assert isinstance(task, Interaction)
        return _items_of_trial(task, parts[1], parts[2], list(parts[3:]))

    def coverage(self, covered: Mapping[str, int], *, steered: bool, stopped: str | None) -> Coverage:
        met, kinds = self.met(covered), {}
        for kind in KINDS:
            missing = [item[1] for item in self.items if item[0] == kind and item not in met]
            count = sum(item[0] == kind for item in met)
            total = count + len(missing) if self.is_whole or kind != TRANSITIONS else None
            kinds[kind] = Covered(covered=count, total=total, missing=missing[:_MISSING_LISTED])
        counts = {name: count for (kind, name), count in met.items() if kind == TASKS}
        return Coverage(kinds=kinds, task_counts=counts, never=self.never, steered=steered, stopped=stopped)

    def why_stop(self, met: Collection[Item], scenarios: int, last_gain: int) -> str | None:
        """`last_gain` is how many scenarios had ended when something new was last covered."""
        missing = [name for kind, name in self.items if (kind, name) not in met]
        if not missing and self.is_whole:
            return "everything was covered"
        if scenarios - last_gain < max(_LEAST_PATIENCE, last_gain // 2):
            return None
        found = f"the last {scenarios - last_gain:,} steered scenarios covered nothing new"
        named = ", ".join(f"`{name}`" for name in missing[:3]) + f" and {len(missing) - 3:,} more" * (len(missing) > 3)
        why = "the model's conditions, `max_steps` or a failure keep them from"
        return f"the rest is unreachable: {found}, as {why} {named}" if missing else found


def planned_checks(program: Program) -> list[tuple[str | None, str]]:
    """By task and property, as far as the model tells beforehand. With no task, those of handlers and invariants."""
    names, checks = {name for kind, name in Goals(program).items if kind == TASKS}, list[tuple[str | None, str]]()
    for task in (*(each for each in program.tasks.values() if each.name in names), *program.checks):
        if isinstance(task, Interaction) and (task.output or task.silent or task in program.checks):
            trials = [Trial(shape, task.events[:1] * len(labels)) for shape, labels in _possible_trials(task)]
            checks += [
                (task.name, Watch(task, trial).property) for trial in trials or [Trial(Shape.PROPER, task.events)]
            ]
    checks += [(rule.name, Property.RESPONSE) for rule in (*program.rules, *program.beats)]
    checks += [(None, each.property) for each in program.assertions]
    return list(dict.fromkeys((task, str(kind)) for task, kind in checks))


def plain_items(kind: str, *parts: str) -> list[Item]:
    """Those of a worker's key, if it takes no model to tell."""
    if kind == TRANSITION:
        return [(TASKS, parts[-1]), _transition(parts[0], parts[-1])]
    return [(ROWS, parts[0])] if kind == ROW else []


def _transition(before: str, task: str) -> Item:
    return TRANSITIONS, f"{before or '(start)'} -> {task}"


def reliability(passed: int, failed: int) -> Reliability | None:
    """The share of scenarios that pass, with Wilson's interval."""
    if not (count := passed + failed):
        return None
    middle, scale = (passed + _Z**2 / 2), count + _Z**2
    reach = _Z * math.sqrt(passed * failed / count + _Z**2 / 4)
    low, high = max(0.0, (middle - reach) / scale), min(1.0, (middle + reach) / scale)
    return Reliability(estimate=passed / count, low=round(low, 9), high=round(high, 9), scenarios=count)
