"""One leg of a run: from its start, or from where it was resumed, until it ends or is stopped."""

from tutti.dispatch.plan import Plan
from tutti.dispatch.run import Run
from tutti.errors import Exit
from tutti.results.folder import LOG_FILE, RunFolder
from tutti.results.log import Log
from tutti.results.progress import Progress
from tutti.results.recorder import Recorder
from tutti.results.showing import STDERR, Showing, say, show
from tutti.results.store import Store
from tutti.results.stream import Reporter
from tutti.results.tally import Tally
from tutti_agents.choices import Case


def play_leg(
    plan: Plan,
    tally: Tally,
    folder: RunFolder,
    store: Store,
    reporters: list[Reporter],
    showing: Showing,
    cases: dict[str, Case],
) -> Exit:
    log = Log(folder.path / LOG_FILE, plan.setup, say, verbose=showing.verbose)
    recorder = Recorder(tally, folder, store, [*reporters, log, Progress(STDERR)])
    summary = Run(plan, recorder, cases, verbose=showing.verbose).perform()
    show(summary, json=showing.json, verbose=showing.verbose)
    return summary.exit()
