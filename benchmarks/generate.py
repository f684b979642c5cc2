"""Steps a second of `tutti generate --json`, start-up included, beside a loop that knows only one tree."""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import MEMO, heading, row, tutti

REPEATS = 5
THESIS = """interaction move, turn, get, set, remove, exit; application displayed, carried;
task Memo = ((move [] turn) [] ((displayed >> (get @0.8 [] remove)) [] (carried >> (set [] remove))))* [> exit @0.08;"""
ALL_OPERATORS = "interaction a, b, c, d; task T = ((((a >> b) ||| c(2)) |> d) [] (a |=| b))* [> d @0.02;"


def hand_written(scenarios: int) -> float:
    """The thesis's tree as plain Python, with the same seeding and output: the most that Python can do."""
    began_s, steps = time.monotonic(), 0
    for index in range(scenarios):
        draw = random.Random(index).random
        tasks: list[str] = []
        pending: list[str] = []
        while draw() >= 0.08:
            if not pending:
                if draw() < 0.5:
                    pending = ["move" if draw() < 0.5 else "turn"]
                elif draw() < 0.5:
                    pending = ["get" if draw() < 0.8 else "remove", "displayed"]
                else:
                    pending = ["set" if draw() < 0.5 else "remove", "carried"]
            tasks.append(pending.pop())
        json.dumps({"index": index, "tasks": [*tasks, "exit"]})
        steps += len(tasks) + 1
    return steps / (time.monotonic() - began_s)


def steps_per_s(model: Path, scenarios: int) -> float:
    """Only steps that perform a task are counted."""
    outcome = tutti("generate", model, "--scenarios", scenarios, "--seed", 1, "--json")
    return sum(len(json.loads(line)["tasks"]) for line in outcome.stdout.splitlines()) / outcome.wall_s


def main(scenarios: int = 100_000) -> None:
    heading("Model", f"Steps a second, median of {REPEATS}", "Range")
    with tempfile.TemporaryDirectory() as folder:
        thesis, operators = Path(folder) / "thesis.ttt", Path(folder) / "operators.ttt"
        thesis.write_text(THESIS, encoding="utf-8")
        operators.write_text(ALL_OPERATORS, encoding="utf-8")
        rates: dict[str, list[float]] = {}
        for _ in range(REPEATS):
            rates.setdefault("The thesis's Memo tree", []).append(steps_per_s(thesis, scenarios))
            rates.setdefault("The same tree, hand-written in Python", []).append(hand_written(scenarios))
            rates.setdefault("Interleaving, suspension and any order", []).append(
                steps_per_s(operators, scenarios // 4)
            )
            rates.setdefault("`examples/memo`, with its geometry", []).append(steps_per_s(MEMO / "memo.ttt", scenarios))
    for name, found in rates.items():
        row(name, f"{statistics.median(found):,.0f}", f"{min(found):,.0f} to {max(found):,.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
