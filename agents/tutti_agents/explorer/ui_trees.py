"""Reads a tree of views, with the keys of Android's UI Automator and DroidBot, into a screen."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from tutti_agents.explorer.screens import LONGEST_LABEL, Action, Screen, make_screen
from tutti_agents.explorer.views import MOST_ELEMENTS, SCROLLS, Box, Element, Kind, View, area

_MOST_VIEWS = 20_000
_PLACE_DEPTH = 3


def _corners(bounds: Any) -> Any:
    nested = isinstance(bounds, list) and all(isinstance(corner, list) for corner in bounds)
    return [number for corner in bounds for number in corner] if nested else bounds


_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else str(value)[:1000])]
_Flag = Annotated[bool, BeforeValidator(lambda value: False if value is None else value)]


class Node(BaseModel, allow_inf_nan=False):
    bounds: Annotated[Box, BeforeValidator(_corners)] = (0, 0, 0, 0)
    kind: _Text = Field(default="", validation_alias=AliasChoices("class", "role"))
    name: _Text = Field(default="", validation_alias=AliasChoices("resource_id", "id"))
    text: _Text = ""
    hint: _Text = Field(default="", validation_alias=AliasChoices("content_description", "hint"))
    visible: _Flag = True
    enabled: _Flag = True
    clickable: _Flag = False
    long_clickable: _Flag = False
    checkable: _Flag = False
    editable: _Flag = False
    scrollable: _Flag = False
    is_password: _Flag = False
    children: list[Any] = []  # views; or numbers, in a view that stands alone

    def tag(self) -> str:
        return self.kind.rpartition(".")[2]

    def asks_for(self) -> str:
        return " ".join(["password" * self.is_password, self.name.rpartition("/")[2], self.hint, self.text])


def read_node(fields: object) -> Node:
    try:
        return Node.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"in a view, `{(first['loc'] or ['the view'])[0]}`: {first['msg'].lower()}") from None


def walk(tree: object) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """Each visible view, with its nearest ancestors and before them the one that would take its touch, if any."""
    pending: list[tuple[object, tuple[Node, ...]]] = [(tree, ())]
    for _ in range(_MOST_VIEWS):
        fields, above = pending.pop()
        if (node := read_node(fields)).visible:
            yield node, above
            chain = (*above, node)
            kept = (*[each for each in chain[:-_PLACE_DEPTH] if each.clickable][-1:], *chain[-_PLACE_DEPTH:])
            pending += [(child, kept) for child in reversed(node.children) if not isinstance(child, int)]
        if not pending:
            return
    raise ValueError(f"the tree has more than the limit of {_MOST_VIEWS:,} views")


def _label(node: Node) -> str:
    """That of a field is not its text, which typing changes."""
    texts = [node.hint] if node.editable else (each.text or each.hint for each, _ in walk(node))
    return " ".join(next(filter(None, texts), node.name.rpartition("/")[2]).split())[:LONGEST_LABEL]


def _actions(node: Node, above: tuple[Node, ...], box: Box) -> Iterator[Action]:
    place = ">".join(f"{each.tag()}#{each.name}".rstrip("#") for each in (*above, node)[-_PLACE_DEPTH:])
    if node.editable:
        yield Action(Kind.INPUT_TEXT, place, _label(node), box, fills=node.asks_for())
    elif node.clickable or node.checkable:
        yield Action(Kind.TOUCH, place, _label(node), box, fills="checkbox" * node.checkable)
    if node.long_clickable:
        yield Action(Kind.LONG_TOUCH, place, _label(node), box)
    yield from (Action(kind, place, "", box) for kind in SCROLLS if node.scrollable)


def read_screen(tree: object, size: tuple[float, float] | None = None, title: str = "") -> Screen:
    """Raises ValueError. By default the screen ends where the root does."""
    width, height = (max(1, each) for each in size or read_node(tree).bounds[2:])
    elements: list[Element] = []
    actions: list[Action] = []
    texts, headings = [], [title] * bool(title)
    for node, above in walk(tree):
        x0, y0, x1, y1 = node.bounds
        box = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
        if box[2] <= box[0] or area(box) <= 0:
            continue
        if node.enabled and len(actions) < MOST_ELEMENTS:
            actions += _actions(node, above, box)
        if not node.children and len(elements) < MOST_ELEMENTS:
            usable = node.editable or node.checkable or any(each.clickable for each in (*above, node))
            elements.append(Element(*box, bool(node.text), node.tag(), usable and node.enabled, node.editable))
            texts.append(node.text)
            headings += [node.text[:LONGEST_LABEL]] * (node.tag() == "heading")
    return make_screen(View((width, height), tuple(elements)), actions, "", headings, texts)
