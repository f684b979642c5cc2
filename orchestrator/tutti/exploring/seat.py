"""A Chromium with its one tab. One that has died or hangs is replaced."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, suppress

import psutil

from tutti.dispatch.web_target import Target
from tutti.exploring.chromium import chromium
from tutti.exploring.discretion import DiscreetTab

_ANSWER_S = 20.0


class Seat:
    """Call `open` first."""

    tab: DiscreetTab

    def __init__(self, target: Target) -> None:
        self._target = target
        self._stack = AsyncExitStack()
        self._process: psutil.Process | None = None
        self._refusals: list[Counter[str]] = []  # of each tab that it has had

    async def open(self) -> None:
        await self.close()
        self.browser = browser = await self._stack.enter_async_context(chromium(self._target))
        self.tab = DiscreetTab(browser, self._target)
        self._refusals.append(self.tab.refused)
        self._session = await browser.new_browser_cdp_session()
        processes = (await self._session.send("SystemInfo.getProcessInfo"))["processInfo"]
        with suppress(psutil.Error):
            process = psutil.Process(next(each["id"] for each in processes if each["type"] == "browser"))
            # In a sandbox of its own, it has another number than here.
            self._process = process if psutil.Process() in process.parents() else None

    def refused(self) -> Counter[str]:
        return sum(self._refusals, Counter())

    async def answers(self) -> bool:
        """Whether Chromium itself does, whatever has become of its page."""
        with suppress(Exception):  # which is all that Playwright raises once its own process has gone
            await asyncio.wait_for(self._session.send("Browser.getVersion"), _ANSWER_S)
            return True
        return False

    def kill(self) -> None:
        if self._process:
            with suppress(psutil.Error):
                self._process.kill()

    async def close(self) -> None:
        deadline = asyncio.get_running_loop().call_later(_ANSWER_S, self.kill)
        with suppress(Exception):
            await self._stack.aclose()
        deadline.cancel()
