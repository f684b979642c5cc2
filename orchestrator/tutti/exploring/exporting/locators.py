"""Finds the most readable locator that Playwright takes to mean one element, and no other."""

import secrets
from pathlib import Path
from typing import Literal

from playwright.async_api import ElementHandle, Page
from pydantic import TypeAdapter, ValidationError

from tutti.errors import NoVerdict
from tutti.exploring.exporting.calls import Call, Chain, call, made
from tutti_agents.runtime import Mask

_GUESS = Path(__file__).with_name("locators.js").read_text(encoding="utf-8")
_WHICH = "(all, mark) => [all.findIndex((each) => each[Symbol.for('tutti.located')] === mark), all.length]"
# The page's scripts can meddle with the guesses. These names become code, and all else becomes text.
_Method = Literal[
    "get_by_role",
    "get_by_label",
    "get_by_test_id",
    "get_by_placeholder",
    "get_by_alt_text",
    "get_by_title",
    "get_by_text",
    "filter",
    "locator",
]
_Options = dict[Literal["name", "exact", "has_text"], str | bool]
_GUESSES = TypeAdapter(list[list[tuple[_Method, tuple[str, ...], _Options]]])


async def locator_of(page: Page, element: ElementHandle, mask: Mask) -> Chain:
    """Raises NoVerdict."""
    frame, within = await element.owner_frame(), Chain()
    if frame and frame.parent_frame:
        within = (*await locator_of(page, await frame.frame_element(), mask), Call("content_frame"))
    mark, among_others = secrets.token_hex(8), list[Chain]()
    try:
        guesses = _GUESSES.validate_python(await element.evaluate(_GUESS, mark))
    except ValidationError:
        guesses = []
    for guess in guesses:
        texts = [each for _, given, options in guess for each in (*given, *options.values()) if isinstance(each, str)]
        if any(mask.text(each) != each for each in texts):
            continue
        chain = (*within, *(call(name, *arguments, **options) for name, arguments, options in guess))
        number, count = await made(page, chain).evaluate_all(_WHICH, mark)
        if (number, count) == (0, 1) and not (among_others and guess is guesses[-1]):
            return chain
        if number >= 0:
            among_others.append((*chain, call("nth", int(number))))
    if not among_others:
        raise NoVerdict("no locator finds one of its elements")
    return among_others[0]
