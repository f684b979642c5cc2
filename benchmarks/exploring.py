"""What each way of exploring reaches and finds in real web applications, and the time of a prediction."""

import sys
import tempfile
import timeit
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import median

from benchmarks.measuring import heading, row
from benchmarks.web.applications import Application
from benchmarks.web.gremlins import GREMLINS
from benchmarks.web.held_out import HELD_OUT
from benchmarks.web.installing import MODULES
from benchmarks.web.proving import prove
from benchmarks.web.runs import Run, perform, read_runs
from benchmarks.web.tables import FULL, print_tables
from benchmarks.web.tuning import TUNING
from tutti_agents.explorer.network import learned
from tutti_agents.explorer.views import HISTORY, Deed, Element, Kind, View

SETS = {"tuning": TUNING, "held-out": HELD_OUT}


def prediction_ms(count: int) -> float:
    elements = tuple(Element(n % 40, n, n % 40 + 90, n + 20, True, "a", n % 2 == 0, False) for n in range(count))
    view = View((1280, 800), elements)
    history = [Deed(view, Kind.TOUCH, (5, 5), 0)] * HISTORY
    return 1000 * median(timeit.repeat(lambda: learned()(view, history), number=1, repeat=101))


def _options() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--apps", nargs="+", metavar="NAME", help="only these of the set")
    parser.add_argument("--arms", nargs="*", default=["learned", "heuristic", "random", GREMLINS], metavar="NAME")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 6), metavar="SEED")
    parser.add_argument("--actions", type=int, default=FULL)
    parser.add_argument("--jobs", type=int, default=2, help="browsers at a time")
    parser.add_argument("--out", type=Path, help="a JSON line for each run; those that it has finished are skipped")
    parser.add_argument("--prove", action="store_true", help="only follow the scripted path to each defect")
    options = parser.parse_args()
    if unknown := set(options.apps or ()) - {each.name for each in SETS[options.set]}:
        parser.error(f"the set {options.set} has no {', '.join(sorted(unknown))}")
    if not MODULES.is_dir():
        parser.error("first run `python -m benchmarks.web.installing`")
    return options


def _explore(applications: Sequence[Application], options: Namespace, out: Path) -> None:
    done = {key for key, run in read_runs(out).items() if run.actions >= options.actions and not run.failure}
    wanted = (
        Run(application=application.name, arm=arm, seed=seed, actions=options.actions)
        for seed in options.seeds
        for application in applications
        for arm in options.arms
    )
    with ProcessPoolExecutor(options.jobs) as pool:
        for future in as_completed([pool.submit(_perform, run) for run in wanted if run.key() not in done]):
            run = future.result()
            with out.open("a", encoding="utf-8") as file:
                file.write(f"{run.model_dump_json()}\n")
            outcome = run.failure or f"reached {run.reach_at(run.actions):,}, and found {len(run.defects)}"
            print(*run.key(), f"in {run.wall_s:.0f} s:", outcome, file=sys.stderr)


def _perform(run: Run) -> Run:
    """An application holds functions, and cannot be sent to another process."""
    return perform(next(each for some in SETS.values() for each in some if each.name == run.application), run)


def main() -> None:
    options = _options()
    applications = [each for each in SETS[options.set] if each.name in (options.apps or [each.name])]
    if options.prove:
        sys.exit(0 if prove(applications) else 1)
    heading("Elements", "A prediction")
    for count in (20, 200, 2000):
        row(f"{count:,}", f"{prediction_ms(count):.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        out = options.out or Path(folder) / "runs.jsonl"
        _explore(applications, options, out)
        print_tables(applications, list(read_runs(out).values()))


if __name__ == "__main__":
    main()
