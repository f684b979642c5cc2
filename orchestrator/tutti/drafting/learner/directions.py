"""Guesses which channels the users' devices publish on: an application answers at once, and people take their time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile

from tutti.drafting.learner.evidence import FEW, NOISE, Channel, Seen, quantile, some

_PROMPT_S = 0.05
_SAMPLE = 3000
_BIN_S = 0.03
_LEAST_BEATS = 8


def find_period(channel: Channel) -> None:
    times = defaultdict[str | None, list[float]](list)
    for seen in channel.seen[:20_000]:
        times[seen.who].append(seen.at_s)
    gaps_s = [late - early for each in times.values() for early, late in pairwise(each)]
    usual_s = quantile(gaps_s, 0.5)
    steady = sum(abs(each - usual_s) <= 0.25 * usual_s for each in gaps_s)
    if usual_s > 0.002 and steady >= max(_LEAST_BEATS, 0.8 * len(gaps_s), 2 * len(times)):
        channel.period_s = usual_s


def guess_by_time(channels: Sequence[Channel]) -> None:
    shortest_s = min((each.period_s for each in channels if each.period_s), default=1e9)
    waits_s = {each: [_wait_s(seen, past_streams=True) for seen in some(each.seen, _SAMPLE)] for each in channels}
    for channel, since_s in waits_s.items():
        since_any_s = [_wait_s(seen, past_streams=False) for seen in some(channel.seen, _SAMPLE)]
        is_prompt = quantile(since_any_s, 0.75) < min(_PROMPT_S, 0.2 * shortest_s)
        is_timed = not channel.period_s and (quantile(since_s, 0.75) < _PROMPT_S or _keeps_time(since_s))
        channel.is_input = not (is_prompt or is_timed)
    if all(each.is_input for each in channels):  # a slow application is still quicker than its users
        longest_s = max(quantile(each, 0.9) for each in waits_s.values())
        quickest_s = min(quantile(each, 0.9) for each in waits_s.values())
        for channel, since_s in waits_s.items():
            channel.is_input = bool(channel.period_s) or quantile(since_s, 0.9) >= min(longest_s / 1.5, 2 * quickest_s)
    outputs = [each for each in channels if not each.is_input]
    inputs = [each for each in channels if each.is_input and not each.period_s]
    for channel in (each for each in channels if each.period_s and each.is_input and not _is_answered(each, outputs)):
        channel.is_input = _kinship(channel, inputs) > _kinship(channel, outputs) or (
            not (inputs or outputs) and bool(channel.seen[0].who)
        )


def guess_by_order(channels: Sequence[Channel]) -> None:
    """With no times, an input is what opens sessions, or comes where nothing made it sure to."""
    pairs = Counter(
        (seen.before and seen.before.channel, each) for each in channels for seen in some(each.seen, _SAMPLE)
    )
    opened = sum(count for (first, _), count in pairs.items() if first is None)
    for channel in channels:
        channel.is_input = pairs[None, channel] > NOISE * opened
    for _ in channels:
        for channel in (each for each in channels if not each.is_input):
            after = {first: count for (first, second), count in pairs.items() if second is channel and first}
            after_inputs = sum(count for first, count in after.items() if first.is_input)
            is_sure = any(count >= (1 - NOISE) * min(len(first.seen), _SAMPLE) for first, count in after.items())
            is_led = any(first.is_input for first in after)
            channel.is_input = bool(after) and not is_sure and is_led and after_inputs < 0.8 * sum(after.values())


def _wait_s(seen: Seen, *, past_streams: bool) -> float:
    earlier = (each for each in seen.earlier(200) if not (past_streams and each.channel.period_s))
    return next((seen.at_s - each.at_s for each in earlier), 1e9)


def _keeps_time(waits_s: Sequence[float]) -> bool:
    """Nearly all in one or two narrow bands, as a timer's are."""
    bins = Counter(int(each / _BIN_S) for each in waits_s if each < 10)
    middle_s, spread_s = quantile(waits_s, 0.5), quantile(waits_s, 0.9) - quantile(waits_s, 0.1)
    if middle_s < 1 and spread_s < 0.5 * middle_s and len(waits_s) >= FEW:
        return True
    timer = max((bins[at] + bins[at + 1] for at in list(bins) if at > 1), default=0)
    return (
        len(waits_s) >= 20
        and bins[0] + bins[1] > NOISE * len(waits_s)
        and bins[0] + bins[1] + timer >= 0.85 * len(waits_s)
    )


def _is_answered(channel: Channel, outputs: Sequence[Channel]) -> bool:
    return any(
        sum(
            bool(seen.before and seen.before.channel is channel and seen.at_s - seen.before.at_s < _PROMPT_S)
            for seen in sample
        )
        > len(sample) / 2
        for sample in (some(each.seen, 200) for each in outputs)
    )


def _kinship(channel: Channel, others: Sequence[Channel]) -> float:
    """A tie goes to the inputs, as sending what is not needed fails nothing."""
    bonus = 0.5 * bool(others and others[0].is_input)
    pairs = (zip(channel.levels, each.levels, strict=False) for each in others)
    return bonus + max((len(list(takewhile(lambda it: it[0] == it[1], each))) for each in pairs), default=0)
