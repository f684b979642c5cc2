"""Connects the browser, and DroidBot's service, to the terminal and to a run's files."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, NoReturn, TypeVar
from urllib.parse import urlsplit

import typer

from tutti.cli.running import STDERR, Showing, give_up, say, show, writing
from tutti.dispatch.interruption import Interruption
from tutti.dispatch.options import Options, Start
from tutti.errors import BadInput, Exit, Interrupted, NoVerdict, needing
from tutti.exploring import paths
from tutti.exploring.target import Target
from tutti.language.analysis.drawing import draw_tree
from tutti.language.compiler import compile_file
from tutti.language.source import printable
from tutti.learning.weights import read_weights
from tutti.results import wording
from tutti.results.folder import RunFolder, new_folder
from tutti.results.progress import Progress
from tutti.results.recorder import Recorder
from tutti.results.store import Store, read_store
from tutti.results.summary import Setup
from tutti.results.tally import Tally
from tutti.results.verdict import Ending
from tutti.suite.loading import NO_TASKS, Loaded
from tutti.suite.schema import Suite
from tutti_agents.choices import first_seed
from tutti_agents.explorer import Move, Name, Trouble, learned, ranking_named

if TYPE_CHECKING:
    from playwright.async_api import Browser

T = TypeVar("T")
_SHORTEN_S = 60.0


def _in_chromium(target: Target, work: "Callable[[Browser], Awaitable[T]]", *, headless: bool = True) -> T:
    with needing("web", "a browser"):
        from tutti.exploring.chromium import chromium

    async def start() -> T:
        async with chromium(target, headless=headless) as browser:
            return await work(browser)

    return asyncio.run(start())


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


def explore_and_report(
    target: Target,
    steps: int,
    seed: int | None,
    name: Name,
    weights: Path | None,
    out: Path | None,
    showing: Showing,
    *,
    shrink: bool,
) -> NoReturn:
    if weights and name != "learned":
        raise BadInput(f"--weights does nothing with --ranking {name}")
    chosen_seed, interruption = first_seed(seed), Interruption()
    ranking = ranking_named(name, Random(f"ranking {chosen_seed}"), read_weights(weights))

    async def explore(browser: "Browser") -> tuple[Recorder, Ending]:
        from tutti.exploring.expedition import Expedition
        from tutti.exploring.tab import Tab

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
        recorder, ending = _in_chromium(target, explore)
        summary = recorder.end(ending)
    show(summary, json=showing.json)
    raise typer.Exit(summary.exit())


class WebVisit:
    """The findings that one scenario of `tutti explore` was the first to have."""

    def __init__(self, folder: Path, which: str, target: Target) -> None:
        every = read_store(folder).totals.failures.values()
        self._findings, self._target = [each for each in every if str(each.first_index) == which], target
        if not self._findings:
            known = ", ".join(dict.fromkeys(str(each.first_index) for each in every)) or "none"
            raise BadInput(f"only the first scenario of a finding keeps its path; in this run that is {known}")

    def replay(self, *, as_json: bool) -> NoReturn:
        moves: list[str] = []

        def tell(move: Move) -> None:
            moves.append(str(move))
            if not as_json:
                print(printable(f"  {len(moves):>4}. {move}"), flush=True)

        async def follow(browser: "Browser") -> list[bool]:
            from tutti.exploring.tab import Tab

            tab, came_back = Tab(browser, self._target), []
            for finding in self._findings:
                moves.clear()
                trouble = Trouble(finding.task, finding.got)
                came_back.append(await paths.follow(tab, finding.path or [], trouble, tell) is not None)
                if not as_json:
                    outcome = "came back" if came_back[-1] else "did not come back"
                    print(printable(f"{finding.task}: {finding.got}"), f"The finding {outcome}.", sep="\n")
            return came_back

        came_back, last = any(self._visit(follow)), self._findings[-1]
        if as_json:
            finding = last.model_dump(include={"property", "task", "message", "place"}) if came_back else None
            document = {
                "index": last.first_index,
                "verdict": "failed" if came_back else "passed",
                "came_back": came_back,
            }
            print(json.dumps(document | {"tasks": moves, "finding": finding}, indent=2, ensure_ascii=False))
        raise typer.Exit(Exit.FAILED if came_back else Exit.PASSED)

    def shrink(self, budget_s: float, *, as_json: bool, saving: bool) -> NoReturn:
        if saving:
            raise BadInput("--save keeps a case beside its model, and a web page has none")
        finding = self._findings[0]
        finding.flaky = None

        async def shorten(browser: "Browser") -> None:
            from tutti.exploring.expedition import shorten_path
            from tutti.exploring.tab import Tab

            await shorten_path(Tab(browser, self._target), finding, budget_s, lambda: None)

        self._visit(shorten)
        if finding.flaky and not finding.flaky.came_back:
            give_up(f"the finding did not come back in {finding.flaky.tries} tries")
        tasks = list(map(str, finding.path or ()))
        document = {"tasks": tasks, "events": len(tasks), "property": finding.property, "measured_window_ms": None}
        lines = [*wording.cause_lines(finding), "", *wording.path_lines(finding.path or [])]
        print(json.dumps(document, indent=2, ensure_ascii=False) if as_json else "\n".join(lines))
        raise typer.Exit(Exit.FAILED)

    def _visit(self, work: "Callable[[Browser], Awaitable[T]]") -> T:
        try:
            return _in_chromium(self._target, work)
        except NoVerdict as error:
            give_up(str(error))


def record_traces(target: Target, out: Path) -> None:
    async def record(browser: "Browser") -> int:
        from tutti.exploring.recording import RecordingTab

        await (tab := RecordingTab(browser, target, file)).start()
        say("Recording. Close the window, or press Ctrl-C, when you are done.")
        while browser.is_connected() and not tab.page.is_closed() and not interruption.requested:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return tab.steps

    if out.suffix == ".gz":
        raise BadInput("--out: steps are added as plain lines, so compress the file afterwards")
    try:
        with out.open("a", encoding="utf-8") as file, Interruption() as interruption:
            say(f"Steps added to {out}: {_in_chromium(target, record, headless=False):,}")
    except OSError as error:
        raise BadInput(f"cannot write {out}: {error.strerror}") from None
    except NoVerdict as error:
        give_up(str(error))


def serve_droidbot(host: str, port: int, weights: Path | None) -> None:
    from tutti.exploring.droidbot import Server

    try:
        server = Server(host, port, learned(read_weights(weights)))
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}") from None
    with server:
        say(f"Serving. Start DroidBot with -humanoid {host}:{server.socket.getsockname()[1]}")
        server.serve_forever()
