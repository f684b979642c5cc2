"""What an action set off that the screen does not show: the functions that ran, and the requests that were made."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page, Request

from tutti.dispatch.web_target import Target

_COUNTING = re.compile(r"[^/]*\d[^/]*")
_MOST_REQUESTS = 100


class Effects:
    _profiler: CDPSession

    def __init__(self, target: Target) -> None:
        self._target = target
        self._requests: set[str] = set()

    async def watch(self, page: Page) -> None:
        page.on("request", self._on_request)
        self._profiler = await page.context.new_cdp_session(page)
        await self._profiler.send("Profiler.enable")
        await self._profiler.send("Profiler.startPreciseCoverage", {"callCount": False, "detailed": False})

    async def take(self) -> tuple[frozenset[str], frozenset[str]]:
        """Since the last call. Chromium tells of each function once for each time that it is loaded."""
        requests, self._requests = frozenset(self._requests), set()
        # A function is not named by its address, which differs from page to page for one that is written inline.
        functions = frozenset(
            f"{function['functionName']} {span['startOffset']} {span['endOffset']}"
            for script in await self.scripts()
            if script["url"]  # those that are put into the page have none
            for function in script["functions"]
            if (span := function["ranges"][0])["count"]
        )
        return functions, requests

    async def scripts(self) -> list[dict[str, Any]]:
        with suppress(Error):  # the page has gone
            return list((await self._profiler.send("Profiler.takePreciseCoverage"))["result"])
        return []

    def _on_request(self, request: Request) -> None:
        is_asked = request.resource_type in ("document", "xhr", "fetch")
        if is_asked and self._target.holds(request.url) and len(self._requests) < _MOST_REQUESTS:
            self._requests.add(f"{request.method} {_COUNTING.sub('0', urlsplit(request.url).path)}")
