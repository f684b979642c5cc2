"""Starts a Chromium that can reach only its target."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from playwright.async_api import Browser, Error, async_playwright

from tutti.dispatch.web_target import Target
from tutti.errors import BadInput

T = TypeVar("T")
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def _fence(target: Target) -> list[str]:
    """All else goes to a proxy whose name is never found. Unlike Playwright's routes, this holds for redirects too."""
    hosts = (each.rpartition(":")[0].strip("[]") for each in target.endpoints())
    return [
        "--proxy-server=refused.invalid:1",
        f"--proxy-bypass-list={';'.join(['<-loopback>', *target.endpoints()])}",
        f"--host-resolver-rules={', '.join(['MAP * ~NOTFOUND', *(f'EXCLUDE {host}' for host in hosts)])}",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-quic",
    ]


def first_line(error: Error) -> str:
    return error.message.partition("\n")[0].split(": ", 1)[-1]


@asynccontextmanager
async def chromium(target: Target, *, headless: bool = True) -> AsyncIterator[Browser]:
    program = target.browser or next(filter(None, map(shutil.which, _NAMES)), None)
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program, headless=headless, args=_fence(target), handle_sigint=False
            )
        except Error as error:
            fix = "install it, run `playwright install chromium`, or name it with --browser"
            raise BadInput(f"cannot start Chromium ({first_line(error)}); {fix}") from None
        try:
            yield browser
        finally:
            with suppress(Error):
                await browser.close()


def in_chromium(target: Target, work: Callable[[Browser], Awaitable[T]], *, headless: bool = True) -> T:
    async def start() -> T:
        async with chromium(target, headless=headless) as browser:
            return await work(browser)

    return asyncio.run(start())
