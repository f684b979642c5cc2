"""JavaScript functions that four ways of exploring reach in three applications, and the time of a prediction."""

import asyncio
import subprocess
import tempfile
import threading
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from statistics import median

from playwright.async_api import CDPSession, Error

from benchmarks.measuring import heading, row
from tutti.dispatch.web_target import Target
from tutti.exploring.chromium import chromium
from tutti.exploring.tab import Tab
from tutti_agents.explorer.guesses import Ranking
from tutti_agents.explorer.network import learned
from tutti_agents.explorer.rankings import at_random
from tutti_agents.explorer.screens import RESTART
from tutti_agents.explorer.search import Search
from tutti_agents.explorer.views import HISTORY, Deed, Element, Kind, View

MODULES = Path(__file__).with_name("peers") / "node_modules"
ACTIONS, SEEDS = 300, range(1, 6)
ARMS = ("gremlins.js", "A monkey, through our driver", "Our search, random ranking", "Our search, learned ranking")
PAGES = {"TodoMVC": "backbone/", "JSONEditor": "editor.html", "TiddlyWiki": "wiki/index.html"}
EDITOR = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="jsoneditor/dist/jsoneditor.css">
<script src="jsoneditor/dist/jsoneditor.js"></script><div id="editor" style="height: 760px"></div><script>
new JSONEditor(editor, {mode: "tree", modes: ["tree", "code", "form", "text", "view", "preview"]},
  {list: [3, 1, 2], ready: true, colour: "#3366cc", nothing: null, count: 7, box: {a: "b"}, title: "Hello"})</script>"""
# Every species, as by default. A horde ends with its page, so it takes a few actions at a time, and says how many.
HORDE = """async ([seed, nb]) => {
    let acted = 0;
    await gremlins.createHorde({
        randomizer: new gremlins.Chance(seed), mogwais: [gremlins.mogwais.alert()],
        species: gremlins.allSpecies.map((make) => (tools) => { const act = make(tools); return () => act(acted++); }),
        strategies: [gremlins.strategies.distribution({nb, delay: 40})],
        logger: {log() {}, info() {}, warn() {}, error() {}},
    }).unleash();
    return acted;
}"""
FEW = 10  # actions between two counts


class CountingTab(Tab):
    """Notes each function of the application that has run, over all fresh starts."""

    reached: set[tuple[str, int, int]]
    _profiler: CDPSession

    async def open_page(self) -> None:
        await super().open_page()
        self._profiler = await self.page.context.new_cdp_session(self.page)
        await self._profiler.send("Profiler.enable")
        await self._profiler.send("Profiler.startPreciseCoverage", {"callCount": False, "detailed": False})

    async def count(self) -> None:
        with suppress(Error):  # the page has crashed
            for script in (await self._profiler.send("Profiler.takePreciseCoverage"))["result"]:
                if script["url"].startswith(("http:", "$:/")):  # what the arms inject has no address
                    spans = (function["ranges"][0] for function in script["functions"])
                    url = script["url"].partition("#")[0]
                    self.reached |= {(url, each["startOffset"], each["endOffset"]) for each in spans if each["count"]}


async def gremlins(tab: CountingTab, seed: int) -> None:
    source, acted = (MODULES / "gremlins.js/dist/gremlins.min.js").read_text(encoding="utf-8"), 0
    for number in range(ACTIONS):
        try:
            if not await tab.page.evaluate("'gremlins' in window"):
                await tab.attend(asyncio.sleep(0))  # brings it back if it has left, as for the other arms
                await tab.page.evaluate(f"() => {{ {source}\n}}")
            acted += await tab.page.evaluate(HORDE, [seed * 1000 + number, min(FEW, ACTIONS - acted)])
        except Error:  # it has left the page, and these actions are given again
            await asyncio.sleep(0.1)
        await tab.count()
        if acted >= ACTIONS:
            return
    raise SystemExit(f"gremlins.js took only {acted} actions")


async def drive(tab: CountingTab, ranking: Ranking | None, random: Random) -> None:
    """With no ranking, as a monkey."""
    search = Search(tab.screen, ranking, random, can_restart=True) if ranking else None
    for number in range(ACTIONS):
        action = (search.choose() if search else random.choice(tab.screen.actions or (RESTART,))) or RESTART
        if action is RESTART or number % FEW == 0:
            await tab.count()
        await tab.act(tab.move_for(action, random))
        if search:
            search.observe(action, tab.screen)


def reach(url: str, arm: str | None, seed: int) -> int:
    async def visit() -> int:
        async with chromium(target) as browser:
            tab, random = CountingTab(browser, target), Random(seed)
            tab.reached = set()
            await tab.start()
            await tab.count()
            if arm == ARMS[0]:
                await gremlins(tab, seed)
            elif arm:
                rankings: dict[str, Ranking] = {ARMS[2]: at_random(random), ARMS[3]: learned()}
                await drive(tab, rankings.get(arm), random)
            await tab.count()
            return len(tab.reached)

    target = Target(url=url)
    return asyncio.run(visit())


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None: ...


@contextmanager
def served() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, wiki = Path(name), MODULES / "tiddlywiki"
        for application in (MODULES / "todomvc/examples/backbone", MODULES / "jsoneditor"):
            (folder / application.name).symlink_to(application)
        (folder / "editor.html").write_text(EDITOR, encoding="utf-8")
        building = [wiki / "tiddlywiki.js", wiki / "editions/empty", "--output", folder / "wiki", "--build", "index"]
        subprocess.run(["node", *map(str, building)], check=True)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=name)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/"
            server.shutdown()


def prediction_ms(count: int) -> float:
    elements = tuple(Element(n % 40, n, n % 40 + 90, n + 20, True, "a", n % 2 == 0, False) for n in range(count))
    view = View((1280, 800), elements)
    history = [Deed(view, Kind.TOUCH, (5, 5), 0)] * HISTORY
    return 1000 * median(timeit.repeat(lambda: learned()(view, history), number=1, repeat=101))


def main() -> None:
    heading("Elements", "A prediction")
    for count in (20, 200, 2000):
        row(f"{count:,}", f"{prediction_ms(count):.1f} ms")
    heading("Application", "On loading", *ARMS)
    with served() as root, ProcessPoolExecutor(4) as pool:  # nothing from here on is timed
        for name in PAGES:
            loading = pool.submit(reach, root + PAGES[name], None, 0)
            arms = [pool.map(partial(reach, root + PAGES[name], arm), SEEDS) for arm in ARMS]
            cells = (f"{median(counts):,g} ({min(counts):,} to {max(counts):,})" for counts in map(list, arms))
            row(name, f"{loading.result():,}", *cells)


if __name__ == "__main__":
    main()
