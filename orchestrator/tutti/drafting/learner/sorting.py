"""Sorts recorded messages into the channels that matter, with their directions and kinds, and into sessions."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile

from tutti.drafting.learner import directions, kinds
from tutti.drafting.learner.channels import sort_into_channels, sort_into_sessions
from tutti.drafting.learner.evidence import ID, NOISE, Channel, Session, some
from tutti.drafting.learner.identities import find_place
from tutti.drafting.spelling import is_spellable
from tutti.traffic.recording import Message, Recording
from tutti_agents.wire import Template

_MOST_CHANNELS = 100
_STORED_WITHIN_S = 0.5  # of a recording's start, a retained message was on the broker before it


class Sorted:
    def __init__(self, recordings: Sequence[Recording], is_sent: Callable[[str], bool] | None) -> None:
        self.channels: list[Channel] = []
        self.sessions: list[Session] = []
        self.unrelated = Counter[str]()  # messages, by topic
        self._is_sent, self._has_times = is_sent, all(each.has_times for each in recordings)
        self._order, self._stored = dict[Message, int](), set[str]()
        for number, messages in enumerate(each.messages for each in recordings):
            self._take(messages, number)
        self.stored = sum(len(each.messages) for each in recordings) - len(self._order)  # or cleared
        if self._order:
            self._sort(list(self._order))

    def _take(self, messages: Sequence[Message], number: int) -> None:
        stored = list(takewhile(lambda it: it.retain and it.at_s - messages[0].at_s < _STORED_WITHIN_S, messages))
        self._stored |= {each.topic for each in stored}
        for place, message in enumerate(messages):
            if place >= len(stored) and (message.payload or not message.retain):
                self._order[message] = number << 32 | place

    def _sort(self, messages: list[Message]) -> None:
        self.channels = sort_into_channels(messages, place := find_place(messages))
        has_flags = any(each.retain for each in messages)  # as they have only under MQTT 5
        for channel in self.channels:
            sample = [each.message for each in some(channel.seen, 500)]
            was_stored = not has_flags and any(each.topic in self._stored for each in sample)
            channel.is_retained = was_stored or sum(each.retain for each in sample) >= (1 - NOISE) * len(sample)
            channel.is_shared = bool(place) and ID not in channel.levels and not (channel.id_path or channel.link)
            if place and not channel.is_shared:
                channel.seen = [each for each in channel.seen if each.who]
            if self._has_times:
                directions.find_period(channel)
        self._keep([each for each in self.channels if _is_usable(each, len(self.channels))])
        self._direct()
        related = [each for each in self.channels if _is_related(each, self.channels, is_owned=bool(place))]
        if len(related) < len(self.channels):
            self._keep(related)
            self._direct()
        count = sum(len(each.seen) for each in self.channels)
        for channel in self.channels:
            kinds.split_by_form(channel)
        if sum(len(each.seen) for each in self.channels) < count:
            self._keep([each for each in self.channels if each.seen])

    def _keep(self, kept: list[Channel]) -> None:
        kept = sorted(kept, key=lambda each: -len(each.seen))[:_MOST_CHANNELS]
        self.unrelated.update({each.topic(): len(each.seen) for each in self.channels if each not in kept})
        self.channels, self.sessions = kept, sort_into_sessions(kept, self._order)

    def _direct(self) -> None:
        owned = [each for each in self.channels if not each.is_shared]
        if self._is_sent:
            for channel in owned:
                channel.is_input = self._is_sent(channel.seen[0].message.topic)
        elif owned:
            (directions.guess_by_time if self._has_times else directions.guess_by_order)(owned)


def _is_usable(channel: Channel, channels: int) -> bool:
    topic, is_seen = channel.topic("x"), len(channel.seen) > (channels >= 10)
    is_literal = not Template(topic).placeholders and not any({"+", "#"} & set(each) for each in channel.levels)
    is_owned = not channel.is_shared or bool(channel.period_s)
    return is_literal and is_spellable(topic) and 0 < len(topic) < 1000 and is_seen and is_owned


def _is_related(channel: Channel, channels: Sequence[Channel], *, is_owned: bool) -> bool:
    """With no identities to go by, an input is if it has an effect, leads to one that has, or is named like one."""
    if not channel.is_input:
        return channel.encoding != "binary" and not (channel.link and channel.link[1].is_input)
    if is_owned:
        return True
    pairs = Counter(
        (seen.before.channel, each)
        for each in channels
        for seen in each.seen
        if seen.before and seen.at_s - seen.before.at_s < 2
    )
    effective = {
        one
        for (one, other), count in pairs.items()
        if one.is_input and not other.is_input and count > 2 * NOISE * len(one.seen)
    }
    return any(
        each.levels[0] == channel.levels[0] or pairs[channel, each] > max(0.8 * len(channel.seen), 0.3 * len(each.seen))
        for each in effective
    )
