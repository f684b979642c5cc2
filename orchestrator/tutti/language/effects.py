"""Which of a model's functions need time to pass. They must be known before any call to them is written."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntFlag

from tutti.language.source import Node
from tutti_agents.program import Form, Timing, fold

CALL_PREFIX = "call_"
OPERATORS = ("choice", "concur", "indepen", "deact", "suspend", "option", "enabling", "iteration")
CHECKS = {
    "TestEquivalence": (Form.EQUIVALENT, Timing.LATE),
    "TestRedundant_EquivalenceEarly": (Form.REDUNDANT, Timing.EARLY),
    "TestRedundant_EquivalenceLate": (Form.REDUNDANT, Timing.LATE),
    "TestComplementaryEarly": (Form.COMPLEMENTARY, Timing.ANY),
    "TestComplementaryLate": (Form.COMPLEMENTARY, Timing.LATE),
    "TestAssignment": (Form.ASSIGNED, Timing.ANY),
}
CHECK_NAMES = {fold(name): name for name in CHECKS}


class Needs(IntFlag):
    NOTHING = 0
    STEPS = 1  # it evaluates operators, which take a step in the body and none elsewhere
    TIME = 2  # only the body can run it
    TASKS = 4  # it performs tasks
    TICKS = 8  # it calls the application


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed([child for child in node.children if isinstance(child, Node)])


def _direct(node: Node, functions: Mapping[str, Node]) -> Needs:
    if node.data in ("wait", "perform"):
        return Needs.TIME | (Needs.TASKS if node.data == "perform" else Needs.NOTHING)
    if node.data != "call" or (name := fold(node.children[0])) in functions:
        return Needs.NOTHING
    if name.startswith(CALL_PREFIX):
        return Needs.TIME | Needs.TICKS
    if name in CHECK_NAMES or name == "task":
        return Needs.TIME
    return Needs.STEPS if name in OPERATORS else Needs.NOTHING


def find_needs(functions: Mapping[str, Node]) -> dict[str, Needs]:
    """By folded name. A function needs what those that it calls need."""
    needs = dict.fromkeys(functions, Needs.NOTHING)
    callers: defaultdict[str, set[str]] = defaultdict(set)
    for name, function in functions.items():
        for node in descendants(function):
            needs[name] |= _direct(node, functions)
            if node.data == "call":
                callers[fold(node.children[0])].add(name)
    pending = [name for name in needs if needs[name]]
    while pending:
        callee = pending.pop()
        for caller in callers[callee]:
            if needs[callee] & ~needs[caller]:
                needs[caller] |= needs[callee]
                pending.append(caller)
    return needs
