"""A move as the single things that a mouse and a keyboard do."""

import re
from dataclasses import dataclass
from random import Random
from typing import Literal

from playwright.async_api import Page

from tutti.exploring.samples import payload_of
from tutti.exploring.sightings import Offer, Point
from tutti_agents.explorer import Kind, Move

IN_PAGE = "window[Symbol.for('tutti')]"
Verb = Literal[
    "click", "double_click", "right_click", "hover", "type", "press",
    "fill", "select", "upload", "drag", "scroll", "back"
]  # fmt: skip
_POINTING: dict[Kind, Verb] = {
    Kind.TOUCH: "click",
    Kind.DOUBLE_TOUCH: "double_click",
    Kind.LONG_TOUCH: "right_click",
    Kind.HOVER: "hover",
}
_WAYS = {Kind.SCROLL_UP: (0, -1), Kind.SCROLL_DOWN: (0, 1), Kind.SCROLL_LEFT: (-1, 0), Kind.SCROLL_RIGHT: (1, 0)}
_PICKED = ("date", "datetime-local", "time", "month", "week", "color", "range")  # inputs that are not typed into
_DRAG_STEPS = 5
_NUDGE_PX = 60


@dataclass(frozen=True, slots=True)
class Stroke:
    verb: Verb
    node: int | None = None  # its number in the page
    text: str = ""  # or a key, an option's label, or a sample file's name
    by: Point = (0, 0)  # pixels of a drag; for a scroll, 1 is 0.8 of what is in view
    off: Point = (0, 0)  # pixels from the middle of the node to where a drag begins


def way_for(offer: Offer, random: Random) -> str:
    """Of a drag: across a surface, onto what may take it, or a little way."""
    width, height = offer.box[2] - offer.box[0], offer.box[3] - offer.box[1]
    if offer.role == "surface":
        off = [round(size * random.uniform(-0.25, 0.05)) for size in (width, height)]
        by = [round(size * random.uniform(0.1, 0.25)) for size in (width, height)]
        return f"by {by[0]}, {by[1]} from {off[0]}, {off[1]}"
    x, y = random.choice(offer.onto or [(offer.point[0] + _NUDGE_PX, offer.point[1] + _NUDGE_PX)])
    return f"by {round(x - offer.point[0])}, {round(y - offer.point[1])}"


def strokes_of(move: Move, node: int, offer: Offer) -> list[Stroke]:
    action, kind = move.action, move.action.kind
    if kind in _POINTING:
        return [Stroke(_POINTING[kind], node)]
    if kind in _WAYS:
        return [Stroke("scroll", node, by=_WAYS[kind])]
    if kind is Kind.KEY:
        return [Stroke("press", text=action.label)]
    if kind is Kind.UPLOAD:
        return [Stroke("upload", node, move.text)]
    if kind is Kind.DRAG:
        across, down, x, y, *_ = *map(int, re.findall(r"-?\d+", move.text)), 0, 0
        return [Stroke("drag", node, by=(across, down), off=(x, y))]
    if offer.rules.options is not None or action.fills.partition(" ")[0] in _PICKED:
        return [Stroke("fill" if offer.rules.options is None else "select", node, move.text)]
    # A path of version 0.1 tells nothing of its fields, and pressed Enter in any that had no form.
    enter = offer.enter or (action.field is None and not offer.form and offer.role == "input")
    typing = [Stroke("click", node), Stroke("press", text="ControlOrMeta+a"), Stroke("type", text=move.text)]
    return typing + [Stroke("press", text="Enter")] * enter


async def perform(page: Page, stroke: Stroke, point: Point) -> None:
    """`point` is where the mouse reaches the node."""
    match stroke.verb:
        case "click" | "double_click":
            await page.mouse.click(*point, click_count=1 + (stroke.verb == "double_click"))
        case "right_click":
            await page.mouse.click(*point, button="right")
        case "hover":
            await page.mouse.move(*point, steps=2)
        case "drag":
            x, y = point[0] + stroke.off[0], point[1] + stroke.off[1]
            await page.mouse.move(x, y)
            await page.mouse.down()
            await page.mouse.move(x + stroke.by[0], y + stroke.by[1], steps=_DRAG_STEPS)
            await page.mouse.up()
        case "type":
            await page.keyboard.type(stroke.text)
        case "press":
            await page.keyboard.press(stroke.text)
        case "scroll":
            await page.evaluate(f"(all) => {IN_PAGE}.scroll(...all)", [stroke.node, *stroke.by])
        case "back":
            await page.go_back(wait_until="commit")
        case _:
            await _set_value(page, stroke)


async def _set_value(page: Page, stroke: Stroke) -> None:
    if (node := (await page.evaluate_handle(f"(n) => {IN_PAGE}.node(n)", stroke.node)).as_element()) is None:
        return
    if stroke.verb == "upload":
        await node.set_input_files(payload_of(stroke.text), timeout=1000)
    elif stroke.verb == "select":
        await node.select_option(label=stroke.text, force=True, timeout=1000)
    else:
        await node.fill(stroke.text, force=True, timeout=1000)
