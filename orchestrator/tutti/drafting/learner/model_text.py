"""Writes the model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tutti.drafting.learner.causes import Device
from tutti.drafting.learner.checks import Expected
from tutti.drafting.learner.events import ANSWER, preset_outputs
from tutti.drafting.learner.evidence import NOISE, Kind, Role, quantile
from tutti.drafting.learner.facts import Fact, reply_field
from tutti.drafting.learner.steps import Interaction
from tutti.drafting.learner.study import Study
from tutti.drafting.learner.tree_text import TreeText, weighted
from tutti.drafting.learner.values import Copied, clusters
from tutti.drafting.spelling import Names, comment, duration, literal
from tutti.results.plurals import plural
from tutti_agents.wire import READY

_THIN = 10  # cases, below which the model says so
_WIDTH = 116
_LONGEST_READY = 4  # steps


def shares_of(interaction: Interaction) -> dict[Kind, float]:
    """For a redundant one, each event's own chance: a draw that picks none is made again."""
    counts = Counter(kind for step in interaction.steps for kind in dict.fromkeys(seen.kind for seen in step.inputs))
    seen = shares = {kind: count / len(interaction.steps) for kind, count in counts.most_common()}
    for _ in range(200 if form_of(interaction) == "redundant" else 0):
        any_at_all = 1 - math.prod(1 - each for each in shares.values())
        shares = {kind: share * any_at_all for kind, share in seen.items()}
    return shares


def form_of(interaction: Interaction) -> str:
    if interaction.fusion:
        return interaction.fusion.form
    return "assigned" if interaction.refused else "equivalent" if len(interaction.kinds) > 1 else "plain"


class ModelText:
    """It gives the outputs and the interactions their names."""

    def __init__(self, study: Study) -> None:
        self._study, self._tasks, self._variables = study, Names(), study.vocabulary.variable_names
        self._outputs = Names(
            [READY, *preset_outputs()] if any(each.preset for each in study.events.values()) else [READY]
        )
        self.outputs: list[Kind] = []  # those that it names
        self.ready: list[str] = []  # the tasks that show that the application has started
        self.sent: dict[Kind, None] = {}
        self._handlers = defaultdict[Kind, list[str]](list)
        self._settling: dict[Interaction, str] = {}

    def text(self, sources: str) -> str:
        study, root = self._study, self._tasks.new("visit").capitalize()
        for each in sorted(study.expected, key=lambda it: -len(it.steps)):
            first = min(shares_of(each), key=lambda it: study.events[it].modality != "speech")
            effects = [
                kind.hints[0]
                for kind in study.expected[each].facts
                if len(each.kinds) > 1 and (kind.naming or not first.naming)
            ]
            is_own = sum(it.outputs == each.outputs for it in study.expected) == 1
            is_in_vain = not each.outputs and any(it.outputs and first in it.kinds for it in study.expected)
            wishes = [f"{first.name}_in_vain"] if is_in_vain else [first.hints[0]] * bool(each.outputs) + [first.name]
            each.name = self._tasks.new(*effects[:is_own], *wishes, f"do_{first.name}")
        interactions = [line for each in study.expected for line in self._interaction(each)]
        if optional := sorted({kind.name or kind.hints[0] for each in study.expected for kind in each.optional}):
            interactions.append(
                f"// Not always expected, as they came only sometimes, or twice: {comment(', '.join(optional))}."
            )
        interactions += self._readiness()
        beside = [line for each in study.devices for line in self._device(each)] + self._rules()
        if study.tree is None:
            tasks = [
                f"user rest {duration(10 * max([1.0, *(each.period_s or 0 for each in study.channels)]))};",
                f"task {root} = rest;",
            ]
        else:
            tasks = TreeText(self._tasks, self._variables, lambda it: self._settling.get(it) or it.name).lines(
                study.tree, root
            )
        events = list(self._events())
        sections = (
            [f"// Learned from {comment(sources)}. It checks only what that shows."],
            [f"{name} {value};" for name, value in study.timing.usual.items()],
            tasks,
            interactions,
            events,
            beside,
            list(self._kinds_and_handlers()),
        )
        return "\n\n".join("\n".join(each) for each in sections if each) + "\n"

    def _output(self, kind: Kind) -> str:
        if not kind.name:
            kind.name = self._outputs.new(*kind.hints)
            self.outputs.append(kind)
        return kind.name

    def _event(self, kind: Kind) -> str:
        self.sent[kind] = None
        return kind.name

    def _kept(self, kind: Kind, fact: Fact) -> str:
        return self._study.vocabulary.variable(Copied(kind, fact.path), kind.hints[0] * (len(fact.path) < 2))

    def _interaction(self, interaction: Interaction) -> Iterator[str]:
        study, form, shares = self._study, form_of(interaction), shares_of(interaction)
        expected, names = study.expected[interaction], list(map(self._event, shares))
        chances = (
            weighted(list(shares.values()))
            if form == "equivalent"
            else [f"{max(0.01, it):.2f}".rstrip("0").rstrip(".") for it in shares.values()]
        )
        operands = (
            [f"{name} @{it}" for name, it in zip(names, chances, strict=True)]
            if form in ("equivalent", "redundant")
            else names
        )
        operands += (f"not {self._event(kind)}" for kind in sorted(interaction.refused, key=lambda it: it.name))
        acts = names[0] if form == "plain" else f"{form}({', '.join(operands)})"
        acts += (
            f" {interaction.fusion.timing}"
            if interaction.fusion and interaction.fusion.timing and expected.facts
            else ""
        )
        answers = self._answers(expected) or ["-> nothing"] * (interaction in study.timing.silent)
        settings = ", ".join(f"{name} {value}" for name, value in study.timing.own[interaction].items())
        yield from (f"// {each}" for each in self._remarks(interaction))
        yield (
            _wrapped([f"interaction {interaction.name} = {acts}", *answers, *[f"with {settings}"] * bool(settings)])
            + ";"
        )
        if expected.states:
            held = [
                f"({kept} = null or {fact.conditions(kept)[0]})"
                for kind, fact in expected.states
                for kept in [self._kept(kind, fact)]
            ]
            state, whole = (
                self._tasks.new(f"{interaction.name}_holds"),
                self._tasks.new(f"{interaction.name}_fully").capitalize(),
            )
            yield f"application {state} when {' and '.join(held)};   // only a change is announced"
            yield f"task {whole} = {interaction.name} >> {state};"
            self._settling[interaction] = whole

    def _readiness(self) -> Iterator[str]:
        """The commonest exchange that has a reply. It checks no values, or a wrong one would leave no verdict."""
        study = self._study
        steps: list[Interaction] = (study.tree and study.tree.plainest(lambda it: bool(study.expected[it].facts))) or []
        if steps and not study.listed:  # nobody uses that identity again
            del steps[1 + next(at for at, each in enumerate(steps) if study.expected[each].facts) :]
        for each in steps if len(steps) <= _LONGEST_READY else ():
            events, outputs = [it.name for it in shares_of(each)], [it.name for it in study.expected[each].facts]
            if any(study.expected[each].facts.values()) or each.fusion:
                acts = f"{each.fusion.form}({', '.join(events)})" if each.fusion else events[0]
                kept = [f"{it} {value}" for it, value in study.timing.own[each].items() if it != "probe"]
                name = self._tasks.new(f"try_{each.name}")
                words = [f"interaction {name} = {acts}", *[f"-> {', '.join(outputs)}"] * bool(outputs)]
                yield _wrapped([*words, *[f"with {', '.join(kept)}"] * bool(kept)]) + ";   // for `ready` in the suite"
                self.ready.append(name)
            else:
                self.ready.append(each.name)

    def _answers(self, expected: Expected) -> list[str]:
        words = list[str]()
        for kind, facts in expected.facts.items():
            conditions = [each for fact in facts for each in fact.conditions(reply_field(kind, fact.path))]
            is_chained = expected.is_ordered and kind not in self._study.loose
            if words and not is_chained:
                words[-1] += ","
            words.append(f"{'-> ' if not words else '>> ' * is_chained}{self._output(kind)}")
            words += (f"{'and' if at else 'where'} {each}" for at, each in enumerate(conditions))
        return words

    def _remarks(self, interaction: Interaction) -> Iterator[str]:
        count, fusion = len(interaction.steps), interaction.fusion
        if count < _THIN:
            yield f"Seen only {plural(count, 'time')}."
        if interaction.exceptions > NOISE / 5 * count:
            others = f"{interaction.exceptions:,} of {count + interaction.exceptions:,}"
            yield f"Had other outputs {others} times, which is taken for lost messages."
        if fusion and not self._study.has_times:
            yield "The recording has no times, so the window is a guess."
        elif fusion:
            apart = f"not from {duration(fusion.shortest_s)}" if fusion.shortest_s else "was never tried further apart"
            yield f"Fused up to {duration(fusion.longest_s)} apart, and {apart}."

    def _events(self) -> Iterator[str]:
        streams = [kind for kind in self._study.events if kind.role is Role.STREAM]
        for kind in [*self.sent, *streams]:
            event, self.sent[kind] = self._study.events[kind], None
            arguments = dict(event.arguments)
            if (
                kind.role is Role.STREAM
                and self._study.rules
                and (drawn := [it for it in arguments if "(" in arguments[it]])
            ):
                yield from self._held(kind, arguments, drawn)
            words = [
                f"{event.modality}({literal(event.wire_name)}",
                *(f"{name}: {value}" for name, value in arguments.items()),
            ]
            words = [each + "," for each in words[:-1]] + [words[-1] + ")"]
            every = [f"every {duration(kind.channel.period_s)}"] if kind.channel.period_s else []
            yield _wrapped([f"{'stream' if every else 'event'} {kind.name} =", *words, *every]) + ";"

    def _held(self, kind: Kind, arguments: dict[str, str], drawn: Sequence[str]) -> Iterator[str]:
        """Values that changed with every reading would let a wrong output pass as a late one."""
        due, change = self._variables.new(f"{kind.name}_due"), f"change_{kind.name.lower()}"
        kept = {name: self._variables.new(name, f"{kind.name}_{name}") for name in drawn}
        types = {
            name: "string"
            if '"' in arguments[name]
            else "bool"
            if "true" in arguments[name]
            else "int"
            if "." not in arguments[name]
            else "float"
            for name in drawn
        }
        yield f"var {due}: float;  " + "  ".join(f"{kept[name]}: {types[name]};" for name in drawn)
        yield f"function {change}() returns(first: {types[drawn[0]]})\nbegin\n    if now() >= {due} begin"
        yield from (f"        {kept[name]} = {arguments[name]};" for name in drawn)
        yield f"        {due} = now() + {3 * max(1, math.ceil(kind.channel.period_s or 1))}s;"
        yield f"    end\n    first = {kept[drawn[0]]};\nend"
        arguments |= kept | {drawn[0]: f"{change}()"}

    def _device(self, device: Device) -> Iterator[str]:
        """Each draw is among the answers that are left."""
        ways = [(len(each), kind, each) for kind, waits_s in device.answers.items() for each in clusters(waits_s, 0.1)]
        ways.sort(key=lambda each: -each[0])
        left = sum(count for count, _, _ in ways) + device.silences * (
            device.silences > NOISE * len(device.command.seen)
        )
        lines = self._handlers[device.command]
        for number, (count, kind, waits_s) in enumerate(ways):
            low, high = (duration(round(quantile(waits_s, share), 2)) for share in (0.05, 0.95))
            deed = f"send {self._event(kind)} after {low}{f'..{high}' * (high != low)};"
            deed = f"begin {ANSWER} = {literal(kind.name)}; {deed} end" if len(device.answers) > 1 else deed
            lines.append(f"{'else ' * bool(number)}{f'if uniform(0, 1) < {count / left:.2f} ' * (count < left)}{deed}")
            left -= count
        self._output(device.command)
        if device is next((each for each in self._study.devices if len(each.answers) > 1), None):
            yield f"var {ANSWER}: string;   // how a device last answered"

    def _rules(self) -> list[str]:
        lines = list[str]()
        for kind, fact in self._study.rules.items():
            kept = self._kept(kind, fact)
            lines += (
                f"whenever {kept} <> null and {each.when} expect {kept} = {literal(each.value)};"
                for each in fact.branches
            )
        return lines

    def _kinds_and_handlers(self) -> Iterator[str]:
        study, beats, kept = self._study, self._study.beats(), defaultdict[Kind, list[str]](list)
        for kind in (*beats, *self.outputs):
            if link := kind.channel.link:
                for source in link[1].kinds:
                    study.vocabulary.variables.setdefault(Copied(source, link[2]), (self.linking(kind), "string"))
        for name, kind_of_value in dict(study.vocabulary.variables.values()).items():
            yield f"var {name}: {kind_of_value} = null;"
        for copied, (name, _) in study.vocabulary.variables.items():
            kept[copied.kind].append(f"{name} = {reply_field(copied.kind, copied.path)};")
        for kind in dict.fromkeys([*kept, *self._handlers]):
            lines, name = kept[kind] + self._handlers[kind], self._output(kind)
            yield (
                f"on {name} begin {lines[0]} end"
                if len(lines) == 1
                else "\n    ".join([f"on {name} begin", *lines]) + "\nend"
            )
        for kind in beats:
            yield f"output {self._output(kind)}: unsolicited every {duration(_longest_silence_s(kind))};"
        expected = {kind for each in study.expected.values() for kind in each.facts}
        if loose := [
            kind.name for kind in self.outputs if kind not in beats and (kind in study.loose or kind not in expected)
        ]:
            yield f"output {', '.join(loose)}: unsolicited;"

    def linking(self, kind: Kind) -> str:
        """The variable that says whose this output is."""
        assert kind.channel.link is not None
        return self._study.vocabulary.variable(Copied(kind.channel.link[1].kinds[0], kind.channel.link[2]))


def _longest_silence_s(kind: Kind) -> float:
    """Room for two beats to be missed, and for the longest gap that was not a rarity."""
    times = sorted((each.who or "", each.at_s) for each in kind.seen[:20_000])
    gaps_s = [late[1] - early[1] for early, late in pairwise(times) if early[0] == late[0]]
    return math.ceil(2 * max(1.0, 3 * (kind.channel.period_s or 0) - 0.1, 1.5 * quantile(gaps_s, 0.99))) / 2


def _wrapped(words: Sequence[str]) -> str:
    lines = [words[0]]
    for each in words[1:]:
        lines += ["   "] * (len(lines[-1]) + len(each) > _WIDTH)
        lines[-1] += f" {each}"
    return "\n".join(lines)
