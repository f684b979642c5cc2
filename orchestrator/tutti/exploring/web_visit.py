"""Opens an explored page again, to replay, shorten or save the path to a finding."""

import json
from pathlib import Path

from playwright.async_api import Browser

from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, Exit, NoVerdict
from tutti.exploring import paths
from tutti.exploring.chromium import in_chromium
from tutti.exploring.discretion import DiscreetTab
from tutti.exploring.exporting.saving import save_tests
from tutti.language.source import json_for_terminal, printable
from tutti.results import wording
from tutti.results.showing import say
from tutti.results.store import read_store
from tutti_agents.explorer import Move, Trouble


class WebVisit:
    """The findings that one scenario of `tutti explore` was the first to have."""

    def __init__(self, folder: Path, which: str, target: Target) -> None:
        every = read_store(folder).totals.failures.values()
        self._folder, self._every = folder, every
        self._findings, self._target = [each for each in every if str(each.first_index) == which], target
        if not self._findings:
            known = ", ".join(dict.fromkeys(str(each.first_index) for each in every)) or "none"
            raise BadInput(f"only the first scenario of a finding keeps its path; in this run that is {known}")

    def replay(self, *, as_json: bool) -> Exit:
        moves: list[str] = []

        async def follow(browser: Browser) -> list[bool]:
            async def make(move: Move) -> None:
                moves.append(str(move))
                if not as_json:
                    print(printable(f"  {len(moves):>4}. {move}"), flush=True)
                await tab.act(move)

            tab, came_back = self._tab_in(browser), []
            for finding in self._findings:
                moves.clear()
                trouble = Trouble(finding.task, finding.got)
                came_back.append(await paths.follow(tab, finding.path or [], trouble, make) is not None)
                if not as_json:
                    outcome = "came back" if came_back[-1] else "did not come back"
                    print(printable(f"{finding.task}: {finding.got}"), f"The finding {outcome}.", sep="\n")
            return came_back

        came_back, last = any(in_chromium(self._target, follow)), self._findings[-1]
        if as_json:
            finding = last.model_dump(include={"property", "task", "message", "place"}) if came_back else None
            document = {
                "index": last.first_index,
                "verdict": "failed" if came_back else "passed",
                "came_back": came_back,
            }
            print(
                json_for_terminal(
                    json.dumps(document | {"tasks": moves, "finding": finding}, indent=2, ensure_ascii=False)
                )
            )
        return Exit.FAILED if came_back else Exit.PASSED

    def shrink(self, budget_s: float, *, as_json: bool, saving: bool) -> Exit:
        finding = self._findings[0]
        findings, saved, missed = self._findings if saving else [finding], list[str](), list[NoVerdict]()

        async def shorten(browser: Browser) -> None:
            tab = self._tab_in(browser)
            for each in findings:
                each.flaky = None
                await paths.shorten_path(tab, each, budget_s / len(findings), lambda: None)
                try:
                    if each.flaky and not each.flaky.came_back:
                        raise NoVerdict(f"the finding did not come back in {each.flaky.tries} tries")
                    if saving:
                        saved.append(await save_tests(browser, self._target, each, self._every, self._folder))
                except NoVerdict as error:
                    missed.append(error)

        in_chromium(self._target, shorten)
        if missed and not saved:
            raise missed[0]
        tasks = list(map(str, finding.path or ()))
        document = {"tasks": tasks, "events": len(tasks), "property": finding.property, "measured_window_ms": None}
        lines = [*wording.cause_lines(finding), "", *wording.path_lines(finding.path or [])]
        print(json_for_terminal(json.dumps(document, indent=2, ensure_ascii=False)) if as_json else "\n".join(lines))
        for line in (*saved, *(f"warning: {error}" for error in missed)):
            say(line)
        return Exit.FAILED

    def _tab_in(self, browser: Browser) -> DiscreetTab:
        tab = DiscreetTab(browser, self._target)
        for finding in self._findings:
            finding.path = tab.masked(finding.path or [])
        return tab
