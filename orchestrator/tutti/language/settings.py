"""Compiles `window`, `deadline`, `margin`, `think` and `probe`, for a model or for one interaction."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lark import Token

from tutti.language import numbers
from tutti.language.scope import Model
from tutti.language.source import Node
from tutti.language.words import seconds
from tutti_agents.judge import GUARD_FLOOR_S, in_words
from tutti_agents.program import Settings

_TICKS_PER_WINDOW = 5
_LONGEST_S = 1000 * 3600


def compile_settings(model: Model, nodes: Iterable[Node], inherited: Settings) -> Settings:
    source = model.source
    given: dict[str, Node] = {}
    values: dict[str, Any] = {}
    for node in nodes:
        kind, value = str(node.data), node.children[0]
        if kind in given:
            source.error(node, f"`{kind}` is already set on line {source.line_of(given[kind])}", "keep one")
        given[kind] = node
        if kind == "probe":
            values[kind] = _probe(model, node)
        else:
            values[f"{kind}_s"] = period_s(model, value) if kind == "think" else duration_s(model, value)
    settings = replace(inherited, **values)
    if "deadline" in given and not settings.deadline_s:
        source.error(given["deadline"], "no output can meet a deadline of 0")
    if "margin" in given and settings.margin_s <= GUARD_FLOOR_S:
        source.error(given["margin"], f"the margin must be above the guard band's floor of {in_words(GUARD_FLOOR_S)}")
    elif (place := given.get("window") or given.get("margin")) and settings.window_s <= settings.margin_s:
        source.error(place, f"the window must be longer than the margin of {in_words(settings.margin_s)}")
    return settings


def compile_tick(model: Model, nodes: list[Node]) -> float:
    for extra in nodes[1:]:
        model.source.error(extra, f"`tick` is already set on line {model.source.line_of(nodes[0])}", "keep one")
    tick_s = duration_s(model, nodes[0].children[0]) if nodes else model.settings.window_s / _TICKS_PER_WINDOW
    if nodes and not tick_s:
        model.source.error(nodes[0], "a tick must be longer than 0")
    return tick_s


def duration_s(model: Model, duration: Token) -> float:
    if seconds(duration) > _LONGEST_S:
        model.source.error(duration, f"a duration is at most {_LONGEST_S // 3600}h")
    return min(seconds(duration), _LONGEST_S)


def period_s(model: Model, node: Node) -> tuple[float, float]:
    shortest, longest = node.children
    bounds_s = duration_s(model, shortest), duration_s(model, longest or shortest)
    if bounds_s[0] > bounds_s[1]:
        model.source.error(node, "the shorter time comes first", f"write `{longest}..{shortest}`")
    return bounds_s


def _probe(model: Model, node: Node) -> float:
    if node.children[0].data == "variable":
        model.source.error(node, "`probe` takes a number from 0 to 1")
        return 0.0
    share = numbers.probability(model, node)
    return share if isinstance(share, float) else 0.0
