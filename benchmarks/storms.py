"""The real workers and judge in seeded storms: is a correct application ever blamed, and what do doubts excuse?"""

import asyncio
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import product
from multiprocessing import Pool
from pathlib import Path
from random import Random

from benchmarks.measuring import heading, row
from benchmarks.stormy import FAULTS, MODEL, OWN_FORMATS, Application, Broker
from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import InProcess
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.options import Options
from tutti.dispatch.plan import Plan, make_plan
from tutti.errors import NoVerdict
from tutti.results.batch import Batch
from tutti.results.tally import Tally
from tutti.suite.loading import load_suite
from tutti.virtual.clock import VirtualLoop
from tutti_agents.judge import RULES, Verdict
from tutti_agents.runtime import Wiring

KINDS = list(product((False, True), repeat=2))  # whether in its own formats, and whether it fuses by timestamp
EACH_RUN, FOUND, MISSED = 2000, "found", "passed"


@dataclass(slots=True)
class Outcome:
    scenarios: Counter[str] = field(default_factory=Counter)  # by verdict
    false: list[str] = field(default_factory=list)  # failures where the application did no wrong
    struck: Counter[str] = field(default_factory=Counter)  # attempts in which it did, by what came of them


@dataclass(slots=True)
class _Overseer:
    tally: Tally
    application: Application
    outcome: Outcome = field(default_factory=Outcome)

    def record(self, batch: Batch) -> None:
        self.tally.add(batch)
        for result in (*batch.final, *batch.retried):
            if result.session in self.application.struck:
                self.outcome.struck[FOUND if result.violation else result.cause or MISSED] += 1
            elif result.verdict in (Verdict.FAILED, Verdict.ERRORED):
                self.outcome.false.append(f"{result.session}: {result.message()}")

    def check(self) -> None:
        pass

    def cpu_wait_s(self) -> None:
        return None

    def wants_detail(self) -> bool:
        return self.application.fault is not None

    def has_enough(self) -> bool:
        return False


def weather(seed: int, fault: str | None = None, scenarios: int = EACH_RUN) -> Outcome:
    """The seed also chooses the kind of application."""
    (is_own, by_timestamp), random, loop = KINDS[seed % len(KINDS)], Random(seed), VirtualLoop()
    broker = Broker(random, application := Application(random, by_timestamp, fault), loop)

    class OnTheBroker(Plan):
        def wiring(self, worker: int) -> Wiring:
            return replace(Plan.wiring(self, worker), connect=broker.connect)

    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "model.ttt").write_text(MODEL, encoding="utf-8")
        fuses_by = "timestamp" if by_timestamp else "arrival"
        suite = f'model = "model.ttt"\nrun.fuses_by = "{fuses_by}"\n{OWN_FORMATS * is_own}'
        (Path(folder) / "tutti.toml").write_text(suite, encoding="utf-8")
        loaded = load_suite(Path(folder))
    plan = make_plan(loaded, Options(scenarios, 100, workers=2, seed=seed, brokers=("mqtt://storm",), local=True))
    plan = OnTheBroker(*(getattr(plan, each.name) for each in fields(plan)))
    overseer, ending = _Overseer(Tally(plan.setup, loaded, Path()), application), None
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        loop.call_later(0.5, broker.storm)
        try:
            runner.run(Dispatcher(plan, Ledger(scenarios, plan.setup.retries), overseer).run(InProcess()))
        except NoVerdict as error:
            ending = error
    summary, outcome = overseer.tally.summary(ending), overseer.outcome
    outcome.scenarios.update({verdict: getattr(summary.scenarios, verdict) for verdict in Verdict})
    outcome.false += [each.message for each in summary.findings if not fault and not outcome.false]
    return outcome


def main(scenarios: int = 1_000_000) -> None:
    with Pool() as pool:
        correct = pool.map(weather, range(scenarios // EACH_RUN), chunksize=1)
        heading("Protocol", "Fuses by", "Scenarios", "False failures", "Inconclusive")
        for number, (is_own, by_timestamp) in enumerate(KINDS):
            ours = correct[number :: len(KINDS)]
            ended = sum((each.scenarios for each in ours), Counter[str]())
            false, doubted = sum(len(each.false) for each in ours), ended[Verdict.INCONCLUSIVE] / ended.total()
            kind = "Its own" if is_own else "Native", "Timestamp" if by_timestamp else "Arrival"
            row(*kind, f"{ended.total():,}", false, f"{doubted:.2%}")
        for seed, each in enumerate(correct):
            print(*(f"seed {seed}: {text}\n" for text in each.false), sep="", end="", file=sys.stderr)
        runs = {fault: pool.map(partial(weather, fault=fault), range(8)) for fault in FAULTS}
    struck = {fault: sum((each.struck for each in some), Counter[str]()) for fault, some in runs.items()}
    heading("What came of an attempt with a real fault", *map(str.capitalize, FAULTS))
    row("Attempts", *(f"{each.total():,}" for each in struck.values()))
    for cause in dict.fromkeys((FOUND, MISSED, *RULES, *(cause for each in struck.values() for cause in each))):
        row(cause, *(f"{each[cause] / each.total():.1%}" for each in struck.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
