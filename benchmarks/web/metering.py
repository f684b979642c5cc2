"""A tab that notes which of the application's functions have run, and which defects have shown."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, Error

from benchmarks.peers.counted_server import DEFECT_HEADER
from benchmarks.web.applications import Application
from benchmarks.web.serving import Served, served
from tutti.dispatch.web_target import Target
from tutti.exploring.chromium import chromium
from tutti.exploring.effects import Effects
from tutti.exploring.tab import Tab

_MARKER = re.compile(r"seeded-[\w-]+")
_LIGHTER = "chromium-headless-shell"  # the same engine with no window of its own, if it is installed
_PATIENCE_S = 10
_LATE_S = 0.5  # for what an application loads after its page
# The profiler forgets a page when it is left, so the page is held for a last count.
_HOLD = "addEventListener('beforeunload', () => { debugger; })"


class _SharedEffects(Effects):
    """The profiler tells of a function once, to whoever asks first."""

    def __init__(self, target: Target, count: Callable[[list[dict[str, Any]]], None]) -> None:
        super().__init__(target)
        self._count = count

    async def scripts(self) -> list[dict[str, Any]]:
        self._count(scripts := await super().scripts())
        return scripts


class MeteredTab(Tab):
    """Both are kept over all fresh starts."""

    def __init__(self, browser: Browser, target: Target, server: Served) -> None:
        super().__init__(browser, target)
        self.markers: set[str] = set()
        self.effects = _SharedEffects(target, self._count)
        self._server = server
        self._functions: set[tuple[str, int, int]] = set()
        self._profiler: CDPSession | None = None

    async def open_page(self) -> None:
        await self._collect()
        await super().open_page()
        context = self.page.context
        context.on("weberror", lambda event: self._notice(event.error.message))
        context.on("response", lambda response: self._notice(response.headers.get(DEFECT_HEADER, "")))
        self._profiler = profiler = await context.new_cdp_session(self.page)
        profiler.on("Debugger.paused", lambda _: self._release(profiler))
        for domain in ("Page", "Debugger", "Profiler"):
            await profiler.send(f"{domain}.enable")
        await profiler.send("Page.addScriptToEvaluateOnNewDocument", {"source": _HOLD})
        await profiler.send("Profiler.startPreciseCoverage", {"callCount": False, "detailed": False})

    async def reach(self) -> int:
        await self._collect()
        return len(self._functions) + self._server.functions_run()

    def _notice(self, text: str) -> None:
        self.markers.update(_MARKER.findall(text))

    async def _release(self, profiler: CDPSession) -> None:
        await self._collect()
        with suppress(Error):
            await profiler.send("Debugger.resume")

    async def _collect(self) -> None:
        if self._profiler is None:
            return
        with suppress(Error, TimeoutError):  # the page has crashed, or hangs
            taken = await asyncio.wait_for(self._profiler.send("Profiler.takePreciseCoverage"), _PATIENCE_S)
            self._count(taken["result"])

    def _count(self, scripts: list[dict[str, Any]]) -> None:
        for script in scripts:
            if not script["url"].startswith(("http:", "$:/")):  # what the arms inject has no address
                continue
            path = urlsplit(script["url"]).path
            is_inline = not path.endswith(".js")
            for function in script["functions"]:
                name, span = function["functionName"], function["ranges"][0]
                # An inline function is the same on every page. The top level of a script or of an attribute
                # holds that page's data, and is left out.
                is_top = span["startOffset"] == 0 and (not name or name.startswith("on"))
                if span["count"] and not (is_inline and is_top):
                    self._functions.add((name if is_inline else path, span["startOffset"], span["endOffset"]))


async def _log_in(browser: Browser, application: Application, url: str, storage: Path) -> None:
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.goto(url)
        for step in application.login:
            await step(page)
        await page.get_by_text(re.compile("log ?out", re.IGNORECASE)).wait_for()
        await context.storage_state(path=storage)


@asynccontextmanager
async def opened(application: Application) -> AsyncIterator[MeteredTab]:
    """On a server and in a browser of its own, and logged in."""
    with tempfile.TemporaryDirectory() as folder, served(application, Path(folder)) as server:
        storage, shell = Path(folder) / "storage.json", shutil.which(_LIGHTER)
        program = Path(shell) if shell else None
        target = Target(url=server.url, storage=storage if application.login else None, browser=program)
        async with chromium(target) as browser:
            if target.storage:
                await _log_in(browser, application, server.url, target.storage)
            tab = MeteredTab(browser, target, server)
            await tab.start()
            loaded = tab.screen.functions
            await tab.attend(asyncio.sleep(_LATE_S))
            tab.screen = replace(tab.screen, functions=tab.screen.functions | loaded)
            yield tab
