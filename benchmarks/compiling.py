"""How soon `tutti` answers, and how the time of `tutti check` grows with a model's size, in both styles."""

import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measuring import MEMO, heading, row, tutti

SIZES = (2_500, 10_000, 40_000)
REPEATS = 3


def task_trees(lines: int) -> str:
    parts = lines // 5
    blocks = [
        f"""var n{i}: int;
event E{i} = gps("fix", walk: uniform(1, n{i} + 2));
interaction a{i} = redundant(E{i} @0.3, Speech_go{i}) early -> done{i};
on done{i} begin n{i} = reply.n; expect n{i} >= 0, "no debt"; end
task T{i} = (a{i} @(0.5, n{i} > 2: 0.1) [] a{i}(2)) >> {f"[T{i + 1}]" if i + 1 < parts else f"a{i}"};
"""
        for i in range(parts)
    ]
    return "".join(blocks)


def procedural(lines: int) -> str:
    blocks = [
        f"""T = choice('a{i}', 'b', 0.5, n > {i}, 0.1);
Modalities(Speech_a{i}, Mouse_a{i}, 0.3, 0.7);
if T <> 'b' Tout = call_App(T); else n = n + 1;
insert into acts(input, output) values(T, Tout);
TestRedundant_EquivalenceEarly(Speech_a{i}, Mouse_a{i}, 'a{i}', 5);
"""
        for i in range(lines // 5)
    ]
    return f"var T, Tout: char; n: int; begin {''.join(blocks)} end"


def seconds(write: Callable[[int], str], lines: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "large.ttt"
        model.write_text(write(lines), encoding="utf-8")
        outcomes = [tutti("check", model) for _ in range(REPEATS)]
    if outcomes[0].status:
        raise SystemExit(outcomes[0].stderr[:1000])
    return f"{statistics.median(outcome.wall_s for outcome in outcomes):.1f} s"


def starting() -> None:
    commands = {
        "`tutti --help`": ["-m", "tutti", "--help"],
        "`tutti check examples/memo`": ["-m", "tutti", "check", str(MEMO)],
        "Python, only importing typer, pydantic and lark": ["-c", "import typer, lark; from pydantic import BaseModel"],
    }
    runs = [partial(subprocess.run, [sys.executable, *words], stdout=subprocess.DEVNULL) for words in commands.values()]
    rounds = [[timeit.timeit(run, number=1) for run in runs] for _ in range(21)]
    heading("Command", "Median of 21", "Range")
    for name, times_s in zip(commands, zip(*rounds, strict=True), strict=True):
        row(name, f"{statistics.median(times_s):.2f} s", f"{min(times_s):.2f} to {max(times_s):.2f} s")


def main() -> None:
    starting()
    heading("Style", *(f"{lines:,} lines" for lines in SIZES))
    for name, write in (("Task trees", task_trees), ("Procedural", procedural)):
        row(name, *(seconds(write, lines) for lines in SIZES))


if __name__ == "__main__":
    main()
