"""Resuming, and several browsers at once, on a site that needs no browser."""

import asyncio
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.rig import needs
from tests.rig.command import rows
from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, Exit, Interrupted, NoVerdict
from tutti.exploring import expedition, run
from tutti.exploring.bookmark import Wishes
from tutti.results.showing import Showing
from tutti.results.store import read_store
from tutti.runs.resume import resume_run
from tutti_agents.explorer import CRASH, RESTART, UNCAUGHT_ERROR, Action, Kind, Move, Trouble, View, make_screen

BUTTONS = [f"Button {one}{other}" for one in "ABCDE" for other in "abcdefgh"]
SCREEN = make_screen(View((800, 600), ()), [Action(Kind.TOUCH, each, each) for each in BUTTONS], "/", ["Home"], [])


class Site:
    """One screen of buttons. `mishap` is awaited with the browser at each press."""

    def __init__(self, folder):
        self.out, self.pressed, self.browsers, self.broken = folder / "out", [], [], set()

    async def mishap(self, browser):
        pass

    def explore(self, steps, browsers=1, out=None):
        wishes = Wishes(steps=steps, browsers=browsers, shrink=False)
        return run.explore_page(Target(url="http://127.0.0.1:1"), wishes, 1, "random", out or self.out, Showing())

    def resume(self, steps=None, browsers=None):
        return resume_run(self.out, {}, Showing(), steps, browsers)

    def summary(self):
        return read_store(self.out).summary

    def scenarios(self):
        """Each is there once, and the totals agree."""
        found, counts = rows(self.out, "SELECT scenario, verdict FROM scenarios ORDER BY 1"), self.summary().scenarios
        assert [index for index, _ in found] == list(range(counts.passed + counts.failed))
        assert sum(verdict == "failed" for _, verdict in found) == counts.failed
        return [verdict for _, verdict in found]


class Browser:
    """A seat, and its tab."""

    def __init__(self, site):
        self.site, self.tab, self.screen, self.is_alive, self.presses = site, self, SCREEN, False, 0
        self.troubles, self.refused_now, self.has_found = [], [], False
        site.browsers.append(self)

    async def open(self):
        self.is_alive = True

    async def answers(self):
        return self.is_alive

    async def close(self):
        self.kill()

    def kill(self):
        self.is_alive = False

    def refused(self):
        return Counter({"elsewhere:80": self.presses})

    def move_for(self, action, random):
        return Move(action)

    async def act(self, move):
        self.troubles = []
        await asyncio.sleep(0)
        if move.action != RESTART:
            await self.site.mishap(self)
            self.site.pressed.append(label := move.action.label)
            self.presses += 1
            self.troubles += [Trouble(UNCAUGHT_ERROR, label)] * (label in self.site.broken)
            self.has_found |= label in self.site.broken


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path)
    monkeypatch.setattr(run, "Seat", lambda target: Browser(site))
    return site


def test_browsers_share_the_steps_and_the_findings_and_each_takes_other_actions(site):
    site.broken = set(BUTTONS[::10])
    assert site.explore(44, browsers=4) == Exit.FAILED
    summary = site.summary()
    assert (summary.exploration.actions, summary.peak_concurrency) == (44, 4)
    assert len(set(site.pressed[:36])) == 36
    assert all(each.presses > 5 for each in site.browsers)
    assert {each.got for each in summary.findings} == site.broken & set(site.pressed)
    assert len(site.scenarios()) >= 4


def test_one_browser_and_a_seed_give_the_same_path_again(site, tmp_path):
    site.explore(20)
    site.explore(20, out=tmp_path / "again")
    assert site.pressed[:20] == site.pressed[20:]


def test_an_interrupted_run_goes_on_with_what_it_had_not_tried(site):
    async def interrupt(browser):
        if len(site.pressed) == 15 and len(site.browsers) == 1:
            raise Interrupted

    site.mishap = interrupt
    assert site.explore(38) == Exit.INTERRUPTED
    assert site.resume(browsers=2) == Exit.PASSED
    explored = site.summary().exploration
    assert (explored.actions, len(set(site.pressed)), explored.refused) == (38, 38, {"elsewhere:80": 38})
    assert site.scenarios() == ["passed"] * 3


@pytest.mark.parametrize("browsers", [1, 3])
def test_a_run_that_is_killed_just_after_a_finding_keeps_it_and_leaves_nothing_untried(site, tmp_path, browsers):
    async def keep_what_a_kill_would_leave(browser):
        if browser.has_found and not killed.exists():
            killed.mkdir()
            with closing(sqlite3.connect(site.out / "run.sqlite")) as database:
                database.execute("VACUUM INTO ?", [str(killed / "run.sqlite")])

    killed, site.broken, site.mishap = tmp_path / "killed", set(BUTTONS[::10]), keep_what_a_kill_would_leave
    site.explore(48, browsers)
    site.out = killed
    before, site.pressed = read_store(killed), []
    assert (before.summary.verdict, len(before.summary.findings) > 0) == ("running", True)
    assert site.resume() == Exit.FAILED
    after, done = site.summary(), [each.move.action.label for each in before.totals.sums.atlas.roads.values()]
    assert ({each.got for each in after.findings}, after.exploration.actions) == (site.broken, 48)
    assert {*done, *site.pressed} == set(BUTTONS)
    assert not set(done) & set(site.pressed[: len(BUTTONS) - len(done) - browsers])
    assert "failed" in site.scenarios()[: before.totals.position.next]


def test_a_search_that_a_release_stored_goes_on_with_what_it_had_not_tried(site):
    """It was of this site, and was interrupted after 15 actions."""
    shutil.copytree(needs.ROOT / "tests/data/released/0.2.0/explored", site.out)
    site.broken = set(BUTTONS[::10])
    done = {each.move.action.label for each in read_store(site.out).totals.sums.atlas.roads.values()}
    assert site.resume() == Exit.FAILED
    assert (len(done), site.summary().exploration.actions, {*done, *site.pressed}) == (15, 48, set(BUTTONS))
    assert not done & set(site.pressed[:20])


def test_a_finished_run_is_shown_again_unless_it_is_given_more_steps(site, capsys):
    site.explore(10)
    assert (site.resume(), len(site.pressed), "Nothing is left" in capsys.readouterr().err) == (Exit.PASSED, 10, True)
    assert site.resume(steps=25) == Exit.PASSED
    assert (len(set(site.pressed)), site.summary().exploration.actions, site.summary().setup.max_steps) == (25, 25, 25)
    with pytest.raises(BadInput, match="has taken 25 actions; --steps 30 takes 5 more"):
        site.resume(steps=5)


@pytest.mark.parametrize("how", ["ends", "hangs", "takes its page along"])
def test_a_browser_that_fails_is_replaced_and_the_page_is_not_blamed(site, monkeypatch, how):
    async def fail_once(browser):
        if browser is site.browsers[1] and browser.presses == 2:
            browser.presses, browser.is_alive = 3, False
            if how == "ends":
                raise NoVerdict("Chromium has ended")
            await asyncio.sleep(3600 * (how == "hangs"))
            browser.troubles = [Trouble(CRASH, "the page did not respond for 30 s")]

    monkeypatch.setattr(expedition, "_STEP_S", 2)
    site.mishap = fail_once
    assert site.explore(30, browsers=2) == Exit.PASSED
    assert "browser 2 ended or stopped answering, and was replaced" in [it.message for it in site.summary().incidents]
    assert site.summary().exploration.actions == 30


@pytest.mark.parametrize(("browsers", "status", "actions"), [(2, Exit.PASSED, 30), (1, Exit.NO_VERDICT, 0)])
def test_a_browser_that_keeps_failing_leaves_its_steps_to_the_others(site, browsers, status, actions):
    async def fail(browser):
        if browser is site.browsers[0]:
            browser.kill()
            raise NoVerdict("Chromium has ended")

    site.mishap = fail
    assert (site.explore(30, browsers), site.summary().exploration.actions) == (status, actions)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("DROP TABLE bookmark", "as in Tutti 0.1.0, its search was not kept"),
        (f"UPDATE bookmark SET state = '{json.dumps({'format': 2})}'", "has format 2, which needs a newer Tutti"),
        ("UPDATE bookmark SET state = substr(state, 1, 99)", "cannot be read"),
    ],
)
def test_a_search_that_cannot_be_read_is_named_and_the_run_still_reports(site, tutti, change, cause):
    site.explore(3)
    with closing(sqlite3.connect(site.out / "run.sqlite")) as database, database:
        database.execute(change)
    refused = tutti("resume", "out", "--steps", 9)
    assert (refused.status, cause in refused.stderr, tutti("report", "out").status) == (2, True, 0)


def test_an_option_of_the_other_kind_of_run_is_refused(site, tutti):
    site.explore(3)
    refused = tutti("resume", "out", "--workers", 2)
    assert (refused.status, "only its --steps and --browsers" in refused.stderr) == (2, True)
    with pytest.raises(BadInput, match="are for a run of `tutti explore`"):
        resume_run(shutil.copytree(needs.ROOT / "tests/data/released/0.1.0/run", site.out / "suite"), {}, Showing(), 9)
