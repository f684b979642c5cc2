"""A screen as the search knows it: what can be done there, and what makes it the same screen again."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b

from tutti_agents.explorer.meanings import Meaning, meaning_of
from tutti_agents.explorer.texts import TYPED
from tutti_agents.explorer.views import SCROLLS, Box, Kind, View

LONGEST_LABEL = 60
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class FieldState:
    is_empty: bool = True
    is_required: bool = False
    complaint: str = ""  # of the browser or the page, about what it holds


@dataclass(frozen=True, slots=True)
class Action:
    kind: Kind
    place: str = ""  # in the screen's structure; the items of a list share one
    label: str = ""  # what a person would call it
    box: Box = (0, 0, 0, 0)
    inviting: bool = True  # whether it shows that it can be used. Plain text may react too, but seldom does
    fills: str = ""  # of an input, what it asks for
    nth: int = 0  # among those on its screen that are otherwise the same
    # What only a web page tells.
    role: str = ""  # its own, and then any of: submit, surface, opens, chosen
    hints: str = ""  # names that it has in the code
    link: str = ""  # where it leads, without numbers or values
    handler: str = ""  # equal for controls whose listeners have the same source
    form: str = ""
    field: FieldState | None = None

    def meaning(self) -> Meaning | None:
        return None if self.kind in (Kind.KEY, *SCROLLS) else meaning_of(self.label, self.hints)

    def is_exit(self) -> bool:
        """Whether it should lead back to where one came from."""
        if self.kind is Kind.KEY:
            return self.label == "Escape"
        return self.kind is Kind.BACK or (self.kind is Kind.TOUCH and self.meaning() is Meaning.DISMISS)

    def is_surface(self) -> bool:
        """As a canvas, on which a drag does what the tool in hand does."""
        return self.kind is Kind.DRAG and "surface" in self.role

    def key(self) -> str:
        """Equal for the same control on any screen."""
        return f"{self.kind} {self.place} {self.label} {self.nth}"


BACK, RESTART = Action(Kind.BACK, inviting=False), Action(Kind.RESTART)


@dataclass(frozen=True, slots=True)
class Screen:
    key: str
    title: str
    view: View
    actions: tuple[Action, ...]
    marks: frozenset[str]  # its address, headings and controls, without what merely counts or was typed
    content: str  # differs whenever any text does
    address: str = ""
    functions: frozenset[str] = frozenset()  # of the page's scripts, which have run since the screen before
    requests: frozenset[str] = frozenset()  # likewise, without numbers or values

    def find(self, key: str) -> Action | None:
        return next((action for action in self.actions if action.key() == key), None)


def fingerprint(parts: Iterable[str]) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def gist(text: str) -> str:
    return _NUMBER.sub("0", TYPED.sub("", text))


def make_screen(view: View, actions: Iterable[Action], address: str, headings: list[str], texts: list[str]) -> Screen:
    seen, numbered = Counter[str](), []
    for action in actions:
        numbered.append(replace(action, nth=seen[action.key()]))
        seen[action.key()] += 1
    controls = [each for each in numbered if each.inviting and each.kind not in (*SCROLLS, Kind.KEY, Kind.HOVER)]
    marks = frozenset([gist(address), *headings, *(f"{each.place} {gist(each.label)}" for each in controls)])
    title = next(filter(None, [*reversed(headings), address, *texts]), "Blank")
    content = fingerprint([*texts, *(str(each[:4]) for each in view.elements)])
    return Screen(fingerprint(sorted(marks)), title[:LONGEST_LABEL], view, tuple(numbered), marks, content, address)
