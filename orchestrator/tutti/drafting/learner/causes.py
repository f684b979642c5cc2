"""Finds the input that each output follows from, and the inputs that themselves answer an output."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from tutti.drafting.learner.evidence import FEW, NOISE, Channel, Kind, Role, Seen, Session, last_key, quantile, some

_LOOK_BACK = 3  # inputs
_LONGEST_S = 10.0  # that a reply takes
_SAMPLE = 300


@dataclass(eq=False)
class Device:
    """Answers one output, with one of some kinds of input."""

    command: Kind
    answers: dict[Kind, list[float]] = field(default_factory=dict)  # each with how long it took
    silences: int = 0


def find_stream_outputs(channels: Sequence[Channel]) -> dict[Kind, Kind]:
    """By output, the stream that it answers."""
    found = {}
    for channel in channels:
        for kind in channel.kinds:
            kind.role = (Role.STREAM if channel.is_input else Role.BESIDE) if channel.period_s else kind.role
    for kind in (kind for channel in channels if not channel.is_input for kind in channel.kinds):
        sample = some(kind.seen, _SAMPLE)
        causes = Counter(cause.kind for seen in sample if (cause := stream_before(seen)))
        for stream, count in causes.most_common(1):
            if count >= 0.8 * len(sample):
                found[kind], kind.role = stream, Role.BESIDE
    return found


def stream_before(seen: Seen) -> Seen | None:
    cause = next((each for each in seen.earlier(20) if each.channel.is_input), None)
    return cause if cause and seen.at_s - cause.at_s < 0.5 * (cause.channel.period_s or 0) else None


def attribute(sessions: Sequence[Session]) -> None:
    """An output is the latest step's, unless that kind of step seldom has it, and one just before still lacks it."""
    _attribute(sessions, {}, {})
    counts, totals, waits_s = Counter[tuple[Kind, Kind]](), Counter[Kind](), defaultdict[Kind, list[float]](list)
    for seen in (each for session in sessions for each in session if each.kind.role is Role.STEP):
        totals[seen.kind] += 1
        for reply in seen.replies:
            counts[seen.kind, reply.kind] += 1
            waits_s[reply.kind].append(reply.at_s - seen.at_s)
    shares = {pair: count / totals[pair[0]] for pair, count in counts.items()}
    _attribute(sessions, shares, {kind: quantile(each, 0.5) for kind, each in waits_s.items()})


def _attribute(sessions: Sequence[Session], shares: dict[tuple[Kind, Kind], float], usual_s: dict[Kind, float]) -> None:
    for session in sessions:
        steps, answered_s = deque[Seen](maxlen=_LOOK_BACK), 0.0
        for seen in session:
            if (role := seen.kind.role) is Role.STEP:
                seen.replies = ()
                steps.appendleft(seen)
            elif role is Role.ANSWER:
                answered_s = seen.at_s
                if steps:
                    steps[0].replies += (seen,)
            elif role is Role.REPLY and steps:
                step, kind = steps[0], seen.kind
                if shares and shares.get((step.kind, kind), 0) < NOISE:
                    recent = (it for it in steps if seen.at_s - it.at_s < 0.1 + 5 * usual_s.get(kind, 0))
                    owing = (it for it in recent if shares.get((it.kind, kind), 0) > 3 * NOISE)
                    step = next((it for it in owing if all(each.kind is not kind for each in it.replies)), step)
                wait_s = seen.at_s - max(step.at_s, answered_s)
                if wait_s <= min(max(2.0, 10 * usual_s.get(kind, _LONGEST_S)), _LONGEST_S) and len(step.replies) < 50:
                    step.replies += (seen,)


def find_spontaneous(channels: Sequence[Channel], sessions: Sequence[Session]) -> None:
    """Those that come with no step before them more often than lost messages could explain."""
    caused = Counter(reply.kind for session in sessions for seen in session for reply in seen.replies)
    for kind in (kind for channel in channels for kind in channel.kinds if kind.role is Role.REPLY):
        if caused[kind] < (1 - 2 * NOISE) * len(kind.seen):
            kind.role = Role.BESIDE


def find_devices(channels: Sequence[Channel]) -> list[Device]:
    """An answer after which things go different ways is left a step: a task can say that, and a handler cannot."""
    devices: dict[Kind, Device] = {}
    for channel in (each for each in channels if each.is_input and not each.period_s):
        sample = some(channel.seen, _SAMPLE)
        outcomes = {
            Counter(frozenset(it.kind for it in seen.replies) for seen in some(kind.seen, _SAMPLE)).most_common(1)[0][0]
            for kind in channel.kinds
        }
        commands = Counter(each.kind for seen in sample for each in _unanswered(seen))
        for command, count in commands.most_common(8) if len(outcomes) == 1 else ():
            pairs = [(each, seen) for seen in sample for each in _unanswered(seen) if each.kind is command]
            is_close = not any(outcomes) and sum(seen.before is each for each, seen in pairs) >= (1 - NOISE) * count
            is_one_to_one = count >= max(FEW, (1 - NOISE) * len(sample)) and len(channel.seen) >= 0.6 * len(
                command.seen
            )
            is_direct = sum(_is_direct(*pair) for pair in pairs) > len(pairs) / 2
            is_quick = quantile([seen.at_s - each.at_s for each, seen in pairs], 0.5) < 0.5
            if is_one_to_one and is_direct and command not in devices and (_copies(pairs) or (is_close and is_quick)):
                devices[command] = _device(command, channel)
                break
    return list(devices.values())


def _unanswered(seen: Seen) -> list[Seen]:
    """The latest output of each kind since the channel was last used."""
    found: dict[Kind, Seen] = {}
    for each in seen.earlier(12):
        if each.channel is seen.channel:
            break
        if not each.channel.is_input and not each.channel.period_s:
            found.setdefault(each.kind, each)
    return list(found.values())


def _is_direct(command: Seen, answer: Seen) -> bool:
    """Whether the user did nothing in between."""
    return all(each.kind.role is not Role.STEP for each in takewhile(lambda it: it is not command, answer.earlier(12)))


def _copies(pairs: Sequence[tuple[Seen, Seen]]) -> bool:
    """Whether the answer repeats a value that the command was the first to give, such as a request's number."""
    repeats, values = Counter[object](), defaultdict[object, set[object]](set)
    for command, answer in pairs[:100]:
        old = {(last_key(path), value) for each in command.earlier(3) for path, value in each.leaves().items()}
        given = {value for path, value in command.leaves().items() if (last_key(path), value) not in old}
        for path, value in answer.leaves().items():
            if value in given and value != answer.who and type(value) in (str, int):
                repeats[path] += 1
                values[path].add(value)
    return any(count >= 0.8 * len(pairs[:100]) and len(values[path]) >= FEW for path, count in repeats.items())


def _device(command: Kind, channel: Channel) -> Device:
    device = Device(command)
    for kind in channel.kinds:
        kind.role = Role.ANSWER
        for seen in kind.seen:
            seen.replies = ()
            if asked := next((each for each in _unanswered(seen) if each.kind is command), None):
                device.answers.setdefault(kind, []).append(seen.at_s - asked.at_s)
                seen.is_explained = True
    device.silences = max(0, len(command.seen) - len(channel.seen))
    return device
