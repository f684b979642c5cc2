"""A page in Chromium: looks at it, acts on it, and notes what goes wrong in it."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from playwright.async_api import Browser, Dialog, Error, HttpCredentials, Page, Request, Response, ViewportSize
from pydantic import ValidationError

from tutti.dispatch.web_target import PASSWORD, USERNAME, Target, endpoint
from tutti.errors import NoVerdict
from tutti.exploring.chromium import first_line
from tutti.exploring.sightings import Offer, Sighting
from tutti_agents.explorer import (
    CRASH,
    SERVER_ERROR,
    UNCAUGHT_ERROR,
    Action,
    Kind,
    Move,
    Trouble,
    View,
    make_screen,
    text_for,
)

IN_PAGE = "window[Symbol.for('tutti')]"
SIZE = ViewportSize(width=1280, height=800)
PATIENCE_S = 30.0  # for a page to load, or to answer at all
_SETTLE_S = 2.0  # at most, for a page that keeps changing
_LOOKS = 100
_MOST_KEPT = 100
_WAYS = {Kind.SCROLL_UP: (0, -1), Kind.SCROLL_DOWN: (0, 1), Kind.SCROLL_LEFT: (-1, 0), Kind.SCROLL_RIGHT: (1, 0)}
_PICKED = ("date", "datetime-local", "time", "month", "week", "color", "range")  # inputs that are not typed into
_SERVER_GONE = ("ERR_CONNECTION_", "ERR_EMPTY_RESPONSE")
_NOTHING = make_screen(View((SIZE["width"], SIZE["height"]), ()), (), "", ["Crashed"], [])


class Tab:
    """Call `start` first. `screen` is what is there after each action."""

    page: Page

    def __init__(self, browser: Browser, target: Target, *, windowed: bool = False) -> None:
        self._browser = browser
        self._target = target
        self._windowed = windowed
        self._offers: dict[str, tuple[int, Offer]] = {}  # by action, with its node's number
        self._pending: set[Request] = set()
        self._popups: list[Page] = []
        self._has_crashed = False
        self.screen = _NOTHING
        self.troubles: list[Trouble] = []  # during the latest action
        self.refused_now: list[str] = []  # endpoints, likewise
        self.refused = Counter[str]()

    async def start(self) -> None:
        """As a visitor who has never been here. Raises NoVerdict."""
        target, self.troubles, self.refused_now, self._has_crashed = self._target, [], [], False
        try:
            await self.open_page()
            response = await self.page.goto(target.url, wait_until="domcontentloaded", timeout=PATIENCE_S * 1000)
        except Error as error:
            away = "".join(f"; it leads to {each}, so explore that" for each in self.refused_now[:1])
            raise NoVerdict(f"cannot open the page: {first_line(error).partition(' at ')[0]}{away}") from None
        if response is not None and 400 <= response.status < 500:
            raise NoVerdict(f"cannot open the page: the server answered {response.status} {response.status_text}")
        await self.attend(asyncio.sleep(0))

    async def open_page(self) -> None:
        for earlier in self._browser.contexts:
            await earlier.close()
        self._pending.clear()
        self._popups.clear()
        login = HttpCredentials(username=os.environ.get(USERNAME, ""), password=os.environ.get(PASSWORD, ""))
        login["origin"] = "{0.scheme}://{0.netloc}".format(urlsplit(self._target.url))
        context = await self._browser.new_context(
            viewport=None if self._windowed else SIZE,
            no_viewport=self._windowed,
            storage_state=self._target.storage,
            http_credentials=login if login["username"] else None,
            accept_downloads=False,
            reduced_motion="reduce",
        )
        await context.add_init_script(path=Path(__file__).with_name("page.js"))
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_failure)
        context.on("weberror", lambda event: self._on_error(event.error))
        self.page = page = await context.new_page()
        page.on("request", lambda request: self._pending.add(request))
        page.on("requestfinished", lambda request: self._pending.discard(request))
        page.on("crash", self._on_crash)
        page.on("popup", lambda popup: self._popups.append(popup))
        page.on("dialog", (lambda dialog: None) if self._windowed else _accept)

    def move_for(self, action: Action, random: Random) -> Move:
        if action.kind is not Kind.INPUT_TEXT:
            return Move(action)
        options = self._offers[action.key()][1].options
        return Move(action, random.choice(options) if options else text_for(action.fills, random))

    async def act(self, move: Move) -> None:
        """The screen must offer its action."""
        self.troubles, self.refused_now = [], []
        await (self.start() if move.action.kind is Kind.RESTART else self.attend(self._perform(move)))

    async def attend(self, deed: Awaitable[object]) -> None:
        """Do it, wait until the page is at rest, and look."""
        try:
            async with asyncio.timeout(PATIENCE_S):
                with suppress(Error):  # the element has gone, or the page has moved on
                    await deed
                if seen := await self._look_patiently():
                    self.screen = seen.screen()
                    keys = (action.key() for action in self.screen.actions)
                    self._offers = dict(zip(keys, enumerate(seen.actions), strict=False))
                    return
        except TimeoutError:
            self._note(CRASH, f"the page did not respond for {PATIENCE_S:g} s")
        if not self._browser.is_connected():
            raise NoVerdict("Chromium has ended")
        self.screen = _NOTHING

    async def picture(self) -> bytes | None:
        with suppress(Error):
            return await self.page.screenshot(type="jpeg", quality=60, timeout=5000, caret="initial")
        return None

    async def _perform(self, move: Move) -> None:
        page, action = self.page, move.action
        if action.kind is Kind.BACK:
            await page.go_back(wait_until="commit")
            return
        number, offer = self._offers[action.key()]
        if action.kind in _WAYS:
            await page.evaluate(f"(all) => {IN_PAGE}.scroll(...all)", [number, *_WAYS[action.kind]])
        elif offer.options is not None or action.fills.partition(" ")[0] in _PICKED:
            if node := (await page.evaluate_handle(f"(n) => {IN_PAGE}.node(n)", number)).as_element():
                await (
                    node.fill(move.text, force=True)
                    if offer.options is None
                    else node.select_option(label=move.text, force=True, timeout=1000)
                )
        else:
            clicks = 2 if action.kind is Kind.DOUBLE_TOUCH else 1
            await page.mouse.click(
                *offer.point, click_count=clicks, button="right" if action.kind is Kind.LONG_TOUCH else "left"
            )
            if action.kind is Kind.INPUT_TEXT:
                await page.keyboard.press("ControlOrMeta+a")
                await page.keyboard.type(move.text + "\n" * offer.enter)

    async def _look_patiently(self) -> Sighting | None:
        """None if the page has gone. One that answers, but cannot be read, is not to blame for that."""
        for _ in range(_LOOKS):
            if self._has_crashed or self.page.is_closed():
                return None
            try:
                return Sighting.model_validate(await self._look())
            except Error as error:  # usually in the middle of a navigation
                cause = first_line(error)
            except ValidationError:
                cause = "its scripts have changed the browser's own functions"
            await asyncio.sleep(0.05)
        raise NoVerdict(f"cannot read the page: {cause}")

    async def _look(self) -> object:
        page, until_s = self.page, time.monotonic() + _SETTLE_S
        while True:
            left_ms = 1000 * max(0.0, until_s - time.monotonic())
            seen = await page.evaluate(f"(ms) => {IN_PAGE}.settle(ms).then({IN_PAGE}.look)", left_ms)
            if self._popups:
                await self._follow(self._popups.pop())
            elif not self._target.holds(page.url):
                await page.go_back(wait_until="domcontentloaded")
                if not self._target.holds(page.url):
                    await page.goto(self._target.url, wait_until="domcontentloaded")
            elif not self._pending or not left_ms:
                self._pending.clear()  # what stays open is a stream
                return seen

    async def _follow(self, popup: Page) -> None:
        """There is only ever one tab."""
        url = popup.url
        await popup.close()
        if self._target.holds(url):
            await self.page.goto(url, wait_until="domcontentloaded")

    def _note(self, kind: str, message: str, detail: str = "") -> None:
        if len(self.troubles) < _MOST_KEPT:
            self.troubles.append(Trouble(kind, message[:500], detail[:300]))

    def _on_error(self, error: Error) -> None:
        frames = [line.strip() for line in (error.stack or "").splitlines() if line.lstrip().startswith("at ")]
        self._note(UNCAUGHT_ERROR, ": ".join(filter(None, [error.name, error.message])), "".join(frames[:1]))

    def _on_crash(self, page: Page) -> None:
        self._has_crashed = True
        self._note(CRASH, "the page's process crashed")

    def _on_response(self, response: Response) -> None:
        if response.status >= 500 and self._target.holds(response.url):
            self._note(SERVER_ERROR, f"{_named(response.request)} was answered with {response.status}")

    def _on_failure(self, request: Request) -> None:
        self._pending.discard(request)
        if (host := endpoint(request.url)) and host not in self._target.endpoints():
            self.refused_now = list(dict.fromkeys([*self.refused_now, host]))[:_MOST_KEPT]
            if host in self.refused or len(self.refused) < _MOST_KEPT:
                self.refused[host] += 1
        elif self._target.holds(request.url) and any(sign in (request.failure or "") for sign in _SERVER_GONE):
            self._note(SERVER_ERROR, f"{_named(request)} got no answer ({request.failure})")


def _named(request: Request) -> str:
    """Without its query, which may hold a secret."""
    return f"{request.method} {urlsplit(request.url).path}"


async def _accept(dialog: Dialog) -> None:
    with suppress(Error):
        await dialog.accept(text_for(dialog.message, Random(0)))
