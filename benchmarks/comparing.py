"""How often `tutti compare` flags a task that has become 30% slower, and how often one that has not changed.

Every run is a real one, on Mosquitto, with a seed of its own. No run is in two pairs.
"""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks import jittery
from benchmarks.measuring import heading, row, tutti

_FIRST_SEED = 9000
_SLOWED, _UNCHANGED = 10, 20  # pairs
_AT_ONCE = 3


def run(folder: Path, seed: int, slowed: str = "") -> Path:
    (suite := folder / str(seed)).mkdir()
    (suite / "model.ttt").write_text(jittery.MODEL, encoding="utf-8")
    command = json.dumps(f"{{python}} '{jittery.__file__}' {seed} {slowed}")
    tables = f"model = 'model.ttt'\nrun.linger = '100ms'\nrun.ready_timeout = '60s'\napp.it.command = {command}\n"
    (suite / "tutti.toml").write_text(tables, encoding="utf-8")
    options = "--local", "--duration", "8s", "--concurrency", 40, "--seed", seed, "--out", suite / "out", "--json"
    assert tutti("run", suite, *options).summary["setup"]["broker_kind"] == "private Mosquitto"
    return suite / "out"


def pair(folder: Path, seed: int, slowed: str) -> dict[str, Any]:
    outcome = tutti("compare", run(folder, seed), run(folder, seed + 1, slowed), "--json")
    return outcome.summary | {"status": outcome.status}


def show(name: str, compared: list[tuple[str, dict[str, Any]]]) -> None:
    tasks = [(each["task"] == slowed, each) for slowed, it in compared for each in it["latency"]]
    changes = [each["percentiles"][0]["change"]["estimate"] for is_it, each in tasks if is_it or not compared[0][0]]
    row(
        name,
        f"{sum(it['status'] == 1 for _, it in compared)} of {len(compared)}",
        sum(is_it and each["verdict"] == "slower" for is_it, each in tasks),
        sum(not is_it and each["verdict"] == "slower" for is_it, each in tasks),
        f"{min(changes):+.0%} to {max(changes):+.0%}",
        f"{min(each['new_replies'] for _, each in tasks)} to {max(each['new_replies'] for _, each in tasks)}",
        sum(bool(it["warnings"]) for _, it in compared),
    )


def main() -> None:
    slowed = [*islice(cycle(jittery.USUAL_S), _SLOWED), *[""] * _UNCHANGED]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(_AT_ONCE) as pool:
        pairs = [pool.submit(pair, Path(folder), _FIRST_SEED + 2 * n, task) for n, task in enumerate(slowed)]
        compared = [(task, each.result()) for task, each in zip(slowed, pairs, strict=True)]
    heading("Pairs", "Flagged", "The slowed task", "Other tasks", "Change in p50", "Replies a task", "With a warning")
    show("One task 30% slower", compared[:_SLOWED])
    show("No change", compared[_SLOWED:])


if __name__ == "__main__":
    main()
