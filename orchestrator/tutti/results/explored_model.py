"""An explored graph as a first TTT model: a task for each screen, which draws among the moves that were made there."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from tutti.language.source import printable
from tutti_agents.explorer import SCREEN, Act, Atlas, Pointer, Road, acts_of
from tutti_agents.program import fold

_HEAD = f"""\
// A first model, from exploring. Each probability is the share of the explorer's own moves on that screen.
// Rename the tasks, delete what people do not do, and add what must come back.
output {SCREEN}: unsolicited;
application {SCREEN};
"""


class _Names:
    def __init__(self) -> None:
        self._taken = Counter(["main", SCREEN])

    def new(self, text: str) -> str:
        name = "_".join("".join(sign if sign.isalpha() else " " for sign in text.lower()).split()[:6])
        self._taken[fold(name)] += 1
        return name if self._taken[fold(name)] == 1 else f"{name}_{self._taken[fold(name)]}"


def _event(act: Act) -> str:
    values = {key: printable(value) if isinstance(value, str) else value for key, value in act.arguments.items()}
    arguments = "".join(f", {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
    return f'{act.modality}("{act.name}"{arguments})'


def _choice(counts: dict[str, int]) -> str:
    """The likeliest takes what the others leave."""
    (likeliest, _), *others = Counter(counts).most_common()
    total = sum(counts.values())
    shares = (f"{operand} @{max(1, count * 10_000 // total) / 10_000:g}" for operand, count in others)
    return "\n    [] ".join([likeliest, *shares])


def export_model(atlas: Atlas, pointer: Pointer) -> str | None:
    """None if no move was made."""
    leaving: dict[str, list[Road]] = defaultdict(list)
    for road in atlas.roads.values():
        leaving[road.source].append(road)
    reached, names = [key for key in depths_of(atlas) if key in leaving], _Names()
    if not reached:
        return None
    tasks = {key: names.new(f"at {atlas.sites[key].title}") for key in reached}
    starts = {tasks[key]: atlas.sites[key].starts for key in reached if atlas.sites[key].starts}
    steps: dict[tuple[object, ...], str] = {}  # equal moves are one interaction, on whatever screen
    declarations: list[str] = []

    def interactions(road: Road) -> Iterator[str]:
        acts = acts_of(road.move, atlas.sites[road.source].size, pointer)
        for act in acts:
            reply = f" -> {SCREEN}" * (road.answered and act is acts[-1])
            if (key := (road.move.action.key(), _event(act), reply)) not in steps:
                steps[key] = name = names.new(str(road.move) if act is acts[-1] else f"focus {road.move.action.label}")
                declarations.append(f"event {name} = {key[1]};\ninteraction {name} = {name}{reply};")
            yield steps[key]

    trees = [f"task Main = {SCREEN} >> ({_choice(starts)});"]
    for key in reached:
        ways = Counter[str]()
        for road in leaving[key]:
            ways[f"({' >> '.join([*interactions(road), *filter(None, [tasks.get(road.target)])])})"] += road.count
        trees.append(f"\n// {printable(atlas.sites[key].title)}\ntask {tasks[key]} =\n    {_choice(ways)};")
    return "\n".join([_HEAD, *trees, "", *declarations, ""])


def depths_of(atlas: Atlas) -> dict[str, tuple[int, Road | None]]:
    """Breadth first: for each screen, the fewest moves to it and the last of those."""
    leaving = defaultdict(list)
    for road in atlas.roads.values():
        leaving[road.source].append(road)
    found: dict[str, tuple[int, Road | None]] = {key: (0, None) for key, site in atlas.sites.items() if site.starts}
    for key in (queue := list(found)):
        for road in leaving[key]:
            if road.target in atlas.sites and road.target not in found:
                found[road.target] = found[key][0] + 1, road
                queue.append(road.target)
    return found
