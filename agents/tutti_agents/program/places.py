"""Gives equal numbers to nodes of the stepping machine that have the same things left to do."""

from collections.abc import Hashable, Iterator
from functools import lru_cache

from tutti_agents.program.runnable import Runnable
from tutti_agents.program.stepping import Call, Node

_DERIVED = ("always", "sure")
_FEW_PLACES = 10_000
_SLOTS: dict[type, list[str]] = {}


def _parts(node: Node) -> Iterator[object]:
    if type(node) not in _SLOTS:
        slots = (slot for each in type(node).__mro__ for slot in getattr(each, "__slots__", ()))
        _SLOTS[type(node)] = [slot for slot in slots if slot not in _DERIVED]
    for slot in _SLOTS[type(node)]:
        value = getattr(node, slot)
        yield from value if isinstance(value, tuple) else (value,)


class Numbering:
    def __init__(self, machine: Runnable) -> None:
        self._shapes: dict[Hashable, int] = {}
        # The program's own nodes are remembered, so numbering a state takes only the few around its place.
        self._known: dict[Node, int] = {}
        calls = list(self._calls(machine))
        # Tasks may refer to each other in a ring, so each gets its number before its content does.
        for call in calls:
            target: Node = call
            while isinstance(target, Call) and target.before is None:
                target = target.body
            self._known[call] = self._known.setdefault(target, -1 - len(self._known))
        for node in [*(call.body for call in calls), *machine.nodes.values(), *machine.sites]:
            self._remember(node)

    def has_room(self) -> bool:
        """It never forgets a place, and some trees have no end of them."""
        return len(self._shapes) < _FEW_PLACES

    def of(self, node: Node | None) -> int | None:
        if node is None:
            return None
        known = self._known.get(node)
        return self._shapes.setdefault(self._shape(node), len(self._shapes)) if known is None else known

    def _shape(self, node: Node) -> tuple[object, ...]:
        parts = (
            (self.of(part),) if isinstance(part, Node) else part if isinstance(part, int | float) else id(part)
            for part in _parts(node)
        )
        return (type(node), *parts)

    def _remember(self, top: Node) -> None:
        """Children first, and without recursion, as a long sequence is a deep chain."""
        seen, pending = set[Node](), [(top, False)]
        while pending:
            node, is_ripe = pending.pop()
            if is_ripe:
                number = self._shapes.setdefault(self._shape(node), self._known.get(node, len(self._shapes)))
                self._known.setdefault(node, number)
            elif node not in seen and not isinstance(node, Call):
                seen.add(node)
                parts = [(part, False) for part in _parts(node) if isinstance(part, Node) and part not in self._known]
                pending += [(node, True), *reversed(parts)]

    def _calls(self, machine: Runnable) -> Iterator[Call]:
        seen: set[Node] = set()
        pending = [*machine.nodes.values(), *machine.sites]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                pending += [part for part in _parts(node) if isinstance(part, Node)]
                if isinstance(node, Call):
                    yield node


numbering_of = lru_cache(maxsize=1)(Numbering)
