"""Follows a finding's path with the very calls that its test will make, and saves those if they bring it on."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from random import Random

from playwright.async_api import Dialog, Error

from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, NoVerdict
from tutti.exploring import paths
from tutti.exploring.chromium import first_line
from tutti.exploring.discretion import DiscreetTab
from tutti.exploring.exporting.calls import made
from tutti.exploring.exporting.script import Script
from tutti.exploring.exporting.steps import calls_for
from tutti.exploring.tab import PATIENCE_S
from tutti.files import write_whole
from tutti.language.source import printable
from tutti.results.summary import Finding
from tutti_agents.explorer import CRASH, Move, Trouble, text_for

TESTS_FOLDER = "tests"
_TRIES = 3


async def save_tests(tab: DiscreetTab, target: Target, finding: Finding, every: Iterable[Finding], folder: Path) -> str:
    """Says where they are. `every` has all of the run's findings."""
    trouble = Trouble(finding.task, finding.got)
    try:
        script = await take_down(tab, target, finding.path or [], trouble)
    except NoVerdict as error:
        raise NoVerdict(printable(f"no test was saved of `{finding.got}`: {error}")) from None
    script.others += [Trouble(each.task, each.got) for each in every]
    files = {folder / TESTS_FOLDER / name: text for name, text in script.files().items()}
    try:
        (folder / TESTS_FOLDER).mkdir(exist_ok=True)
        for path, text in files.items():
            write_whole(path, text)
    except OSError as error:
        raise BadInput(f"cannot write to {folder / TESTS_FOLDER}: {error.strerror}") from None
    return f"Saved as {' and '.join(map(str, files))}"


async def take_down(tab: DiscreetTab, target: Target, path: list[Move], trouble: Trouble) -> Script:
    within_s = (len(path) + 3) * PATIENCE_S
    for _ in range(_TRIES):
        scribe = _Scribe(tab, Script(target, trouble, PATIENCE_S))
        try:
            came_back = await asyncio.wait_for(paths.follow(tab, path, trouble, scribe.make), within_s) is not None
        except TimeoutError:
            raise NoVerdict("Chromium does not answer") from None
        is_cut_short = trouble.kind == CRASH and scribe.steps_done == len(scribe.script.steps) - 1
        if came_back and (is_cut_short or not scribe.problem):
            scribe.script.others += tab.troubles
            return scribe.script
    raise NoVerdict(scribe.problem or f"it did not come back in {_TRIES} tries")


class _Scribe:
    def __init__(self, tab: DiscreetTab, script: Script) -> None:
        self.script = script
        self.problem = ""  # with the first step that could not be done
        self.steps_done = 0
        self._tab = tab

    async def make(self, move: Move) -> None:
        tab = self._tab
        if not self.script.steps:
            tab.page.on("dialog", self._note_answer)
        self.script.others += tab.troubles
        self.script.steps.append([])
        tab.troubles = []
        await tab.attend(self._perform(move))

    async def _perform(self, move: Move) -> None:
        tab = self._tab
        try:
            for stroke in tab.strokes(move):
                for chain in await calls_for(stroke, tab.page, tab.mask):
                    self.script.steps[-1].append(chain)
                    await made(tab.page, chain)
            self.steps_done += not self.problem
        except (Error, NoVerdict) as error:
            cause = first_line(error) if isinstance(error, Error) else error
            self.problem = self.problem or f"Playwright cannot {move} ({tab.mask.text(str(cause))})"

    def _note_answer(self, dialog: Dialog) -> None:
        if dialog.type == "prompt":
            self.script.answers[self._tab.mask.text(dialog.message)] = text_for(dialog.message, Random(0))
