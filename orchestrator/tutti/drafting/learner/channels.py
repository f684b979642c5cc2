"""Sorts messages into channels by their topics' patterns, and into sessions by whose they are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tutti.drafting.learner.evidence import ANY, FEW, ID, NOISE, Channel, Path, Seen, Session, encoding_of, some
from tutti.drafting.learner.identities import Place, as_name
from tutti.traffic.recording import Message

_MOST_SIBLINGS = 24  # more values than this at one level are data
_SAMPLE = 200
_Pattern = tuple[str, ...]


def sort_into_channels(messages: Sequence[Message], place: Place | None) -> list[Channel]:
    """Each message gets its `who`, if it says or a value links it."""
    names = _names(messages, place) if place else set()
    topics = {topic: _blanked(topic, place, names) for topic in {each.topic for each in messages}}
    known = {pattern for pattern, who in topics.values() if who}
    for topic, (levels, who) in topics.items() if known else ():  # a user who never used the topics that name them
        others = ((*levels[:at], ID, *levels[at + 1 :]) for at in range(min(16, len(levels)) * (not who)))
        topics[topic] = next(((each, levels[each.index(ID)]) for each in others if each in known), (levels, who))
    owners = defaultdict[_Pattern, set[str]](set)
    for pattern, who in topics.values():
        owners[pattern].update([who] if who else [])
    general = _generalised(list(owners), owners, 1)
    channels = {pattern: Channel(pattern) for pattern in sorted(set(general.values()))}
    routes = {topic: (channels[general[pattern]], who) for topic, (pattern, who) in topics.items()}
    for message in messages:
        channel, who = routes[message.topic]
        channel.seen.append(Seen(message.at_s, message, channel, who))
    for channel in channels.values():
        channel.encoding = encoding_of([each.message.payload[: 1 << 20] for each in some(channel.seen, _SAMPLE)])
        if place and ID not in channel.levels:
            _own_by_field(channel, place, names)
    _own_by_link([each for each in channels.values() if len(each.seen) >= FEW] if place else [])
    return list(channels.values())


def sort_into_sessions(channels: Iterable[Channel], order: dict[Message, int]) -> list[Session]:
    """`order` has each message's place among all. Those of one recording only are in one session."""
    sessions = defaultdict[tuple[str | None, int], Session](list)
    for seen in sorted((each for channel in channels for each in channel.seen), key=lambda it: order[it.message]):
        session = sessions[seen.who, order[seen.message] >> 32]
        seen.before = session[-1] if session else None
        session.append(seen)
    return list(sessions.values())


def _names(messages: Sequence[Message], place: Place) -> set[str]:
    if place.path is None:
        return {name for topic in {each.topic for each in messages} if (name := place.in_topic(topic.split("/")))}
    probes = (Seen(0, each, Channel((), encoding=encoding_of([each.payload]))) for each in some(messages, 20_000))
    return {name for each in probes if (name := as_name(each.value(place.path)))}


def _blanked(topic: str, place: Place | None, names: set[str]) -> tuple[_Pattern, str | None]:
    levels = topic.split("/")
    who = place and (place.in_topic(levels) or next((level for level in levels if level in names), None))
    if not who or not place:
        return tuple(levels), None
    levels[place.family[1] if place.family and place.in_topic(levels) else levels.index(who)] = ID
    return tuple(levels), who


def _generalised(patterns: list[_Pattern], owners: dict[_Pattern, set[str]], at: int) -> dict[_Pattern, _Pattern]:
    """The level `at` of patterns that agree up to it is data if it has many values, or each user keeps to one."""
    general = {pattern: pattern for pattern in patterns}
    for level in range(at, min(16, max(map(len, patterns)))):
        siblings = defaultdict[_Pattern, list[_Pattern]](list)
        for pattern, now in general.items():
            if len(now) > level and now[level] != ID:
                siblings[(*now[:level], str(len(now)))].append(pattern)
        for family in siblings.values():
            values, users = {each[level] for each in family}, defaultdict[str, set[str]](set)
            for pattern in family:
                for who in owners[pattern]:
                    users[who].add(pattern[level])
            endings = Counter(each[level + 1 :] for each in family)
            is_trait = users and all(len(each) == 1 for each in users.values()) and ID in family[0][level:]
            if len(values) > _MOST_SIBLINGS or (is_trait and len(values) > 1 and max(endings.values()) > 1):
                general |= {each: (*general[each][:level], ANY, *each[level + 1 :]) for each in family}
    return general


def _own_by_field(channel: Channel, place: Place, names: set[str]) -> None:
    sample, hits = some(channel.seen, _SAMPLE), Counter[Path]()
    for seen in sample:
        for path, value in seen.leaves().items():
            is_there = path == place.path and as_name(value)
            hits[path] += 2 if is_there else isinstance(value, str) and value in names and len(path) > 1
    path, count = max(hits.items(), key=lambda each: (each[1], -len(each[0])), default=((), 0))
    if count >= 0.6 * len(sample):
        channel.id_path = path
        for seen in channel.seen:
            seen.who = as_name(seen.value(path))


def _own_by_link(channels: Sequence[Channel]) -> None:
    """A message may name only a dialogue, whose id an earlier one gave with its user."""
    strays = [each for each in channels if ID not in each.levels and not each.id_path][:100]
    owned = [each for channel in channels if strays for each in channel.seen[:2000] if each.who]
    first: dict[str, tuple[Seen, Path]] = {}
    mixed = set[str]()
    for seen in sorted(owned, key=lambda each: each.at_s)[:20_000]:
        for path, value in seen.leaves().items():
            if isinstance(value, str) and len(value) > 3 and first.setdefault(value, (seen, path))[0].who != seen.who:
                mixed.add(value)
    for channel in strays:
        sample, hits = channel.seen[:50], Counter[tuple[Path, Channel, Path]]()
        for path, value in (each for seen in sample for each in seen.leaves().items()):
            if isinstance(value, str) and value in first and value not in mixed:
                hits[path, first[value][0].channel, first[value][1]] += 1
        if hits and max(hits.values()) >= max(FEW, (1 - 3 * NOISE) * len(sample)):
            channel.link = path, source, origin = hits.most_common(1)[0][0]
            users = {as_name(each.value(origin)): each.who for each in source.seen} | {None: None}
            for seen in channel.seen:
                seen.who = users.get(as_name(seen.value(path)))
