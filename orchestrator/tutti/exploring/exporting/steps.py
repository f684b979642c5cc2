"""Turns what a tab would do into the calls of a test."""

from pathlib import Path

from playwright.async_api import ElementHandle, Page, TimeoutError as TooLate

from tutti.errors import NoVerdict
from tutti.exploring.exporting.calls import Call, Chain, call, made
from tutti.exploring.exporting.locators import locator_of
from tutti.exploring.strokes import Stroke
from tutti.exploring.tab import IN_PAGE
from tutti_agents.runtime import Mask

_AIM = Path(__file__).with_name("aim.js").read_text(encoding="utf-8")
_TRIAL_MS = 5000
_POINTING = {
    "click": call("click"),
    "double_click": call("dblclick"),
    "right_click": call("click", button="right"),
    "hover": call("hover"),
}


async def calls_for(stroke: Stroke, page: Page, mask: Mask) -> list[Chain]:
    """On the present screen. Raises NoVerdict."""
    if stroke.verb == "back":
        return [(call("go_back", wait_until="commit"),)]
    if stroke.verb in ("type", "press"):
        return [(Call("keyboard"), call(stroke.verb, stroke.text))]
    element = await _element(page, stroke.node)
    locator = await locator_of(page, element, mask)
    match stroke.verb:
        case "fill":
            last = call("fill", stroke.text)
        case "select":
            last = call("select_option", label=stroke.text)
        case "scroll":
            last = call(
                "evaluate", "(el, [left, top]) => el.scrollBy({ left, top, behavior: 'instant' })", list(stroke.by)
            )
        case _:
            last = await _aimed(page, element, locator, _POINTING[stroke.verb])
    return [(*locator, last)]


async def _element(page: Page, node: int | None) -> ElementHandle:
    if element := (await page.evaluate_handle(f"(n) => {IN_PAGE}.node(n)", node)).as_element():
        return element
    raise NoVerdict("its element has gone")


async def _aimed(page: Page, element: ElementHandle, locator: Chain, pointing: Call) -> Call:
    options = dict(pointing.options)
    match await element.evaluate(_AIM):
        case [int() | float() as x, int() | float() as y]:
            options["position"] = {"x": round(x), "y": round(y)}
    try:
        await made(page, (*locator, call(pointing.name, **options, trial=True, timeout=_TRIAL_MS)))
    except TooLate:  # it never stops moving, or lies under its label
        options["force"] = True
    return call(pointing.name, **options)
