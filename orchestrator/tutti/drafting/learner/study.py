"""Takes recordings through the stages, to all that a model and a suite are written from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tutti.drafting.learner import causes, kinds
from tutti.drafting.learner.checks import Expected, expected_of, join_equivalents, stream_facts
from tutti.drafting.learner.events import Event, Vocabulary
from tutti.drafting.learner.evidence import FEW, Channel, Kind, Role
from tutti.drafting.learner.facts import Fact
from tutti.drafting.learner.fusion import find_fusions
from tutti.drafting.learner.mining import Tree
from tutti.drafting.learner.sessions import are_lasting, find_holes, find_tree
from tutti.drafting.learner.sorting import Sorted
from tutti.drafting.learner.steps import Interaction, Trace, find_steps, interactions_of
from tutti.drafting.learner.timing import Timing, learn_timing
from tutti.drafting.learner.values import Copied, learn_form
from tutti.drafting.spelling import is_spellable
from tutti.traffic.recording import Recording


@dataclass
class Study:
    has_times: bool
    messages: int = 0
    stored: int = 0  # messages that were retained before the recording, or that clear one
    unrelated: Counter[str] = field(default_factory=Counter)  # messages, by topic
    channels: list[Channel] = field(default_factory=list)
    listed: list[str] = field(
        default_factory=list
    )  # identities that last, and so may be all that the application knows
    users: int = 0
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    events: dict[Kind, Event] = field(default_factory=dict)
    devices: list[causes.Device] = field(default_factory=list)
    rules: dict[Kind, Fact] = field(default_factory=dict)  # by an output that a stream decides
    traces: list[Trace] = field(default_factory=list)
    expected: dict[Interaction, Expected] = field(default_factory=dict)
    loose: set[Kind] = field(default_factory=set)  # outputs that may come at any time
    tree: Tree | None = None
    farewell: Interaction | None = None  # which ends each session, and is left out of the tree
    timing: Timing = field(default_factory=lambda: Timing({}, {}, {}, set()))

    def beats(self) -> list[Kind]:
        return [
            kind for channel in self.channels if channel.period_s and not channel.is_input for kind in channel.kinds
        ]

    def has_checks(self) -> bool:
        return bool(self.rules or self.beats() or any(each.facts or each.states for each in self.expected.values()))


def study(recordings: Sequence[Recording], is_sent: Callable[[str], bool] | None) -> Study:
    found = Study(all(each.has_times for each in recordings))
    spans_s = [(each.messages[0].at_s, each.messages[-1].at_s) for each in recordings if each.messages]
    found.messages, sessions = (
        sum(len(each.messages) for each in recordings),
        (sorted_ := Sorted(recordings, is_sent)).sessions,
    )
    found.channels, found.unrelated, found.stored = sorted_.channels, sorted_.unrelated, sorted_.stored
    streams = causes.find_stream_outputs(found.channels)
    causes.attribute(sessions)
    for kind in [kind for channel in found.channels for kind in channel.kinds if kind.role is Role.STEP]:
        kinds.split_by_outcome(kind)
    found.devices = causes.find_devices(found.channels) if found.has_times else []
    if found.devices:
        causes.attribute(sessions)
    causes.find_spontaneous(found.channels, sessions)
    inputs = [steps for each in sessions if (steps := [seen for seen in each if seen.kind.role is Role.STEP])]
    for seen in (seen for each in inputs for seen in each if seen.replies):
        seen.replies = tuple(each for each in seen.replies if each.kind.role is not Role.BESIDE)
    found.traces = find_steps(inputs, find_fusions(inputs))
    found.users = len({each[0].who for each in sessions if each[0].who})
    if are_lasting(sessions, spans_s) or any(
        each.id_path and type(each.seen[0].value(each.id_path)) is int for each in found.channels
    ):
        busiest = Counter(each[0].who for each in sessions if each[0].who and len(each) >= FEW)
        found.listed = sorted(name for name in busiest if is_spellable(name) and not {"+", "#"} & set(name))[:1000]
    _learn_content(found, streams)
    interactions = list(found.expected)
    is_copy = {
        kind: any(isinstance(it, Copied) for it in event.form.sources.values()) for kind, event in found.events.items()
    }
    dependent = [each for each in interactions if any(map(is_copy.get, each.kinds))]
    found.tree = find_tree(
        found.traces, spans_s, find_holes(sessions), dependent, bool(found.listed) or not found.users
    )
    played = set(found.tree.leaves() if found.tree else ())
    found.expected = {each: expected for each, expected in found.expected.items() if each in played}
    _set_farewell_aside(found)
    found.timing = learn_timing(list(found.expected), found.traces, found.events, has_times=found.has_times)
    return found


def _set_farewell_aside(found: Study) -> None:
    """It may clear what is retained, which is looked for at a scenario's end."""
    is_retained = any(each.is_retained and not each.is_input for each in found.channels)
    if is_retained and not found.listed and found.tree and found.tree.operator == ">>":
        last = found.tree.children[-1].leaf
        if last is not None and not last.outputs and len(found.tree.children) > 1:
            found.farewell = found.tree.children.pop().leaf


def _learn_content(found: Study, streams: dict[Kind, Kind]) -> None:
    interactions = interactions_of(found.traces)
    sent = [
        kind
        for each in interactions
        for kind in sorted(each.kinds | each.refused, key=lambda it: (-len(it.seen), it.hints))
    ]
    sent += (kind for device in found.devices for kind in device.answers)
    sent += (kind for channel in found.channels for kind in channel.kinds if kind.role is Role.STREAM)
    wishes = Counter(kind.hints[0] for kind in set(sent))
    for kind in dict.fromkeys(sent):
        form = learn_form(kind, found.vocabulary.variables, is_listed=bool(found.listed), has_times=found.has_times)
        found.events[kind] = found.vocabulary.event(kind, form, is_ambiguous=wishes[kind.hints[0]] > 1)
    found.loose = {kind for each in interactions for kind in each.optional}
    found.loose |= {kind for channel in found.channels for kind in channel.kinds if kind.role is Role.BESIDE}
    found.expected = {each: expected_of(each, found.events, found.loose) for each in interactions}
    join_equivalents(found.traces, found.expected)
    for kind, stream in streams.items():
        found.rules |= (
            dict.fromkeys([kind], facts[0]) if (facts := stream_facts(kind, stream, found.events[stream])) else {}
        )
