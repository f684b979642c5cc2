"""A tab that writes down where its person acts, in the format of the traces."""

import asyncio
import secrets
from pathlib import Path
from typing import Any, TextIO

import orjson
from playwright.async_api import Browser

from tutti.dispatch.web_target import Target, endpoint
from tutti.errors import BadInput
from tutti.exploring.chromium import in_chromium
from tutti.exploring.tab import Tab
from tutti.interruption import Interruption
from tutti.results.showing import say
from tutti_agents.explorer import area


class RecordingTab(Tab):
    def __init__(self, browser: Browser, target: Target, file: TextIO, *, windowed: bool = True) -> None:
        super().__init__(browser, target, windowed=windowed)
        family = endpoint(target.url) or Path(target.url).stem
        self._episode = {"source": "recorded", "task": family, "family": family, "episode": secrets.token_hex(6)}
        self._file = file
        self.steps = 0

    async def open_page(self) -> None:
        await super().open_page()
        await self.page.context.expose_function("tuttiRecord", self._write)
        await self.page.context.add_init_script(path=Path(__file__).with_name("record.js"))

    def _write(self, step: dict[str, Any]) -> None:
        elements, x, y = step["elements"], step["x"], step["y"]
        under = [n for n, e in enumerate(elements) if e[0] <= x <= e[2] and e[1] <= y <= e[3]]
        target = -1 if "scroll" in step["action"] else min(under, key=lambda n: area(elements[n][:4]), default=-1)
        aim = {"target": target, "target_box": elements[target][:4] if target >= 0 else None}
        print(orjson.dumps(self._episode | {"step": self.steps} | step | aim).decode(), file=self._file, flush=True)
        self.steps += 1


def record_traces(target: Target, out: Path) -> None:
    async def record(browser: Browser) -> int:

        await (tab := RecordingTab(browser, target, file)).start()
        say("Recording. Close the window, or press Ctrl-C, when you are done.")
        while browser.is_connected() and not tab.page.is_closed() and not interruption.requested:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return tab.steps

    if out.suffix == ".gz":
        raise BadInput("--out: steps are added as plain lines, so compress the file afterwards")
    try:
        with out.open("a", encoding="utf-8") as file, Interruption() as interruption:
            say(f"Steps added to {out}: {in_chromium(target, record, headless=False):,}")
    except OSError as error:
        raise BadInput(f"cannot write {out}: {error.strerror}") from None
