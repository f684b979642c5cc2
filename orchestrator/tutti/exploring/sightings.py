"""What page.js says of a page. The page's own scripts can meddle with that, so it is checked."""

from pydantic import BaseModel

from tutti_agents.explorer import BACK, Action, Box, Element, Kind, Screen, View, make_screen


class Offer(BaseModel, allow_inf_nan=False):
    """An action, and how to take it."""

    kind: Kind
    place: str
    label: str
    box: Box
    inviting: bool = True
    fills: str = ""
    point: tuple[float, float]
    options: list[str] | None = None  # of a `select`
    enter: bool = False  # after the text


class Sighting(BaseModel, allow_inf_nan=False):
    size: tuple[float, float]
    elements: tuple[Element, ...]
    texts: list[str]
    headings: list[str]
    actions: list[Offer]
    address: str
    back: bool

    def screen(self) -> Screen:
        """Its actions are in the order of the offers."""
        actions = [Action(a.kind, a.place, a.label, a.box, a.inviting, a.fills) for a in self.actions]
        view = View(self.size, self.elements)
        return make_screen(view, actions + [BACK] * self.back, self.address, self.headings, self.texts)
