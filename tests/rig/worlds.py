"""Drawn applications and their users, recorded. The users are played by Tutti, or by code that shares none with it."""

import asyncio
import heapq
import json
import math
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from itertools import count, pairwise
from pathlib import Path
from random import Random

from tests.rig.virtual import Bus, later, play_suite
from tutti.drafting.learner.learning import learn_suite
from tutti.language.generation import Generator
from tutti.suite.loading import load_suite

START_S = 1_800_000_000.0
INTERACTIONS = 2000
FORMS = ("plain", "equivalent", "redundant", "complementary", "assigned")
WORDS = ["lift", "pour", "fold", "spin", "lock", "wash", "hang", "tilt"]
DEVICES = ["voice", "hand", "pad"]


@dataclass
class Act:
    name: str  # also that of its output
    form: str
    chances: dict  # by device
    window_s: float
    is_late: bool = False


@dataclass
class World:
    acts: dict
    tree: tuple
    in_topic: bool  # whether an identity is, or else in a field
    done: list = field(default_factory=list)  # by the application: each user, act and its devices
    fused_s: dict = field(default_factory=lambda: defaultdict(list))
    apart_s: dict = field(default_factory=lambda: defaultdict(list))

    def message(self, who, where, document):
        topic = f"site/{who}/{where}" if self.in_topic else f"site/{where}"
        return topic, json.dumps(document | ({} if self.in_topic else {"from": who})).encode()


def draw_world(seed):
    random, acts = Random(seed), {}
    for name in random.sample(WORDS, random.randint(3, 4)):
        form = random.choice(FORMS)
        devices = random.sample(DEVICES, 1 if form == "plain" else random.choice([2, 2, 3]))
        weights = [random.uniform(0.3, 0.7) for _ in devices]
        chances = {it: round(w / (sum(weights) if form == "equivalent" else 1), 2) for it, w in zip(devices, weights)}
        chances[devices[0]] += (1 - sum(chances.values())) * (form == "equivalent")
        is_late = form == "redundant" and random.random() < 0.3
        acts[name] = Act(name, form, chances, random.choice([0.3, 0.5, 0.8]), is_late)
    a, b, c, *d = acts
    p, q = round(random.uniform(0.3, 0.7), 2), round(random.uniform(0.3, 0.7), 2)
    last = ("[]", q, c, d[0]) if d else c
    tree = random.choice(
        [
            ("loop", 3, 7, ("[]", p, a, ("[]", 0.5, b, last))),
            (">>", a, ("loop", 2, 6, ("[]", p, b, last))),
            ("loop", 2, 5, ("[]", p, (">>", a, b), last)),
            ("loop", 2, 4, (">>", a, (">>", ("option", p, b), last))),
            (">>", ("|||", p, a, b), last),
            (">>", ("[]", p, a, b), ("loop", 1, 3, last)),
        ]
    )
    return World(acts, tree, random.random() < 0.5)


def walk(tree, random):
    if isinstance(tree, str):
        return [tree]
    operator, *rest = tree
    if operator == "loop":
        return [name for _ in range(random.randint(*rest[:2])) for name in walk(rest[2], random)]
    if operator == ">>":
        return walk(rest[0], random) + walk(rest[1], random)
    is_first = random.random() < rest[0]
    if operator == "|||":
        return rest[1:] if is_first else rest[:0:-1]
    return walk(rest[1], random) if is_first else [] if operator == "option" else walk(rest[2], random)


def as_ttt(tree):
    if isinstance(tree, str):
        return tree
    operator, *rest = tree
    if operator == "loop":
        return f"({as_ttt(rest[2])})({rest[0]}..{rest[1]})"
    if operator == "option":
        return f"[{as_ttt(rest[1])} @{rest[0]}]"
    share = f" @{rest[0]}" * (operator != ">>")
    return f"({as_ttt(rest[-2])}{share} {operator} {as_ttt(rest[-1])})"


class Application:
    """`say(after_s, who, output)` publishes, and `at(after_s, call)` sets a timer."""

    def __init__(self, world, say, at):
        self._world, self._say, self._at, self._open = world, say, at, {}

    def hear(self, now_s, who, device, name):
        act, world = self._world.acts[name], self._world
        first_s, devices = self._open.get((who, name), (-math.inf, None))
        is_inside = now_s - first_s <= act.window_s
        if devices and (act.form == "redundant" or len({*devices, device}) == len(act.chances)):
            (world.fused_s if is_inside else world.apart_s)[name].append(now_s - first_s)
        if act.form == "redundant" and is_inside:
            devices.add(device)
        elif act.form == "redundant":
            self._open[who, name] = now_s, (devices := {device})
            self._do(who, act, devices, act.window_s * act.is_late)
        elif act.form == "complementary":
            self._open[who, name] = _, devices = (first_s, devices | {device}) if is_inside else (now_s, {device})
            if len(devices) == len(act.chances):
                del self._open[who, name]
                self._do(who, act, devices, 0)
        elif act.form != "assigned" or device == next(iter(act.chances)):
            self._do(who, act, {device}, 0)

    def _do(self, who, act, devices, after_s):
        self._world.done.append((who, act.name, devices))
        self._say(after_s, who, act.name)


def _line(at_s, topic, payload):
    return (
        json.dumps({"tst": START_S + at_s, "topic": topic, "qos": 0, "retain": 0, "payload": payload.decode()}) + "\n"
    )


def _inputs(act, random):
    """When, from the act's start, and on which device."""
    devices, window_s = list(act.chances), act.window_s
    if act.form in ("plain", "equivalent"):
        return [(0, random.choices(devices, list(act.chances.values()))[0])]
    if act.form == "assigned":
        tries = [random.choice(devices[1:])] * (random.random() < 0.25)
        return [(1.3 * number, device) for number, device in enumerate([*tries, devices[0]])]
    chosen, early = devices * (act.form == "complementary"), []
    while not chosen:
        chosen = [each for each in devices if random.random() < act.chances[each]]
    if act.form == "complementary" and random.random() < 0.2:  # too slowly, or with a part missing
        slow_s = window_s * random.uniform(1.05, 2)
        early = [
            (slow_s * bool(at), it) for at, it in enumerate(random.sample(devices, random.choice([1, len(devices)])))
        ]
    random.shuffle(chosen)
    offsets_s = [0, *sorted(random.uniform(0, 0.97 * window_s) for _ in chosen[1:])]
    return early + [(bool(early) * 3.0 + at_s, device) for at_s, device in zip(offsets_s, chosen)]


def record_people(world, seed, interactions=INTERACTIONS, lost=0.01):
    """Several at once, from mid-session to mid-session, with lost messages and those of other systems."""
    random, due, serials, lines, now_s = Random(seed), [], count(), [], 0.0

    def say(after_s, who, name):
        message = world.message(who, "screen", {"name": name, "level": random.randint(0, 99)})
        lines.append((now_s + after_s + random.uniform(0.004, 0.03), *message))

    application, begins_s = Application(world, say, None), 0.0
    for number in count():
        at_s = begins_s = begins_s + random.expovariate(0.6)
        for name in walk(world.tree, random):
            for offset_s, device in (inputs := _inputs(world.acts[name], random)):
                heapq.heappush(due, (at_s + offset_s, next(serials), f"guest-{number * 7919 % 10007}", device, name))
            at_s += inputs[-1][0] + world.acts[name].window_s + random.uniform(0.15, 2)
            interactions -= begins_s > 30
        if interactions <= 0:
            break
    while due:
        now_s, _, who, device, name = heapq.heappop(due)
        lines.append((now_s, *world.message(who, device, {"name": name, "force": round(random.random(), 3)})))
        application.hear(now_s, who, device, name)
    for _ in range(len(lines) // 10):
        noise = json.dumps({"celsius": random.randint(5, 25)}).encode()
        lines.append((random.uniform(0, now_s), f"weather/roof{random.randint(1, 3)}/air", noise))
    return "".join(_line(*each) for each in sorted(lines) if 30 < each[0] < begins_s + 2 and random.random() >= lost)


def model_of(world):
    lines = [f"think 150ms..2s; margin 30ms; task Main = {as_ttt(world.tree)};"]
    for act in world.acts.values():
        events = [f"{device}_{act.name}" for device in act.chances]
        lines += (f'event {each} = task("{each}");' for each in events)
        operands = {
            "equivalent": [f"{it} @{share:.2f}" for it, share in zip(events, act.chances.values())],
            "assigned": [events[0], *(f"not {each}" for each in events[1:])],
        }
        operands["redundant"], timing = operands["equivalent"], " late" if act.is_late else " early"
        how = f"{act.form}({', '.join(operands.get(act.form, events))}){timing * (act.form == 'redundant')}"
        settings = f"window {act.window_s}s, probe {0.25 * (act.form != 'redundant')}"
        lines.append(
            f"interaction {act.name} = {events[0] if act.form == 'plain' else how} -> {act.name} with {settings};"
        )
    return "\n".join(lines)


class Served(Bus):
    """With the world's application on it, and a recorder."""

    def __init__(self, world):
        super().__init__()
        self.lines, now = [], lambda: asyncio.get_running_loop().time()

        def say(after_s, who, name):
            later(after_s + 0.005, self.publish, *world.message(who, "screen", {"name": name, "level": 1}))

        def hear(topic, payload):
            said, levels = json.loads(payload), topic.split("/")
            application.hear(now(), said.get("from", levels[1]), levels[-1], said["name"])

        application, self.application = Application(world, say, later), hear
        self.drop = lambda topic, payload: self.lines.append(_line(now(), topic, payload))


def record_tutti(world, seed, folder):
    tables = []
    for act in world.acts.values():
        for device in act.chances:
            topic, payload = world.message("{id}", device, {"name": act.name})
            tables.append(f"send.task.{device}_{act.name} = {{ topic = '{topic}', text = '{payload.decode()}' }}")
    topic, owner = world.message("{id}", "screen", {})[0], ", match.from = '{id}'" * (not world.in_topic)
    tables.append(f"receive.'*' = {{ topic = '{topic}', name = 'name'{owner} }}")
    length = sum(len(walk(world.tree, Random(each))) for each in range(200)) / 200
    options = {"scenarios": round(INTERACTIONS / length), "concurrency": 20, "seed": seed}
    played = play_suite(folder, model_of(world), "\n".join(tables), bus=(bus := Served(world)), **options)
    assert played.summary.verdict == "passed", played.summary.findings
    return "".join(bus.lines)


def _transitions(traces):
    pairs = Counter(pair for each in traces for pair in pairwise(["start", *each, "end"]))
    totals = Counter(first for first, _ in pairs.elements())
    return {pair: count / totals[pair[0]] for pair, count in pairs.items()}


def _chances(act, used):
    """Those that give the shares that were seen."""
    shares = chances = {device: sum(device in each for each in used) / len(used) for device in act.chances}
    for _ in range(200 * (act.form == "redundant")):
        chances = {it: share * (1 - math.prod(1 - p for p in chances.values())) for it, share in shares.items()}
    return chances


@dataclass
class Score:
    wrong: list = field(default_factory=list)  # forms and windows
    errors: list = field(default_factory=list)  # of each probability: from the model's, and from the recording's own


def learn(folder, recording, send=(), ignore=()):
    """What `--json` prints. The suite is in `learned`."""
    (folder / "traffic.jsonl").write_bytes(recording if isinstance(recording, bytes) else recording.encode())
    with redirect_stdout(StringIO()) as printed:
        learn_suite([folder / "traffic.jsonl"], folder / "learned", send, ignore, as_json=True)
    return json.loads(printed.getvalue())


def learn_back(seed, by_tutti, folder):
    world = draw_world(seed)
    account = learn(folder, record_tutti(world, seed, folder) if by_tutti else record_people(world, seed))
    loaded, score = load_suite(folder / "learned"), Score()
    names = {each["name"]: "+".join(each["outputs"]) for each in account["interactions"]}
    if sorted(names.values()) != sorted(world.acts):
        return Score([f"the interactions are {names}"])
    for each in account["interactions"]:
        act, task = world.acts[names[each["name"]]], loaded.model.program.tasks[each["name"]]
        devices = [loaded.formats.send(it.modality, it.name).topic.text.rpartition("/")[2] for it in task.events]
        timing = ("late" if act.is_late else "early") * (act.form == "redundant")
        if (task.form, sorted(devices), task.timing.replace("any", "")) != (act.form, sorted(act.chances), timing):
            score.wrong.append(f"{act} is {task.form} {task.timing} of {devices}")
        elif act.form in ("equivalent", "redundant"):
            seen = _chances(act, [used for _, name, used in world.done if name == act.name])
            for device, chance in zip(devices, each["events"].values()):
                score.errors.append((abs(chance - act.chances[device]), abs(chance - seen[device])))
        if act.form in ("redundant", "complementary") and not score.wrong:
            # The lost messages may have been the very ones at the edge, so the third from it bounds the window.
            low_s, high_s = sorted(world.fused_s[act.name])[-3], [*sorted(world.apart_s[act.name])[2:], math.inf][0]
            score.wrong += [f"{act} has {task.settings}"] * (not low_s <= task.settings.window_s <= high_s)
    by_user, random = defaultdict(list), Random(0)
    for who, name, _ in world.done:
        by_user[who].append(name)
    generator = Generator(loaded.model.program)
    learned = _transitions([names[task] for task in generator.walk(0, index, 200).tasks] for index in range(3000))
    drawn, seen = _transitions(walk(world.tree, random) for _ in range(30_000)), _transitions(by_user.values())
    for pair in learned | drawn:
        score.errors.append(tuple(abs(learned.get(pair, 0) - each.get(pair, 0)) for each in (drawn, seen)))
    return score


def main(first, worlds):
    """The figures of `docs/performance.md`."""
    for by_tutti in (True, False):
        scores = []
        for seed in range(first, first + worlds):
            with tempfile.TemporaryDirectory() as folder:
                scores.append(score := learn_back(seed, by_tutti, Path(folder)))
            if score.wrong or max(score.errors)[0] > 0.05:
                print(seed, score.wrong, max(score.errors, default=None), file=sys.stderr)
        errors = [each for score in scores for each in score.errors]
        print(
            f"{'Tutti' if by_tutti else 'Others'}: forms and windows right in {sum(not it.wrong for it in scores)} of",
            f"{worlds}; {sum(error <= 0.05 for error, _ in errors)} of {len(errors)} probabilities within 0.05 of the",
            f"model's, and {sum(error <= 0.05 for _, error in errors)} of the recording's",
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
