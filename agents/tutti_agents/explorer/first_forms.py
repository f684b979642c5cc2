"""Forms as `first_search.py` knows them: a run of fields and the button after them, filled on each way through."""

from itertools import takewhile

from tutti_agents.explorer.screens import Action, Screen
from tutti_agents.explorer.views import Kind

_RENEWED = 2  # buttons, as the first may be Cancel


def _is_button(action: Action) -> bool:
    return action.kind is Kind.TOUCH and action.inviting and not action.fills


class Forms:
    def __init__(self) -> None:
        self._begun: set[str] = set()  # fields
        self._rest: list[str] = []  # of the present form
        self._fields: dict[str, list[str]] = {}  # by button

    def next_on(self, screen: Screen) -> Action | None:
        while self._rest:
            if action := screen.find(self._rest.pop(0)):
                return action
        return None

    def fields_of(self, button: str) -> list[str]:
        return self._fields.get(button, [])

    def note(self, action: Action, after: Screen) -> list[Action]:
        """Returns the buttons that may now do what they did not."""
        if not action.fills or action.key() in self._begun or (here := after.find(action.key())) is None:
            return []
        at = after.actions.index(here)
        earlier, later = (
            list(takewhile(lambda each: not _is_button(each), side))
            for side in (after.actions[:at][::-1], after.actions[at:])
        )
        fields = [each.key() for each in (*reversed(earlier), *later) if each.kind is Kind.INPUT_TEXT]
        buttons = list(filter(_is_button, after.actions[at:]))[:_RENEWED]
        self._begun.add(action.key())
        if action.kind is Kind.INPUT_TEXT:
            self._rest = [key for key in fields if key not in self._begun] + [each.key() for each in buttons[:1]]
            self._begun.update(fields)
            self._fields |= {button.key(): fields for button in buttons}
        return buttons
