"""Scenarios that `--until coverage` takes, beside random walks, under virtual time."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import MEMO, heading, row, tutti

SEEDS = range(1, 21)
TIMES = 5
RARE = """think 50ms..250ms; interaction a -> a; interaction b -> b; interaction rare -> rare;
task Main = a >> (b [] rare @0.0001);"""
ECHO = """
import json

async def serve(client, now):
    await client.subscribe("tutti/+/+/in/+")
    async for message in client.messages:
        if (name := json.loads(message.payload)["name"]) != "stop":
            reply = json.dumps({"output": name.replace("start", "ready")})
            await client.publish(message.topic.value.rsplit("/", 2)[0] + "/out", reply)
"""


def covered(summary: dict[str, Any]) -> int:
    return sum(each["covered"] for each in summary["coverage"]["kinds"].values())


def compare(suite: Path, seed: int) -> tuple[int, int, int]:
    """Steered scenarios, with those spent on making sure; what they cover; and what more random ones do."""
    steered = tutti("run", suite, "--virtual", "--seed", seed, "--until", "coverage", "--json").summary
    count = steered["scenarios"]["passed"]
    options = "--scenarios", TIMES * count, "--concurrency", 50
    return (
        count,
        covered(steered),
        covered(tutti("run", suite, "--virtual", "--seed", seed, *options, "--json").summary),
    )


def main() -> None:
    columns = (
        "Steered scenarios",
        "They cover",
        f"{TIMES} times as many random ones cover",
        "Seeds on which those catch up",
    )
    heading("Model", *columns)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:  # nothing here is timed
        for name, text in {
            "m.ttt": RARE,
            "echo.py": ECHO,
            "tutti.toml": 'model = "m.ttt"\napp.serve = "echo:serve"',
        }.items():
            (Path(folder) / name).write_text(text, encoding="utf-8")
        for name, suite in (("A branch of 1 in 10,000", Path(folder)), ("Memo", MEMO)):
            runs = list(pool.map(partial(compare, suite), SEEDS))
            caught_up = sum(random >= steered for _, steered, random in runs)
            row(name, *(f"{median(each):,g}" for each in zip(*runs, strict=True)), f"{caught_up} of {len(SEEDS)}")


if __name__ == "__main__":
    main()
