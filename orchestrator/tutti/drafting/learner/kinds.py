"""Splits a channel's messages into kinds: by a field that names them, by their shape, and by what comes of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any

from tutti.drafting.learner.evidence import (
    ANY,
    FEW,
    ID,
    MISSING,
    NOISE,
    PAYLOAD,
    PROPERTIES,
    Channel,
    Kind,
    Path,
    Role,
    Seen,
    at,
    is_number,
    is_secret,
    last_key,
    some,
)
from tutti.drafting.spelling import is_spellable, word

NAMING_KEYS = ("name", "kind", "type", "event", "action", "command", "cmd", "op", "method", "output", "intent", "text")
_MOST_KINDS = 24
_SAMPLE = 1000
_PURE = 0.97


def split_by_form(channel: Channel) -> None:
    """An output's kinds must be told apart by `match`, so only a field can split it."""
    sample = [(seen, seen.leaves()) for seen in some(channel.seen, _SAMPLE)]
    path = None if channel.period_s else _naming_path(channel, sample)
    shapes = Counter(_shape(seen.view()) for seen, _ in sample)
    by_shape = channel.is_input and path is None and 1 < len(shapes) <= 6 and not channel.period_s
    groups = defaultdict[Any, list[Seen]](list)
    for seen in channel.seen:
        value = seen.value(path) if path else _shape(seen.view()) if by_shape else None
        groups[value if isinstance(value, str | tuple) else None].append(seen)
    words = [level for level in reversed(channel.levels) if level not in (ID, ANY) and level] or ["message"]
    places: tuple[str, ...] = words[0], "_".join(reversed(words[:2]))
    for value, members in sorted(groups.items(), key=lambda each: -len(each[1]))[: 2 * _MOST_KINDS]:
        hints, naming = places, (path, value) if path and value is not None else None
        if naming and not (is_secret(*naming) or not is_spellable(value) or "{" in value):
            hints = (short := "_".join(value.split()[:4])), f"{words[0]}_{short}"
        elif path:
            continue
        elif by_shape and value and (own := [key for key in value if sum(key in each for each in groups if each) == 1]):
            hints = f"{words[0]}_{own[0]}", *places
        _add(Kind(channel, hints, members, naming, Role.STEP if channel.is_input else Role.REPLY))
    channel.seen = [seen for kind in channel.kinds for seen in kind.seen]


def _add(kind: Kind) -> None:
    kind.channel.kinds.append(kind)
    for seen in kind.seen:
        seen.kind = kind


def _shape(view: dict[str, Any]) -> tuple[str, ...]:
    return tuple(sorted(view[PAYLOAD])) if isinstance(view[PAYLOAD], dict) else ()


def _naming_path(channel: Channel, sample: Sequence[tuple[Seen, dict[Path, Any]]]) -> Path | None:
    values = defaultdict[Path, list[tuple[Seen, str]]](list)
    for seen, leaves in sample:
        for path, value in leaves.items():
            if isinstance(value, str) and value != seen.who and len(path) < 4 and path[0] != PROPERTIES:
                values[path].append((seen, value))
    rated = list[tuple[bool, int, int, int, int, Path]]()
    for path, found in values.items():
        names = {value for _, value in found}
        if len(found) < (1 - NOISE) * len(sample) or not 1 < len(names) <= min(_MOST_KINDS, len(found) / 1.5):
            continue
        if is_secret(path, "") or max(map(len, names)) > 80 or _is_a_trait(found):
            continue
        key = word(last_key(path))
        rank = NAMING_KEYS.index(key) if key in NAMING_KEYS else len(NAMING_KEYS)
        shapes = {_shape(seen.view()) for seen, _ in found}
        tells_shape = len(shapes) > 1 and len({(value, _shape(seen.view())) for seen, value in found}) == len(names)
        are_words = all(re.fullmatch(r"[A-Za-z_][\w./:-]*", each) for each in names)
        is_named = rank < len(NAMING_KEYS) - 1 or tells_shape or len(names) > 2
        if channel.is_input or (path[0] == PAYLOAD and len(path) == 2 and are_words and is_named):
            rated.append((not tells_shape and rank == len(NAMING_KEYS), rank, len(path), len(names), len(rated), path))
    return min(rated)[-1] if rated else None


def _is_a_trait(found: Sequence[tuple[Seen, str]]) -> bool:
    """Whether each user keeps to one value, though many have sent several messages."""
    counts, pairs = Counter(seen.who for seen, _ in found), {(seen.who, value) for seen, value in found}
    return sum(count > 2 for count in counts.values()) >= 5 and len(pairs) == len(counts)


def split_by_outcome(kind: Kind) -> None:
    """If one field decides which outputs follow, each side of it is a kind."""
    sample = [(seen.leaves(), _outcome(seen)) for seen in some(kind.seen, _SAMPLE)]
    counts = Counter(outcome for _, outcome in sample)
    usual = [outcome for outcome, count in counts.most_common(6) if count >= max(FEW, NOISE / 2 * len(sample))]
    if len(usual) < 2:
        return
    cases = [(leaves, outcome) for leaves, outcome in sample if outcome in usual]
    least = max(_PURE * len(cases), (len(cases) + 2 * counts[usual[0]]) / 3, 2 * FEW)
    for path in (each for each in cases[0][0] if not is_secret(each, "")):
        pairs = [(leaves.get(path, MISSING), outcome) for leaves, outcome in cases]
        side = _threshold(pairs) if all(is_number(value) for value, _ in pairs) else _table(pairs)
        if side and sum(side(value) == outcome for value, outcome in pairs) >= least:
            groups = defaultdict[Any, list[Seen]](list)
            for seen in kind.seen:
                groups[side(at(seen.view(), path)) or (_outcome(seen) if _outcome(seen) in usual else usual[0])].append(
                    seen
                )
            kind.channel.kinds.remove(kind)
            for number, seen_there in enumerate(sorted(groups.values(), key=len, reverse=True)):
                hints = tuple(
                    f"{each}_{'other_' * bool(number)}{last_key(path)}" if number else each for each in kind.hints
                )
                _add(Kind(kind.channel, hints, seen_there, kind.naming))
            return


def _outcome(seen: Seen) -> frozenset[Kind | None]:
    return frozenset([None, *(each.kind for each in seen.replies)])


def _threshold(pairs: Sequence[tuple[Any, Any]]) -> Callable[[Any], Any] | None:
    ordered, low, high = sorted(pairs, key=lambda each: each[0]), Counter[Any](), Counter(each for _, each in pairs)
    best: tuple[int, float, Any, Any] = (0, 0.0, None, None)
    for (value, outcome), (following, _) in pairwise(ordered):
        low[outcome] += 1
        high[outcome] -= 1
        ((below, right_below),), ((above, right_above),) = low.most_common(1), high.most_common(1)
        if following > value and right_below + right_above > best[0]:
            best = right_below + right_above, (value + following) / 2, below, above
    return lambda value: (best[2] if value < best[1] else best[3]) if is_number(value) else None


def _table(pairs: Sequence[tuple[Any, Any]]) -> Callable[[Any], Any] | None:
    outcomes = defaultdict[Any, Counter[Any]](Counter)
    for value, outcome in pairs:
        outcomes[value][outcome] += 1
    table = {value: counts.most_common(1)[0][0] for value, counts in outcomes.items()}
    return (
        (lambda value: table.get(value) if isinstance(value, Hashable) else None)
        if len(table) * 4 <= len(pairs)
        else None
    )
