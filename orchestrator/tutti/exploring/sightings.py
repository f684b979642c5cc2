"""What look.js says of a page. The page's own scripts can meddle with that, so it is checked."""

from pydantic import BaseModel, Field

from tutti_agents.explorer import BACK, Action, Box, Element, FieldState, Kind, Screen, View, make_screen

Point = tuple[float, float]


class Rules(BaseModel):
    """A field's attributes, as they are written."""

    pattern: str = ""
    min: str = ""
    max: str = ""
    step: str = ""
    minlength: str = ""
    maxlength: str = ""
    placeholder: str = ""
    accept: str = ""
    options: list[str] | None = None  # of a `select`


class Offer(BaseModel, allow_inf_nan=False):
    """An action, and how to take it."""

    kind: Kind
    place: str
    label: str
    box: Box
    inviting: bool = True
    fills: str = ""
    role: str = ""
    hints: str = ""
    link: str = ""
    handler: str = ""
    form: str = ""
    field: FieldState | None = None
    point: Point
    away: bool = False  # it has to be scrolled into view
    rules: Rules = Field(default_factory=Rules)
    enter: bool = False  # after the text
    onto: list[Point] = Field(default_factory=list)  # where it may be dropped

    def action(self) -> Action:
        traits = self.role, self.hints, self.link, self.handler, self.form, self.field
        return Action(self.kind, self.place, self.label, self.box, self.inviting, self.fills, 0, *traits)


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
        actions = [offer.action() for offer in self.actions]
        view = View(self.size, self.elements)
        return make_screen(view, actions + [BACK] * self.back, self.address, self.headings, self.texts)
