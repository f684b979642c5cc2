"""A screen as the search knows it: what can be done there, and what makes it the same screen again."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b

from tutti_agents.explorer.texts import TYPED
from tutti_agents.explorer.views import SCROLLS, Box, Kind, View

LONGEST_LABEL = 60
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Action:
    kind: Kind
    place: str = ""  # in the screen's structure; the items of a list share one
    label: str = ""  # what a person would call it
    box: Box = (0, 0, 0, 0)
    inviting: bool = True  # whether it shows that it can be used. Plain text may react too, but seldom does
    fills: str = ""  # of an input, what it asks for
    nth: int = 0  # among those on its screen that are otherwise the same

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
    controls = [each for each in numbered if each.inviting and each.kind not in SCROLLS]
    marks = frozenset([gist(address), *headings, *(f"{each.place} {gist(each.label)}" for each in controls)])
    title = next(filter(None, [*reversed(headings), address, *texts]), "Blank")
    content = fingerprint([*texts, *(str(each[:4]) for each in view.elements)])
    return Screen(fingerprint(sorted(marks)), title[:LONGEST_LABEL], view, tuple(numbered), marks, content)
