import asyncio
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.async_api import Error

from tests.rig import needs
from tutti.dispatch.web_target import web_target
from tutti.exploring import tab as tabs
from tutti.exploring.chromium import chromium
from tutti.exploring.recording import RecordingTab
from tutti.learning.traces import read_steps
from tutti_agents.explorer.atlas import Move

pytestmark = pytest.mark.slow


@pytest.fixture
def target(tmp_path):
    needs.program("chromium")
    page = '<input id="name"><button onclick="while (this.value);">Greet</button><p style="height: 200vh">Hello'
    (tmp_path / "page.html").write_text(page)
    return web_target(str(tmp_path / "page.html"), None, None, None)


async def test_a_person_is_recorded_without_their_text_in_the_format_that_training_reads(target, tmp_path):
    async with chromium(target) as browser:
        await (tab := RecordingTab(browser, target, file := io.StringIO(), windowed=False)).start()
        await tab.page.click("input")
        await tab.page.keyboard.type("hunter2")
        await tab.page.click("button")
        await tab.page.mouse.wheel(0, 200)
        await asyncio.to_thread(needs.eventually, lambda: tab.steps == 3)
    assert "hunter2" not in file.getvalue()
    assert [json.loads(line)["step"] for line in file.getvalue().splitlines()] == [0, 1, 2]
    await asyncio.to_thread(Path.write_text, tmp_path / "traces.jsonl", file.getvalue())
    deeds = [(step.deed.kind, step.deed.target) for step in read_steps([tmp_path / "traces.jsonl"])]
    assert deeds == [("input_text", 0), ("touch", 1), ("scroll_down", -1)]


async def test_a_page_that_hangs_or_dies_is_a_crash_and_can_be_started_again(target, monkeypatch):
    async def kill():
        with suppress(Error):
            await tab.page.goto("chrome://crash")
        await asyncio.to_thread(needs.eventually, lambda: tab.troubles)

    async with chromium(target) as browser:
        await (tab := tabs.Tab(browser, target)).start()
        await tab.page.evaluate("document.querySelector('button').value = 'for ever'")
        with monkeypatch.context() as patch:
            patch.setattr(tabs, "PATIENCE_S", 1)
            await tab.act(Move(next(action for action in tab.screen.actions if action.label == "Greet")))
        assert [(each.kind, each.message) for each in tab.troubles] == [("crash", "the page did not respond for 1 s")]
        await tab.start()
        assert (tab.troubles, len(tab.screen.view.elements)) == ([], 3)
        await tab.attend(kill())
        assert [each.message for each in tab.troubles] == ["the page's process crashed"]
