"""Puts a finding's tests into its run's folder."""

from collections.abc import Iterable
from pathlib import Path

from playwright.async_api import Browser

from tutti.dispatch.web_target import Target
from tutti.errors import BadInput, NoVerdict
from tutti.exploring.exporting.scribe import take_down
from tutti.files import write_whole
from tutti.language.source import printable
from tutti.results.summary import Finding
from tutti_agents.explorer import Trouble

TESTS_FOLDER = "tests"


async def save_tests(browser: Browser, target: Target, finding: Finding, every: Iterable[Finding], folder: Path) -> str:
    """Says where they are. `every` has all of the run's findings."""
    try:
        script = await take_down(browser, target, finding.path or [], Trouble(finding.task, finding.got))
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
