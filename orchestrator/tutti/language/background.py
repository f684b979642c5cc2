"""Compiles what runs beside the tasks: streams, `whenever` rules, and the kinds of output."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from tutti.errors import did_you_mean
from tutti.language.expressions import Expressions
from tutti.language.scope import Model, Scope
from tutti.language.settings import duration_s
from tutti.language.source import Node
from tutti_agents.program import Routine, Rule, Stream, fold

_SHORTEST_PERIOD_S = 0.001


def compile_stream(model: Model, node: Node) -> Stream | None:
    role, name = node.children[0].children
    every_s = duration_s(model, node.children[-1])
    if every_s < _SHORTEST_PERIOD_S:
        model.source.error(node.children[-1], "a stream's period is at least 1ms")
    known = model.events.get(name)
    return Stream(model.acted_by(role, known.event), every_s) if known else None


def compile_rule(model: Model, node: Node) -> Rule:
    trigger, expected, within = node.children
    output = _output(model, expected)
    return Rule(
        line=model.source.line_of(node),
        condition=_condition(model, trigger),
        holds=None if output else _condition(model, expected),
        output=output,
        within_s=duration_s(model, within) if within else model.settings.deadline_s,
        trigger=model.source.quote(trigger),
        expected=model.source.quote(expected),
    )


def _condition(model: Model, node: Node) -> Routine:
    routine = model.code.new_routine()
    model.code.later.append((node, routine, Expressions(Scope(model, routine)).decision(node)))
    return routine


def _output(model: Model, node: Node) -> str | None:
    """A lone name that is no variable, or a role's, is an output."""
    if node.data == "variable" and model.variables.get(node.children[0]) is None:
        return model.of_role(0, model.output(node.children[0]))
    holder = node.children[0] if node.data == "field" else None
    if holder is not None and holder.data == "variable" and model.roles.get(holder.children[0]) is not None:
        return model.of_role(model.role(holder.children[0]), model.output(node.children[1]))
    return None


def follows_clock(model: Model, rule: Rule) -> Rule:
    """Once every routine has been written."""
    reached = model.code.reached_from(filter(None, (rule.condition, rule.holds)))
    return replace(rule, is_timed=any(uses.reads_clock or uses.looks_back for uses in reached))


def heartbeats(model: Model, nodes: Iterable[Node]) -> Iterator[Rule]:
    """A rule for each role."""
    for node in (each for each in nodes if each.children[2] is not None):
        outputs, _, every = node.children
        if not (every_s := duration_s(model, every)):
            model.source.error(every, "no output can come every 0 ms")
        for name, role in product((each.children[1] for each in outputs.children), range(len(model.roles) or 1)):
            key = model.of_role(role, model.output(name))
            yield Rule(model.source.line_of(node), "", None, key, every_s, "", key)


def output_kinds(model: Model, nodes: Iterable[Node]) -> dict[str, frozenset[str]]:
    kinds: dict[str, frozenset[str]] = {"state": frozenset(), "unsolicited": frozenset()}
    for outputs, words, _ in (node.children for node in nodes):
        for output in (each for each in outputs.children if each.children[0] is not None):
            model.source.error(output, "an output is of one kind for every role", "leave the role out")
        for word in words.children:
            if fold(word) in kinds:
                kinds[fold(word)] |= {model.output(output.children[1]) for output in outputs.children}
            else:
                fix = did_you_mean(word, kinds) or "write `state` or `unsolicited`"
                model.source.error(word, f"unknown kind of output `{word}`", fix)
    return kinds
