"""What one run covered and the other did not."""

from collections.abc import Iterator

from tutti.comparing.comparison import CoverageChange
from tutti.comparing.side import Side
from tutti.results.coverage import plain_items

_LISTED = 200
_SCREENS = "screens"


def _named(side: Side) -> dict[str, set[str]]:
    """By kind, what it covered, where that can be told without its model."""
    named = {_SCREENS: set(explored.screens)} if (explored := side.summary.exploration) else {}
    for key in side.stored.totals.sums.covered:
        for kind, name in plain_items(*key.split("\t")):
            named.setdefault(kind, set()).add(name)
    return named


def _only(kind: str, one: Side, other: Side) -> set[str]:
    """Of the other kinds, a summary lists only what is missing, and only the first of that."""
    mine, theirs = (side.summary.coverage.kinds.get(kind) for side in (one, other))
    if not (mine and theirs) or one.model != other.model or mine.total != mine.covered + len(mine.missing):
        return set()
    return set(theirs.missing) - set(mine.missing)


def compare_coverage(old: Side, new: Side) -> Iterator[CoverageChange]:
    olds, news = _named(old), _named(new)
    for kind in dict.fromkeys([*old.summary.coverage.kinds, *new.summary.coverage.kinds, _SCREENS]):
        if kind in olds or kind in news:
            before, after = olds.get(kind, set()), news.get(kind, set())
            counts, gained, lost = [len(before), len(after)], after - before, before - after
        else:
            counts = [it.covered if (it := side.summary.coverage.kinds.get(kind)) else 0 for side in (old, new)]
            gained, lost = _only(kind, new, old), _only(kind, old, new)
        if any(counts):
            names = {"gained": sorted(gained)[:_LISTED], "lost": sorted(lost)[:_LISTED]}
            yield CoverageChange(kind=kind, old=counts[0], new=counts[1], **names)
