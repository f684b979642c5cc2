"""Follows a finding's path with the very calls that its test will make, to see that they bring it on."""

import asyncio
from random import Random

from playwright.async_api import Browser, Dialog, Error

from tutti.dispatch.web_target import Target
from tutti.errors import NoVerdict
from tutti.exploring import paths
from tutti.exploring.chromium import first_line
from tutti.exploring.discretion import DiscreetTab
from tutti.exploring.exporting.calls import made
from tutti.exploring.exporting.script import Script, Step
from tutti.exploring.exporting.steps import call_for
from tutti.exploring.samples import payload_of
from tutti.exploring.tab import PATIENCE_S
from tutti_agents.explorer import CRASH, Move, Trouble, text_for

_TRIES = 3


async def take_down(browser: Browser, target: Target, path: list[Move], trouble: Trouble) -> Script:
    """Raises NoVerdict."""
    for _ in range(_TRIES):
        scribe = _Scribe(browser, script := Script(target, trouble, PATIENCE_S))
        try:
            async with asyncio.timeout((len(path) + 3) * PATIENCE_S):
                came_back = await paths.follow(scribe, path, trouble) is not None
        except TimeoutError:
            raise NoVerdict("Chromium does not answer") from None
        is_cut_short = trouble.kind == CRASH and scribe.steps_done == len(script.steps) - 1
        if came_back and (is_cut_short or not scribe.problem):
            script.others += scribe.troubles
            return script
    raise NoVerdict(scribe.problem or f"it did not come back in {_TRIES} tries")


class _Scribe(DiscreetTab):
    def __init__(self, browser: Browser, script: Script) -> None:
        super().__init__(browser, script.target)
        self.problem = ""  # with the first step that could not be done
        self.steps_done = 0  # before that
        self._script = script

    async def open_page(self) -> None:
        await super().open_page()
        self.page.on("dialog", self._note_answer)

    async def act(self, move: Move) -> None:
        self._script.others += self.troubles
        self._script.steps.append(step := Step())
        await super().act(move)
        step.chosen = payload_of(self.chosen_file) if self.chosen_file else None

    async def perform(self, move: Move) -> None:
        _, offer = self.offers.get(move.action.key(), (0, None))
        point = offer.point if offer and not offer.away else None
        try:
            for stroke in self.strokes(move):
                self._script.steps[-1].calls.append(chain := await call_for(stroke, point, self.page, self.mask))
                await made(self.page, chain)
            self.steps_done += not self.problem
        except (Error, NoVerdict) as error:
            cause = self.mask.text(first_line(error) if isinstance(error, Error) else str(error))
            self.problem = self.problem or f"Playwright cannot {move} ({cause})"

    def _note_answer(self, dialog: Dialog) -> None:
        if dialog.type == "prompt":
            self._script.answers[self.mask.text(dialog.message)] = text_for(dialog.message, Random(0))
