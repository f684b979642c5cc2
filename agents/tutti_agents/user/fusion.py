"""Plans what one interaction sends, and when: inside the fusion window or, as a probe, outside it."""

from collections.abc import Sequence

from tutti_agents.choices import Choices, shares
from tutti_agents.program import EDGE_MARGINS, Event, Form, Interaction, Settings, Shape, Trial

_EDGE_SHARE = 1 / 3  # of gaps lie from 1 to `EDGE_MARGINS` margins away from the window's edge
_OVERLAP = 0.35  # of the window: a simultaneous integrator's gaps are shorter, a sequential one's longer
_SIMULTANEOUS_SHARE = 0.7  # of people
_PLAIN, _PROPER = Form.PLAIN, Shape.PROPER  # looking a member up takes as long as a call
_FARTHEST = 0.5  # of the window: how far past the edge zone a probe's gap goes


class Planner:
    """One person's way of combining modalities."""

    def __init__(self, fusion: Choices, timing: Choices, *, draws: bool = True) -> None:
        self._fusion, self._timing = fusion, timing
        self.simultaneous = draws and timing.chance(_SIMULTANEOUS_SHARE)

    def plan(self, task: Interaction, weights: Sequence[float | None]) -> list[Trial]:
        events, settings = task.events, task.settings
        if task.form is _PLAIN:
            return [Trial(_PROPER, events)]
        if task.form is Form.EQUIVALENT:
            return [Trial(Shape.PROPER, (events[self._fusion.pick(shares(weights))],))]
        probing = task.output is not None and self._fusion.chance(settings.probe)
        if task.form is Form.REDUNDANT:
            chances = [weight or 0.0 for weight in weights]
            if probing:
                usable = self._shuffled([event for event, p in zip(events, chances, strict=True) if p])
                return [self._apart([usable[0], usable[-1]], settings)]
            return [self._together(self._at_least_one(events, chances), settings)]
        if task.form is Form.COMPLEMENTARY:
            probes = [self._incomplete(events, settings)] if probing else []
            return [*probes, self._together(events, settings)]
        proper = Trial(Shape.PROPER, events[:1])
        if probing and len(events) > 1:
            return [Trial(Shape.UNASSIGNED, (events[self._fusion.integer(1, len(events) - 1)],)), proper]
        return [proper]

    def _at_least_one(self, events: Sequence[Event], chances: Sequence[float]) -> list[Event]:
        """Independent draws, given that one succeeds: pick the first success, then draw those after it."""
        firsts, none_yet = [], 1.0
        for chance in chances:
            firsts.append(none_yet * chance)
            none_yet *= 1 - chance
        first = self._fusion.pick(firsts)
        return [events[first], *(events[i] for i in range(first + 1, len(events)) if self._fusion.chance(chances[i]))]

    def _shuffled(self, events: Sequence[Event]) -> list[Event]:
        left = list(events)
        return [left.pop(self._fusion.integer(0, len(left) - 1)) for _ in events]

    def _incomplete(self, events: Sequence[Event], settings: Settings) -> Trial:
        parts = self._shuffled(events)
        if self._fusion.chance(0.5):
            return self._apart(parts, settings)
        kept = parts[: self._fusion.integer(1, len(parts) - 1)]
        return Trial(Shape.PARTIAL, tuple(kept), self._spread(len(kept), settings))

    def _together(self, events: Sequence[Event], settings: Settings) -> Trial:
        gap = (0, len(events) - 1) if len(events) > 1 else None
        return Trial(Shape.PROPER, tuple(self._shuffled(events)), self._spread(len(events), settings), gap)

    def _apart(self, events: Sequence[Event], settings: Settings) -> Trial:
        """Two groups, so far apart that no window holds a part of each, wherever it is counted from."""
        cut = self._fusion.integer(1, len(events) - 1)
        near_s = settings.window_s + settings.margin_s
        far_s = settings.window_s + EDGE_MARGINS * settings.margin_s
        if self._timing.chance(_EDGE_SHARE):
            gap_s = self._timing.uniform(near_s, far_s)
        else:
            gap_s = self._timing.uniform(far_s, far_s + _FARTHEST * settings.window_s)
        before, after = self._spread(cut, settings), self._spread(len(events) - cut, settings)
        offsets_s = (*before, *(before[-1] + gap_s + offset for offset in after))
        return Trial(Shape.APART, tuple(events), offsets_s, (cut - 1, cut))

    def _spread(self, count: int, settings: Settings) -> tuple[float, ...]:
        """Offsets for events that all fall inside one window."""
        if count == 1:
            return (0.0,)
        edge_s = max(0.0, settings.window_s - EDGE_MARGINS * settings.margin_s)
        overlap_s = min(_OVERLAP * settings.window_s, edge_s)
        if self._timing.chance(_EDGE_SHARE):
            span_s = self._timing.uniform(edge_s, settings.window_s - settings.margin_s)
        elif self.simultaneous:
            span_s = self._timing.uniform(0, overlap_s)
        else:
            span_s = self._timing.uniform(overlap_s, edge_s)
        return (0.0, *sorted(self._timing.uniform(0, span_s) for _ in range(count - 2)), span_s)
