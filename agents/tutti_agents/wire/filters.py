"""Subscriptions that cover a set of topic templates, with no message delivered twice."""

from collections.abc import Iterable
from itertools import zip_longest

from tutti_agents.wire.templates import PLACEHOLDER, Template


def _filter_of(topic: Template, levels_in_identities: bool) -> list[str]:
    levels: list[str] = []
    for level in topic.text.split("/"):
        roots = [found[1] for found in PLACEHOLDER.finditer(level)]
        if levels_in_identities and "id" in roots:
            return [*levels, "#"]
        levels.append("+" if roots else level)
    return levels


def _joined(one: list[str], other: list[str]) -> list[str] | None:
    """One filter for both, if some topic fits both."""
    if one[0].startswith("$") != other[0].startswith("$"):  # no wildcard fits such a first level
        return None
    levels: list[str] = []
    for mine, theirs in zip_longest(one, other):
        if "#" in (mine, theirs):
            return [*levels, "#"]
        if None in (mine, theirs) or (mine != theirs and "+" not in (mine, theirs)):
            return None
        levels.append(mine if mine == theirs else "+")
    return levels


def covering_filters(topics: Iterable[Template], levels_in_identities: bool) -> list[str]:
    """Some brokers deliver a message once for each subscription that it fits, so those that overlap are joined."""
    pending, apart = [_filter_of(topic, levels_in_identities) for topic in topics], list[list[str]]()
    while pending:
        levels = pending.pop()
        for other in apart:
            if joined := _joined(levels, other):
                apart.remove(other)
                pending.append(joined)
                break
        else:
            apart.append(levels)
    return sorted("/".join(levels) for levels in apart)
