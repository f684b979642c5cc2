"""A tab that writes down where its person acts, in the format of the traces."""

import secrets
from pathlib import Path
from typing import Any, TextIO

import orjson
from playwright.async_api import Browser

from tutti.exploring.tab import Tab
from tutti.exploring.target import Target, endpoint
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
