"""Reads each session as a series of steps, and sorts those into the interactions that a model would have."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tutti.drafting.learner.evidence import FEW, NOISE, Kind, Role, Seen, quantile
from tutti.drafting.learner.fusion import Fusion, Outcome

_RETRY_S = 0.4  # after which someone whose input had no effect tries another


@dataclass(eq=False)
class Interaction:
    kinds: frozenset[Kind]
    fusion: Fusion | None = None
    outputs: Outcome = frozenset()
    optional: Outcome = frozenset()  # outputs that only sometimes follow, for no reason that shows
    steps: list["Step"] = field(default_factory=list, repr=False)
    exceptions: int = 0  # steps that had other outputs
    refused: set[Kind] = field(default_factory=set)  # inputs that people try first, in vain
    probes: int = 0
    name: str = ""


@dataclass(slots=True, eq=False)
class Step:
    inputs: Sequence[Seen]
    of: Interaction | None  # None for what lost messages may have made, and for a probe
    is_probe: bool = False
    next_s: float = 1e18  # when the next input came

    def replies(self) -> list[Seen]:
        return [each for seen in self.inputs for each in seen.replies if each.kind.role is Role.REPLY]

    def silence_s(self) -> float:
        return self.next_s - self.inputs[-1].at_s


Trace = list[Step]


def find_steps(sessions: Sequence[Sequence[Seen]], fusions: Sequence[Fusion]) -> list[Trace]:
    """Of sessions that have only their steps."""
    fused = defaultdict[Kind, list[Interaction]](list)
    for each in (Interaction(fusion.kinds, fusion) for fusion in fusions):
        for kind in each.kinds:
            fused[kind].append(each)
    plain: dict[Kind, Interaction] = {}
    traces = [list(_parse(each, fused, plain)) for each in sessions]
    for step, following in (pair for trace in traces for pair in pairwise(trace)):
        step.next_s = following.inputs[0].at_s
    for step in (step for trace in traces for step in trace if step.of):
        step.of.steps.append(step)  # type: ignore[union-attr]
    for kind, alone in plain.items():
        if fused[kind] and len(alone.steps) < max(FEW, NOISE * len(kind.seen)):  # its other part was lost
            _drop(alone.steps)
    before = _predecessors(traces)
    for interaction in interactions_of(traces):
        _settle_outputs(interaction, before)
    _find_refusals(traces)
    for step in (step for trace in traces for step in trace if step.of or step.is_probe):
        for seen in step.inputs:
            for message in (seen, *seen.replies):
                message.is_explained = True
    return traces


def interactions_of(traces: Sequence[Trace]) -> list[Interaction]:
    return list({step.of: None for trace in traces for step in trace if step.of})


def _parse(
    inputs: Sequence[Seen], fused: dict[Kind, list[Interaction]], plain: dict[Kind, Interaction]
) -> Iterator[Step]:
    at, tried = 0, set[Interaction]()
    while at < len(inputs):
        first = inputs[at]
        step = next(filter(None, (_fuse(inputs, at, each) for each in fused[first.kind])), None)
        if step is None and fused[first.kind] and not first.replies:
            step = Step((first,), None, is_probe=True)
            for each in set(fused[first.kind]) - tried:
                each.probes += 1
                tried.add(each)
        elif step is None:
            step = Step(
                (first,), plain.get(first.kind) or plain.setdefault(first.kind, Interaction(frozenset([first.kind])))
            )
        if not step.is_probe:
            tried.clear()
        at += len(step.inputs)
        yield step


def _fuse(inputs: Sequence[Seen], at: int, interaction: Interaction) -> Step | None:
    fusion, parts = interaction.fusion, inputs[at : at + len(interaction.kinds) + 1]
    assert fusion is not None
    closes_s = parts[0].at_s + fusion.window_s() + 1e-6
    if fusion.form == "redundant":
        count = 1
        while count < len(parts) and parts[count].kind in fusion.kinds and parts[count].at_s <= closes_s:
            if parts[count].replies and any(each.replies for each in parts[:count]):
                break
            count += 1
        return Step(parts[:count], interaction)
    parts = parts[: len(fusion.kinds)]
    if {each.kind for each in parts} != fusion.kinds or any(each.replies for each in parts[:-1]):
        return None
    if parts[-1].replies:
        return Step(parts, interaction)
    return Step(parts, None) if parts[-1].at_s <= closes_s else None


def _drop(steps: Sequence[Step]) -> None:
    for step in steps:
        step.of = None


def _predecessors(traces: Sequence[Trace]) -> dict[Step, Interaction | None]:
    return {step: earlier.of for trace in traces for earlier, step in pairwise(each for each in trace if each.of)}


def _settle_outputs(interaction: Interaction, before: dict[Step, Interaction | None]) -> None:
    """Another outcome is noise if it is rare, or an interaction of its own if it has its own place in the session."""
    groups, steps = defaultdict[tuple[Outcome, Outcome], list[Step]](list), interaction.steps
    for step in steps:
        kinds = [each.kind for each in step.replies()]
        once = frozenset(kinds)
        groups[
            once, frozenset(it for it in once if kinds.count(it) > 1) if len(once) < len(kinds) else frozenset()
        ].append(step)
    ranked = sorted(groups.items(), key=lambda each: -len(each[1]))
    places = Counter(before.get(step) for step in ranked[0][1])
    for (outputs, twice), others in ranked[1:]:
        elsewhere = [step for step in others if before.get(step) and not places[before.get(step)]]
        lost = NOISE / 5 * len(steps) * bool(outputs)  # the reply to a lost input seems to follow the one before
        if len(elsewhere) >= max(FEW, (1 - 2 * NOISE) * len(others), lost) and not twice:
            used = frozenset(seen.kind for step in elsewhere for seen in step.inputs)
            own = Interaction(used, interaction.fusion if len(used) > 1 else None, outputs, steps=elsewhere)
            for step in elsewhere:
                step.of = own
    steps = [step for step in steps if step.of is interaction]
    once_each, at_all = Counter[Kind](), Counter[Kind]()
    for (outputs, twice), group in ranked:
        count = sum(step.of is interaction for step in group)
        once_each.update(dict.fromkeys(outputs - twice, count))
        at_all.update(dict.fromkeys(outputs, count))
    slack = max(NOISE * len(steps), len(steps) >= 5)
    interaction.outputs = frozenset(kind for kind, count in once_each.items() if count >= len(steps) - slack)
    interaction.optional = frozenset(kind for kind, count in at_all.items() if count > slack) - interaction.outputs
    for (outputs, twice), group in ranked:
        if outputs - interaction.optional != interaction.outputs or twice - interaction.optional:
            _drop([step for step in group if step.of is interaction])
    interaction.steps = [step for step in steps if step.of]
    interaction.exceptions = len(steps) - len(interaction.steps)
    if len(interaction.steps) < 2 and len(before) > 50:
        _drop(interaction.steps)


def _find_refusals(traces: Sequence[Trace]) -> None:
    """An input with no effect, after which people wait and then give one certain other, is `assigned`'s probe."""
    nexts = defaultdict[Interaction, Counter[Interaction | None]](Counter)
    for step, following in (pair for trace in traces for pair in pairwise(trace)):
        if step.of and not (step.of.outputs or step.of.optional or step.of.fusion):
            nexts[step.of][following.of] += 1
    for vain, counts in nexts.items():
        ((proper, count),), (kind,) = counts.most_common(1), vain.kinds
        if not proper or not proper.outputs or proper.fusion or any(kind.channel is it.channel for it in proper.kinds):
            continue
        waits = quantile([step.silence_s() for step in vain.steps], NOISE) >= _RETRY_S
        if waits and max(FEW, (1 - 1.5 * NOISE) * len(vain.steps)) <= count <= 0.7 * len(proper.steps):
            proper.refused.add(kind)
            proper.probes += count
            for step in vain.steps:
                step.of, step.is_probe = None, True
