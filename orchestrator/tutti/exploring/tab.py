"""A page in Chromium: looks at it, acts on it, and notes what goes wrong in it."""

import asyncio
import json
import os
import time
from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, cast
from urllib.parse import urlsplit

from playwright.async_api import (
    Browser,
    Cookie,
    Dialog,
    Error,
    FileChooser,
    HttpCredentials,
    Page,
    Request,
    Response,
    ViewportSize,
)

from tutti.dispatch.web_target import PASSWORD, USERNAME, Target, endpoint
from tutti.errors import NoVerdict
from tutti.exploring.chromium import first_line
from tutti.exploring.effects import Effects
from tutti.exploring.samples import payload_of, sample_for
from tutti.exploring.sightings import Offer, Sighting
from tutti.exploring.strokes import IN_PAGE, Stroke, perform, strokes_of, way_for
from tutti.exploring.typist import Typist
from tutti_agents.explorer import (
    CRASH,
    SERVER_ERROR,
    UNCAUGHT_ERROR,
    Action,
    Kind,
    Meaning,
    Move,
    Trouble,
    View,
    make_screen,
    text_for,
)

_SCRIPT = "".join(
    Path(__file__).with_name(each).read_text("utf-8") for each in ("page.js", "traits.js", "gestures.js", "look.js")
)
SIZE = ViewportSize(width=1280, height=800)
PATIENCE_S = 30.0  # for a page to load, or to answer at all
_SETTLE_S = 2.0  # at most, for a page that keeps changing
_LOOKS = 100
_MOST_KEPT = 100
_SERVER_GONE = ("ERR_CONNECTION_", "ERR_EMPTY_RESPONSE")
_NOTHING = make_screen(View((SIZE["width"], SIZE["height"]), ()), (), "", ["Crashed"], [])


class Tab:
    """Call `start` first. `screen` is what is there after each action.

    All that comes from the page passes through `look` or `note`, and every move through `perform`.
    """

    page: Page

    def __init__(self, browser: Browser, target: Target, *, windowed: bool = False) -> None:
        self._browser = browser
        self._target = target
        self._windowed = windowed
        self.offers: dict[str, tuple[int, Offer]] = {}  # by action, with its node's number
        self._pending: set[Request] = set()
        self._popups: list[Page] = []
        self._has_crashed = False
        self._has_left = False  # whether it may have logged out
        self._typist = Typist()
        self._doing = ""  # the words of the latest control
        self.effects = Effects(target)
        self.chosen_file = ""  # for a dialog that the latest action opened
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
        latest = {}  # a server may give a visitor a new cookie at any time, and refuse the old one from then on
        for earlier in self._browser.contexts:
            if self._target.storage and not self._has_left:
                latest = {_name_of(each): each for each in await earlier.cookies()}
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
        if latest:
            renewed = [latest[name] for each in await context.cookies() if (name := _name_of(each)) in latest]
            await context.add_cookies(cast(Any, renewed))
        self._has_left = False
        await context.add_init_script(_SCRIPT)
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_failure)
        context.on("weberror", lambda event: self._on_error(event.error))
        self.page = page = await context.new_page()
        page.on("request", lambda request: self._pending.add(request))
        page.on("requestfinished", lambda request: self._pending.discard(request))
        page.on("crash", self._on_crash)
        page.on("popup", lambda popup: self._popups.append(popup))
        page.on("dialog", (lambda dialog: None) if self._windowed else _accept)
        if not self._windowed:
            page.on("filechooser", self._on_chooser)
        await self.effects.watch(page)

    def move_for(self, action: Action, random: Random) -> Move:
        if action.kind not in (Kind.INPUT_TEXT, Kind.UPLOAD, Kind.DRAG):
            return Move(action)
        offer = self.offers[action.key()][1]
        if action.kind is Kind.UPLOAD:
            return Move(action, sample_for(offer.rules.accept, f"{action.label} {action.hints}"))
        return Move(action, way_for(offer, random) if action.kind is Kind.DRAG else self._typist.text(offer, random))

    def strokes(self, move: Move) -> list[Stroke]:
        """The screen must offer its action."""
        if move.action.kind is Kind.BACK:
            return [Stroke("back")]
        return strokes_of(move, *self.offers[move.action.key()])

    async def act(self, move: Move) -> None:
        """The screen must offer its action."""
        self.troubles, self.refused_now, self.chosen_file = [], [], ""
        self._has_left |= move.action.meaning() is Meaning.LEAVE
        self._doing = f"{move.action.label} {move.action.hints}"
        await (self.start() if move.action.kind is Kind.RESTART else self.attend(self.perform(move)))

    async def attend(self, deed: Awaitable[object]) -> None:
        """Do it, wait until the page is at rest, and look."""
        try:
            async with asyncio.timeout(PATIENCE_S):
                with suppress(Error):  # the element has gone, or the page has moved on
                    await deed
                if seen := await self._look_patiently():
                    functions, requests = await self.effects.take()
                    self.screen = replace(seen.screen(), functions=functions, requests=requests)
                    keys = (action.key() for action in self.screen.actions)
                    self.offers = dict(zip(keys, enumerate(seen.actions), strict=False))
                    return
        except TimeoutError:
            self.note(CRASH, f"the page did not respond for {PATIENCE_S:g} s")
        if not self._browser.is_connected():
            raise NoVerdict("Chromium has ended")
        self.screen = _NOTHING

    async def picture(self) -> bytes | None:
        with suppress(Error):
            return await self.page.screenshot(type="jpeg", quality=60, timeout=5000, caret="initial")
        return None

    async def perform(self, move: Move) -> None:
        point = (0.0, 0.0)
        if move.action.kind is not Kind.BACK:
            number, offer = self.offers[move.action.key()]
            point = await self.page.evaluate(f"(n) => {IN_PAGE}.reach(n)", number) if offer.away else offer.point
        for stroke in self.strokes(move):
            await perform(self.page, stroke, point)

    async def _look_patiently(self) -> Sighting | None:
        """None if the page has gone. One that answers, but cannot be read, is not to blame for that."""
        for _ in range(_LOOKS):
            if self._has_crashed or self.page.is_closed():
                return None
            try:
                return Sighting.model_validate(await self.look())
            except Error as error:  # usually in the middle of a navigation
                cause = first_line(error)
            except (ValueError, TypeError):
                cause = "its scripts have changed the browser's own functions"
            await asyncio.sleep(0.05)
        raise NoVerdict(f"cannot read the page: {cause}")

    async def look(self) -> object:
        page, until_s = self.page, time.monotonic() + _SETTLE_S
        while True:
            left_ms = 1000 * max(0.0, until_s - time.monotonic())
            seen = await page.evaluate(f"(ms) => {IN_PAGE}.settle(ms).then({IN_PAGE}.tell)", left_ms)
            if self._popups:
                await self._follow(self._popups.pop())
            elif not self._target.holds(page.url):
                await page.go_back(wait_until="domcontentloaded")
                if not self._target.holds(page.url):
                    await page.goto(self._target.url, wait_until="domcontentloaded")
            elif not self._pending or not left_ms:
                self._pending.clear()  # what stays open is a stream
                return json.loads(seen)

    async def _follow(self, popup: Page) -> None:
        """There is only ever one tab."""
        url = popup.url
        await popup.close()
        if self._target.holds(url):
            await self.page.goto(url, wait_until="domcontentloaded")

    def note(self, kind: str, message: str, detail: str = "") -> None:
        if len(self.troubles) < _MOST_KEPT:
            self.troubles.append(Trouble(kind, message[:500], detail[:300]))

    def _on_error(self, error: Error) -> None:
        frames = [line.strip() for line in (error.stack or "").splitlines() if line.lstrip().startswith("at ")]
        self.note(UNCAUGHT_ERROR, ": ".join(filter(None, [error.name, error.message])), "".join(frames[:1]))

    async def _on_chooser(self, chooser: FileChooser) -> None:
        with suppress(Error):
            self.chosen_file = sample_for(await chooser.element.get_attribute("accept") or "", self._doing)
            await chooser.set_files(payload_of(self.chosen_file))

    def _on_crash(self, page: Page) -> None:
        self._has_crashed = True
        self.note(CRASH, "the page's process crashed")

    def _on_response(self, response: Response) -> None:
        if response.status >= 500 and self._target.holds(response.url):
            self.note(SERVER_ERROR, f"{_named(response.request)} was answered with {response.status}")

    def _on_failure(self, request: Request) -> None:
        self._pending.discard(request)
        if (host := endpoint(request.url)) and host not in self._target.endpoints():
            self.refused_now = list(dict.fromkeys([*self.refused_now, host]))[:_MOST_KEPT]
            if host in self.refused or len(self.refused) < _MOST_KEPT:
                self.refused[host] += 1
        elif self._target.holds(request.url) and any(sign in (request.failure or "") for sign in _SERVER_GONE):
            self.note(SERVER_ERROR, f"{_named(request)} got no answer ({request.failure})")


def _name_of(cookie: Cookie) -> tuple[str, str, str]:
    return cookie["name"], cookie["domain"], cookie["path"]


def _named(request: Request) -> str:
    """Without its query, which may hold a secret."""
    return f"{request.method} {urlsplit(request.url).path}"


async def _accept(dialog: Dialog) -> None:
    with suppress(Error):
        await dialog.accept(text_for(dialog.message, Random(0)))
