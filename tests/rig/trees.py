"""Random task trees, and what they allow, worked out without the stepping machine."""

import math
from collections import Counter
from functools import cache, partial

import pytest
from hypothesis import strategies as st

LEAVES = "interaction a, b, c, d;"
SILENT = "-"
_chances = st.sampled_from([0.2, 0.5, 0.7])


def _operators(trees):
    return st.one_of(
        st.tuples(st.sampled_from([">>", "[]>>"]), trees, trees),
        st.tuples(st.sampled_from(["[]", "|=|", "|||", "|[]|", "[>", "|>"]), trees, trees, _chances),
        st.tuples(st.just("option"), trees, _chances),
        st.tuples(st.just("repeat"), trees, st.integers(0, 1), st.integers(1, 2)),
        st.tuples(st.just("loop"), trees, trees, _chances),
    )


trees = st.recursive(st.sampled_from("abcd"), _operators, max_leaves=5)


def text(tree):
    match tree:
        case str():
            return tree
        case (">>" | "[]>>" as sign, left, right):
            return f"({text(left)} {sign} {text(right)})"
        case ("[>" | "|>" as sign, left, right, p):
            return f"({text(left)} {sign} {text(right)} @{p})"
        case ("option", body, p):
            return f"[{text(body)} @{p}]"
        case ("repeat", body, least, most):
            return f"({text(body)}({least}..{most}))"
        case ("loop", body, stop, p):
            return f"({text(body)}* [> {text(stop)} @{p})"
        case (sign, left, right, p):
            return f"({text(left)} @{p} {sign} {text(right)})"


def _shuffles(left, right):
    if not left or not right:
        return {left + right}
    return {left[0] + rest for rest in _shuffles(left[1:], right)} | {
        right[0] + rest for rest in _shuffles(left, right[1:])
    }


def _clip(most, traces):
    return frozenset(t if len(t) <= most and "…" not in t else t.partition("…")[0][:most] + "…" for t in traces)


def _then(most, lefts, rights):
    return _clip(most, (left + right for left in lefts for right in rights))


def _disabled(most, mains, others):
    return _then(most, {main[:end] for main in mains for end in range(len(main))}, others)


@cache
def language(tree, most):
    """Every whole trace of at most `most` steps, and every start of a longer one, marked with `…`."""

    clip, then, disabled = (partial(function, most) for function in (_clip, _then, _disabled))

    match tree:
        case str():
            return clip({tree})
        case (">>" | "[]>>", left, right):
            return then(language(left, most), language(right, most))
        case ("option", body, _):
            return language(body, most) | {SILENT}
        case ("repeat", body, least, top):
            once = language(body, most)
            return frozenset().union(*[{SILENT}, once, then(once, once)][least : top + 1])
        case ("loop", body, stop, _):
            runs = {""}
            for _ in range(most + 1):
                runs = then(runs, language(body, most))
            return runs | disabled(runs, language(stop, most))
    sign, left, right = tree[0], language(tree[1], most), language(tree[2], most)
    if sign == "[]":
        return left | right
    if sign == "|=|":
        return then(left, right) | then(right, left)
    if sign == "[>":
        return left | disabled(left, right)
    if sign == "|>":
        found = set()
        for main in left:
            traces = {""}
            for step in main:
                traces = then(then(traces, right | {""}), {step})
            found |= traces
        return frozenset(found)
    mixes = (mix for one in left for other in right for mix in _shuffles(one, other))
    return clip(mix for mix in mixes if "…" not in mix[:most])


def assert_frequencies(found, expected):
    counts = Counter(" ".join(walk.tasks) for walk in found)
    for trace, p in expected.items():
        assert counts[trace] / len(found) == pytest.approx(p, abs=4 * math.sqrt(p * (1 - p) / len(found)) + 1e-9), trace
    if sum(expected.values()) > 0.9999:
        assert set(counts) == set(expected)
