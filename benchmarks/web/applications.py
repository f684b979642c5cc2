"""What the benchmark must know of an application."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from playwright.async_api import Page

Step = Callable[[Page], Awaitable[object]]


@dataclass(frozen=True)
class Patch:
    """The served copy of a script throws, a moment later, when it passes the end of `after`."""

    file: str  # its path on the server
    after: str  # occurs once in the file
    glue: str = "{};"  # fits an expression into that place


@dataclass(frozen=True)
class Defect:
    marker: str
    where: str
    # For a server, a pattern for the line `METHOD path?query status location`. The next page has the status 500.
    cause: Patch | str
    path: tuple[Step, ...]  # an action each; the defect shows at the last, and no sooner
    refused: tuple[Step, ...] = ()  # for a form, a way to send it that must not validate


@dataclass(frozen=True)
class Application:
    name: str
    start: str  # a path on its server
    site: str = ""  # a module of `peers`; without one, files are served
    login: tuple[Step, ...] = ()
    defects: tuple[Defect, ...] = ()


def click(selector: str) -> Step:
    return lambda page: page.locator(selector).locator("visible=true").first.click()


def fill(selector: str, text: str) -> Step:
    return lambda page: page.locator(selector).locator("visible=true").first.fill(text)


def choose(selector: str, label: str) -> Step:
    return lambda page: page.locator(selector).locator("visible=true").first.select_option(label=label)
