"""Gives the exploration of a web page a run's folder, reporters and verdict."""

import secrets
from contextlib import suppress
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from playwright.async_api import Browser

from tutti.dispatch.options import Options, Start
from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, Exit, Interrupted, NoVerdict
from tutti.exploring.chromium import in_chromium
from tutti.exploring.expedition import Expedition
from tutti.exploring.tab import Tab
from tutti.interruption import Interruption
from tutti.language.analysis.drawing import draw_tree
from tutti.language.compiler import compile_file
from tutti.learning.weights import read_weights
from tutti.results.folder import RunFolder, new_folder
from tutti.results.progress import Progress
from tutti.results.recorder import Recorder
from tutti.results.showing import STDERR, Showing, show
from tutti.results.store import Store
from tutti.results.summary import Setup
from tutti.results.tally import Tally
from tutti.results.verdict import Ending
from tutti.results.writing import writing
from tutti.seeds import first_seed
from tutti.suite.loading import NO_TASKS, Loaded
from tutti.suite.schema import Suite
from tutti_agents.explorer import Name, ranking_named

_SHORTEN_S = 60.0


def _recorder(target: Target, steps: int, seed: int, ranking: Name, out: Path | None, showing: Showing) -> Recorder:
    setup = Setup(
        run=secrets.token_hex(5),
        model=urlsplit(target.url)._replace(query="").geturl(),
        seed=seed,
        scenarios=None,
        concurrency=1,
        max_steps=steps,
        retries=0,
        workers=1,
        executor="browser",
        broker="",
        broker_kind="",
        client="",
        ranking=ranking,
        pointer="mouse",
    )
    loaded = Loaded(NO_TASKS, "", Suite.model_construct(model=NO_TASKS), compile_file(NO_TASKS), None, {})
    start, reporters = Start(suite=Path(), options=Options(), setup=setup, target=target), showing.reporters()
    with writing(out or "of the run"):
        folder = RunFolder(new_folder(out, setup, None))
        store = Store(folder.path, (start.model_dump_json(), draw_tree(loaded.model.program)))
    return Recorder(Tally(setup, loaded, folder.path), folder, store, [*reporters, Progress(STDERR)])


def explore_page(
    target: Target,
    steps: int,
    seed: int | None,
    name: Name,
    weights: Path | None,
    out: Path | None,
    showing: Showing,
    *,
    shrink: bool,
) -> Exit:
    if weights and name != "learned":
        raise BadInput(f"--weights does nothing with --ranking {name}")
    chosen_seed, interruption = first_seed(seed), Interruption()
    ranking = ranking_named(name, Random(f"ranking {chosen_seed}"), read_weights(weights))

    async def explore(browser: Browser) -> tuple[Recorder, Ending]:

        def check() -> None:
            interruption.check()
            recorder.check()

        recorder = _recorder(target, steps, chosen_seed, name, out, showing)
        expedition = Expedition(Tab(browser, target), ranking, chosen_seed, recorder, check)
        recorder.begin()
        try:
            await expedition.explore(steps)
        except (NoVerdict, Interrupted) as error:
            return recorder, Interrupted() if interruption.requested else error
        if shrink and recorder.tally.totals.failures:
            recorder.note(f"Shortening paths for up to {_SHORTEN_S:g} s; --no-shrink skips this")
            with suppress(NoVerdict, Interrupted):  # the verdict stands, whatever becomes of this
                await expedition.shorten_paths(_SHORTEN_S)
        return recorder, None

    with interruption:
        recorder, ending = in_chromium(target, explore)
        summary = recorder.end(ending)
    show(summary, json=showing.json, verbose=showing.verbose)
    return summary.exit()
