"""The stepping machine: the meaning of each task operator.

A node is what remains to be done, and is never changed. `step` takes one step and returns what remains
after it, or None at the end. It leaves the leaf that it performed in `state.leaf`, or sets `state.stalled`
if nothing can be done yet. All scenarios share the nodes of the program, and own only the few around their
present place.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, compress
from typing import Any

from tutti_agents.choices import shares
from tutti_agents.program.definitions import Task
from tutti_agents.program.state import State

Code = Callable[[State], Any]
Amount = float | Code


class Node:
    __slots__ = ("always",)
    always: bool  # known to be ready in any state, so `ready` need not be asked

    def ready(self, state: State) -> bool:
        """Whether it can take its next step now."""
        return self.always or any(node.ready(state) for node in self.front())

    def step(self, state: State) -> "Node | None":
        raise NotImplementedError

    def front(self) -> Sequence["Node"]:
        """The operands that could take its next step."""
        return ()


def awaited(node: Node) -> Iterator[Task]:
    """The leaves of which one must become available before a stalled node can go on."""
    seen, pending = set(), [node]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if isinstance(node, Leaf):
                yield node.task
            pending.extend(reversed(node.front()))


def _stall(node: Node, state: State) -> Node:
    state.stalled = True
    return node


class Leaf(Node):
    __slots__ = ("before", "output", "task", "when")

    def __init__(self, task: Task, when: Code | None, before: Code | None, output: str | None) -> None:
        self.task, self.when, self.before, self.output = task, when, before, output
        self.always = when is None and output is None

    def ready(self, state: State) -> bool:
        if self.output is not None:
            return state.unused.get(self.output, 0) > 0
        return self.when is None or bool(self.when(state))

    def step(self, state: State) -> Node | None:
        if not self.always:
            if not self.ready(state):
                return _stall(self, state)
            if self.output is not None and not state.naming:
                state.unused[self.output] -= 1
        if self.before is not None and not state.naming:
            self.before(state)
        state.leaf = self.task
        return None


class Value(Node):
    """A leaf of an operator call."""

    __slots__ = ("give",)

    def __init__(self, give: Code) -> None:
        self.give = give
        self.always = True

    def step(self, state: State) -> Node | None:
        state.value = self.give(state)
        return None


class Call(Node):
    """An abstract task. Its body is set after it is made, so that tasks can refer to each other."""

    __slots__ = ("before", "body")
    body: Node

    def __init__(self, before: Code | None) -> None:
        self.before = before
        self.always = False

    def ready(self, state: State) -> bool:
        return self.always or self.body.ready(state)

    def step(self, state: State) -> Node | None:
        if self.before is not None:
            self.before(state)
        return self.body.step(state)

    def front(self) -> Sequence[Node]:
        return (self.body,)


class Crossing(Call):
    """A task to which very many ways lead. Whether it is ready is worked out once for all of them."""

    __slots__ = ()

    def ready(self, state: State) -> bool:
        if is_outermost := state.readiness is None:
            state.readiness = {}
        try:
            if self not in state.readiness:
                state.readiness[self] = self.body.ready(state)
            return bool(state.readiness[self])
        finally:
            if is_outermost:
                state.readiness = None


class Then(Node):
    __slots__ = ("first", "rest")

    def __init__(self, first: Node, rest: Node) -> None:
        self.first, self.rest = first, rest
        self.always = first.always

    def ready(self, state: State) -> bool:
        return self.always or self.first.ready(state)

    def step(self, state: State) -> Node | None:
        remains = self.first.step(state)
        return self.rest if remains is None else Then(remains, self.rest)

    def front(self) -> Sequence[Node]:
        return (self.first,)


def _then(first: Node | None, rest: Node | None) -> Node | None:
    if first is None or rest is None:
        return first or rest
    return Then(first, rest)


class Weights:
    """The probabilities of an n-ary draw."""

    __slots__ = ("_amounts", "fixed", "fixed_totals", "has_remainder")

    def __init__(self, amounts: Sequence[Amount | None]) -> None:
        self._amounts = amounts
        constants = [amount for amount in amounts if not callable(amount)]
        self.fixed = shares(constants) if len(constants) == len(amounts) else None
        self.fixed_totals = self.fixed and list(accumulate(self.fixed))
        self.has_remainder = None in amounts

    def totals(self, operands: Sequence[Node | None], state: State) -> list[float]:
        """Running totals of the weights now. An operand that has ended, or cannot take a step, has none."""
        weights = self.fixed or shares([a(state) if callable(a) else a for a in self._amounts])
        if not any(compress(weights, operands)):
            # `a @1 ||| b` means that b comes last, not that it never comes.
            ended = None in operands
            weights = [float(ended and not callable(amount)) for amount in self._amounts]
        totals, total = [], 0.0
        for position, node in enumerate(operands):
            if node is not None and weights[position] and (node.always or node.ready(state)):
                total += weights[position]
            totals.append(total)
        return totals


class Draw(Node):
    """An operator that picks one of several operands. Those that have ended are None."""

    __slots__ = ("operands", "sure", "weights")

    def __init__(self, operands: tuple[Node | None, ...], weights: Weights) -> None:
        self.operands, self.weights = operands, weights
        sure = [node is not None and node.always for node in operands]
        if weights.fixed:
            self.always = any(compress(weights.fixed, sure))
        else:  # whatever the conditions say, something is left for an operand without `@`
            self.always = all(sure) and weights.has_remainder
        # The totals, if no state can change them.
        self.sure = weights.fixed_totals if all(sure) else None

    def ready(self, state: State) -> bool:
        return self.always or self.weights.totals(self.operands, state)[-1] > 0

    def step(self, state: State) -> Node | None:
        totals = self.sure or self.weights.totals(self.operands, state)
        if not totals[-1]:
            return _stall(self, state)
        index = state.tasks.pick_by_totals(totals)
        operand = self.operands[index]
        assert operand is not None
        return self.after(index, operand.step(state))

    def after(self, index: int, remains: Node | None) -> Node | None:
        """What remains of the whole, given what remains of the operand that took the step."""
        raise NotImplementedError

    def front(self) -> Sequence[Node]:
        return [node for node in self.operands if node is not None]

    def _with(self, index: int, operand: Node | None) -> Node | None:
        operands = (*self.operands[:index], operand, *self.operands[index + 1 :])
        return type(self)(operands, self.weights) if any(operands) else None


class Choice(Draw):
    __slots__ = ()

    def after(self, index: int, remains: Node | None) -> Node | None:
        return remains


class AnyOrder(Draw):
    __slots__ = ()

    def after(self, index: int, remains: Node | None) -> Node | None:
        return _then(remains, self._with(index, None))


class Interleave(Draw):
    __slots__ = ()

    def after(self, index: int, remains: Node | None) -> Node | None:
        return self._with(index, remains)


class Interruptible(Node):
    """`main`, before each step of which `other` may start."""

    __slots__ = ("amount", "main", "other")

    def __init__(self, main: Node, other: Node, amount: Amount) -> None:
        self.main, self.other, self.amount = main, other, amount
        if main.always == other.always or callable(amount):
            self.always = main.always and other.always
        else:
            self.always = amount < 1 if main.always else amount > 0

    def _chance(self, state: State) -> float | None:
        """The probability that `other` starts now, or None if it must and cannot."""
        amount = self.amount
        chance: float = amount(state) if callable(amount) else amount
        if not chance or not (self.other.always or self.other.ready(state)):
            return None if chance == 1 else 0.0
        return chance if self.main.always or self.main.ready(state) else 1.0

    def ready(self, state: State) -> bool:
        if self.always:
            return True
        chance = self._chance(state)
        return chance is not None and (chance > 0 or self.main.ready(state))

    def step(self, state: State) -> Node | None:
        if self.main.always and self.other.always:
            chance = self.amount(state) if callable(self.amount) else self.amount
        elif (chance := self._chance(state)) is None:
            return _stall(self, state)
        return self.interrupt(state) if state.tasks.chance(chance) else self.proceed(state)

    def proceed(self, state: State) -> Node | None:
        remains = self.main.step(state)
        if remains is self.main:
            return self
        return remains and type(self)(remains, self.other, self.amount)

    def interrupt(self, state: State) -> Node | None:
        raise NotImplementedError

    def front(self) -> Sequence[Node]:
        return (self.main, self.other)


class Disable(Interruptible):
    __slots__ = ()

    def interrupt(self, state: State) -> Node | None:
        return self.other.step(state)


class Suspend(Interruptible):
    __slots__ = ()

    def interrupt(self, state: State) -> Node | None:
        return _then(self.other.step(state), Resume(self))


class Resume(Node):
    """The step that a suspended task was about to take. It is not suspended a second time."""

    __slots__ = ("suspended",)

    def __init__(self, suspended: Interruptible) -> None:
        self.suspended = suspended
        self.always = suspended.main.always

    def step(self, state: State) -> Node | None:
        remains = self.suspended.proceed(state)
        return Resume(remains) if state.stalled and isinstance(remains, Suspend) else remains

    def front(self) -> Sequence[Node]:
        return (self.suspended.main,)


class Option(Node):
    __slots__ = ("amount", "body")

    def __init__(self, body: Node, amount: Amount) -> None:
        self.body, self.amount = body, amount
        self.always = body.always or (not callable(amount) and amount < 1)

    def _chance(self, state: State) -> float:
        return float(self.amount(state)) if callable(self.amount) else self.amount

    def ready(self, state: State) -> bool:
        return self.always or self._chance(state) < 1 or self.body.ready(state)

    def step(self, state: State) -> Node | None:
        chance = self._chance(state)
        if chance == 1 or (self.body.ready(state) and state.tasks.chance(chance)):
            return self.body.step(state)
        return None

    def front(self) -> Sequence[Node]:
        return (self.body,)


class Forever(Node):
    __slots__ = ("body",)

    def __init__(self, body: Node) -> None:
        self.body = body
        self.always = body.always

    def step(self, state: State) -> Node | None:
        remains = self.body.step(state)
        return self if remains is None else Then(remains, self)

    def front(self) -> Sequence[Node]:
        return (self.body,)


class Repeat(Node):
    """Repeating a task no times is a silent step, like skipping an option."""

    __slots__ = ("body", "least", "most")

    def __init__(self, body: Node, least: Amount, most: Amount | None) -> None:
        self.body, self.least, self.most = body, least, most
        self.always = body.always or least == 0

    def ready(self, state: State) -> bool:
        return self.always or self.body.ready(state) or (callable(self.least) and self.least(state) == 0)

    def step(self, state: State) -> Node | None:
        count = int(self.least(state) if callable(self.least) else self.least)
        if self.most is not None and (count or self.body.ready(state)):
            most = int(self.most(state) if callable(self.most) else self.most)
            count = state.tasks.integer(count, max(count, most))
        if count == 0:
            return None
        return _then(self.body.step(state), Repeat(self.body, count - 1, None) if count > 1 else None)

    def front(self) -> Sequence[Node]:
        return (self.body,)
