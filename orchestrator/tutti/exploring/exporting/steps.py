"""Turns the strokes of a move into the calls of a test."""

from pathlib import Path

from playwright.async_api import ElementHandle, Page, TimeoutError as TooLate

from tutti.errors import NoVerdict
from tutti.exploring.exporting.calls import Call, Chain, Function, call, made
from tutti.exploring.exporting.locators import locator_of
from tutti.exploring.samples import payload_of
from tutti.exploring.sightings import Point
from tutti.exploring.strokes import IN_PAGE, Stroke
from tutti_agents.runtime import Mask

_AIM = Path(__file__).with_name("aim.js").read_text(encoding="utf-8")
_IN_VIEW = "(el) => [Math.min(el.clientWidth, innerWidth), Math.min(el.clientHeight, innerHeight)]"
_OTHER_AT = """(el, [x, y]) => {
    const r = el.getBoundingClientRect(), hit = el.getRootNode().elementFromPoint(r.left + x, r.top + y);
    return hit && !hit.contains(el) && !el.contains(hit) ? hit : el;
}"""
_SCROLLED = 0.8  # of what is in view
_DRAG_STEPS = 5
_TRIAL_MS = 5000
_POINTING = {
    "click": call("click"),
    "double_click": call("dblclick"),
    "right_click": call("click", button="right"),
    "hover": call("hover"),
}


async def call_for(stroke: Stroke, point: Point | None, page: Page, mask: Mask) -> Chain:
    """`point` is where the tab would reach its node, if that is in view. Raises NoVerdict."""
    if stroke.verb == "back":
        return (call("go_back", wait_until="commit"),)
    if stroke.verb in ("type", "press"):
        return Call("keyboard"), call(stroke.verb, stroke.text)
    if not (element := (await page.evaluate_handle(f"(n) => {IN_PAGE}.node(n)", stroke.node)).as_element()):
        raise NoVerdict("its element has gone")
    locator = await locator_of(page, element, mask)
    match stroke.verb:
        case "fill":
            return *locator, call("fill", stroke.text)
        case "select":
            return *locator, call("select_option", label=stroke.text)
        case "upload":
            return *locator, call("set_input_files", payload_of(stroke.text))
        case "scroll":
            return *locator, await _scroll(element, stroke)
        case "drag":
            return *locator, await _drag(page, element, stroke, point, mask)
    return *locator, await _aimed(page, element, locator, _POINTING[stroke.verb])


async def _scroll(element: ElementHandle, stroke: Stroke) -> Call:
    sizes = await element.evaluate(_IN_VIEW)
    left, top = (round(_SCROLLED * way * size) for way, size in zip(stroke.by, sizes, strict=True))
    return call("evaluate", Function(f"(el) => el.scrollBy({{ left: {left}, top: {top}, behavior: 'instant' }})"))


async def _drag(page: Page, element: ElementHandle, stroke: Stroke, point: Point | None, mask: Mask) -> Call:
    """Onto the element that lies where it ends, or else by so much."""
    if point is None:
        await element.scroll_into_view_if_needed()
    left, top, width, height = await _box(element)
    x, y = point or (left + width / 2, top + height / 2)
    x, y = x + stroke.off[0], y + stroke.off[1]
    end_x, end_y = x + stroke.by[0], y + stroke.by[1]
    onto = (await element.evaluate_handle(_OTHER_AT, [end_x - left, end_y - top])).as_element() or element
    onto_left, onto_top, *_ = await _box(onto)
    places = {"source_position": _at(x - left, y - top), "target_position": _at(end_x - onto_left, end_y - onto_top)}
    return call("drag_to", await locator_of(page, onto, mask), **places, steps=_DRAG_STEPS, force=True)


async def _aimed(page: Page, element: ElementHandle, locator: Chain, pointing: Call) -> Call:
    options = dict(pointing.options)
    match await element.evaluate(_AIM):
        case [int() | float() as x, int() | float() as y]:
            options["position"] = _at(x, y)
    try:
        await made(page, (*locator, call(pointing.name, **options, trial=True, timeout=_TRIAL_MS)))
    except TooLate:  # it never stops moving, or lies under its label
        options["force"] = True
    return call(pointing.name, **options)


async def _box(element: ElementHandle) -> tuple[float, float, float, float]:
    if not (box := await element.bounding_box()):
        raise NoVerdict("its element is hidden")
    return box["x"], box["y"], box["width"], box["height"]


def _at(x: float, y: float) -> dict[str, int]:
    return {"x": round(x), "y": round(y)}
