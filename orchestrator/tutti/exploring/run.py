"""Gives the exploration of a web page a run's folder, reporters and verdict, from its start or from a bookmark."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tutti.dispatch.options import Options, Start
from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, Exit, Interrupted, NoVerdict
from tutti.exploring.bookmark import Bookmark, Wishes
from tutti.exploring.expedition import Expedition
from tutti.exploring.exporting.saving import save_tests
from tutti.exploring.logbook import Logbook
from tutti.exploring.paths import shorten_path
from tutti.exploring.seat import Seat
from tutti.interruption import Interruption
from tutti.language.analysis.drawing import draw_tree
from tutti.language.compiler import compile_file
from tutti.language.source import printable
from tutti.learning.weights import read_weights
from tutti.results.folder import RunFolder, new_folder
from tutti.results.plurals import plural
from tutti.results.progress import Progress
from tutti.results.recorder import Recorder
from tutti.results.showing import STDERR, Showing, show, show_again
from tutti.results.store import Store, read_store
from tutti.results.summary import Setup
from tutti.results.tally import Tally
from tutti.results.verdict import Ending
from tutti.results.writing import writing
from tutti.seeds import first_seed
from tutti.suite.loading import NO_TASKS, Loaded
from tutti.suite.schema import Suite
from tutti_agents.explorer import Name, ranking_named

_SHORTEN_S = 60.0
_MOST_SHORTENED = 10


def explore_page(
    target: Target, wishes: Wishes, seed: int | None, name: Name, out: Path | None, showing: Showing
) -> Exit:
    if wishes.weights and name != "learned":
        raise BadInput(f"--weights does nothing with --ranking {name}")
    setup = Setup(
        run=secrets.token_hex(5),
        model=urlsplit(target.url)._replace(query="").geturl(),
        seed=first_seed(seed),
        scenarios=None,
        concurrency=wishes.browsers,
        max_steps=wishes.steps,
        retries=0,
        workers=wishes.browsers,
        executor="browser",
        broker="",
        broker_kind="",
        client="",
        ranking=name,
        pointer="mouse",
    )

    def begin() -> Logbook:
        start, loaded = Start(suite=Path(), options=Options(), setup=setup, target=target), _no_model()
        with writing(out or "of the run"):
            folder = RunFolder(new_folder(out, setup, None))
            store = Store(folder.path, (start.model_dump_json(), draw_tree(loaded.model.program)))
        return Logbook(Recorder(Tally(setup, loaded, folder.path), folder, store, reporters), bookmark)

    bookmark, reporters = Bookmark(wishes=wishes), [*showing.reporters(), Progress(STDERR)]
    return _play_leg(target, setup, bookmark, begin, showing)


def resume_page(path: Path, steps: int | None, browsers: int | None, showing: Showing) -> Exit:
    Bookmark.read(path)  # before anything is written there
    with writing(path):
        folder = RunFolder(path)
    try:
        stored, bookmark, reporters = read_store(path), Bookmark.read(path), showing.reporters()
        start, wishes, taken = (
            Start.model_validate_json(stored.start),
            bookmark.wishes,
            stored.totals.sums.atlas.actions,
        )
        if steps and steps < taken:
            more = f"--steps {taken + steps} takes {steps:,} more"
            raise BadInput(f"--steps is the number in all, and the run has taken {plural(taken, 'action')}; {more}")
        if bookmark.is_finished and stored.summary and (steps or 0) <= wishes.steps:
            stored.summary.locate(path)
            return show_again(stored.summary, [folder, *reporters], showing)
        wishes.steps, wishes.browsers, bookmark.is_finished = steps or wishes.steps, browsers or wishes.browsers, False
        changes = {"max_steps": wishes.steps, "concurrency": wishes.browsers, "workers": wishes.browsers}
        setup = start.setup.model_copy(update=changes)

        def begin() -> Logbook:
            tally = Tally(setup, _no_model(), path, stored.totals, stored.timeline)
            logbook = Logbook(Recorder(tally, folder, Store(path, None), [*reporters, Progress(STDERR)]), bookmark)
            logbook.resume()
            return logbook

        assert start.target
        return _play_leg(start.target, setup, bookmark, begin, showing)
    finally:
        folder.free_reserve()


def _no_model() -> Loaded:
    return Loaded(NO_TASKS, "", Suite.model_construct(model=NO_TASKS), compile_file(NO_TASKS), None, {})


def _play_leg(target: Target, setup: Setup, bookmark: Bookmark, begin: Callable[[], Logbook], showing: Showing) -> Exit:
    """`begin` writes to the run's folder, so it is called only once the browsers have started."""
    wishes, interruption = bookmark.wishes, Interruption()
    wishes.weights = wishes.weights and wishes.weights.absolute()
    ranking_for = partial(ranking_named, setup.ranking or "learned", weights=read_weights(wishes.weights))
    seats = [Seat(target) for _ in range(wishes.browsers)]

    async def explore(logbook: Logbook) -> Ending:
        def check() -> None:
            interruption.check()
            recorder.check()

        (recorder := logbook.recorder).begin()
        recorder.commit()
        try:
            await Expedition(seats, logbook, bookmark, ranking_for, check).explore(
                setup.seed, recorder.tally.totals.legs
            )
        except (NoVerdict, Interrupted) as error:
            return Interrupted() if interruption.requested else error
        try:
            if recorder.tally.totals.failures:
                await _follow_up(seats[0], target, recorder, bookmark, check)
            bookmark.is_finished = True
        except (BadInput, NoVerdict, Interrupted) as error:  # the verdict stands, whatever becomes of this
            cause = printable(str(error)) or "the run was interrupted"
            recorder.note(f"warning: {cause}; `tutti resume {recorder.folder.path}` goes on with its findings")
        return None

    async def in_browsers() -> tuple[Recorder, Ending]:
        try:
            for error in filter(None, await asyncio.gather(*(seat.open() for seat in seats), return_exceptions=True)):
                raise error
            return (logbook := begin()).recorder, await explore(logbook)
        finally:
            await asyncio.gather(*(seat.close() for seat in seats))

    with interruption:
        recorder, ending = asyncio.run(in_browsers())
        summary = recorder.end(ending)
    show(summary, json=showing.json, verbose=showing.verbose)
    return summary.exit()


async def _follow_up(
    seat: Seat, target: Target, recorder: Recorder, bookmark: Bookmark, check: Callable[[], None]
) -> None:
    failures, wishes = recorder.tally.totals.failures, bookmark.wishes
    kinds = [kind for kind in failures if kind not in bookmark.shortened] * wishes.shrink
    kinds = kinds if wishes.save else kinds[:_MOST_SHORTENED]
    each_s = _SHORTEN_S / min(len(kinds) or 1, _MOST_SHORTENED)
    if not await seat.answers():
        await seat.open()
    if kinds:
        recorder.note(f"Shortening paths for up to {each_s * len(kinds):g} s; --no-shrink skips this")
    for kind in kinds:
        await shorten_path(seat.tab, failures[kind], each_s, check, bookmark.direct.get(kind))
        bookmark.shortened.append(kind)
        recorder.commit()
    for finding in failures.values() if wishes.save else ():
        check()
        try:
            recorder.note(await save_tests(seat.browser, target, finding, failures.values(), recorder.folder.path))
        except (BadInput, NoVerdict) as error:
            recorder.note(f"warning: {error}")
