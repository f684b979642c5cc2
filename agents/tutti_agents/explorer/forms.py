"""Finishes a form that was begun: fills what it lacks, sends it, and puts right what it complains of."""

from collections.abc import Mapping
from itertools import takewhile

from tutti_agents.explorer.meanings import Meaning
from tutti_agents.explorer.screens import Action
from tutti_agents.explorer.views import Kind

Here = Mapping[str, Action]
_BUTTONS = 4  # after the fields, among which is the one that sends them
_MOST_OPTIONAL = 6  # fields that are filled in passing, of a form that marks its required ones
_ROUNDS = 3
_NEVER = (Meaning.DISMISS, Meaning.DESTROY, Meaning.LEAVE, Meaning.RETURN)


def _is_button(action: Action) -> bool:
    return action.kind is Kind.TOUCH and action.inviting and not action.fills


def _is_lacking(action: Action) -> bool:
    """Where nothing is known of what a field holds, it is taken to be empty."""
    if action.field is None:
        return action.kind is Kind.INPUT_TEXT
    field = action.field
    return bool(field.complaint) or (field.is_empty and (field.is_required or action.kind is not Kind.TOUCH))


def form_of(name: str, here: Here) -> tuple[list[str], list[str]]:
    """A field's form: its fields, and its buttons with the likeliest to send it first."""
    names, form = list(here), here[name].form
    if form:
        fields = [each for each in names if here[each].form == form and here[each].fills]
        buttons = [each for each in names if here[each].form == form and _is_button(here[each])]
    else:  # a run of fields, and the buttons after it
        at = names.index(name)
        earlier, later = (
            list(takewhile(lambda each: not _is_button(here[each]), side)) for side in (names[:at][::-1], names[at:])
        )
        fields, buttons = [each for each in (*reversed(earlier), *later) if here[each].fills], []
    buttons = buttons or [each for each in names[names.index(name) :] if _is_button(here[each])][:_BUTTONS]
    buttons = [each for each in buttons if here[each].meaning() not in _NEVER]
    buttons.sort(key=lambda each: (here[each].meaning() is not Meaning.CONFIRM, "submit" not in here[each].role))
    return fields, buttons


class Filling:
    """One form, from its first field until it has been accepted or given up."""

    def __init__(self, fields: list[str], button: str | None, *, filled: str = "") -> None:
        self.fields, self.button = fields, button
        self.needed: list[str] = [filled] * bool(filled)  # the fields that it took
        self._filled = set(self.needed)  # in this round
        self._rounds, self._is_sent = 1, False

    def next_on(self, here: Here) -> str | None:
        fields = {name: here[name] for name in self.fields if name in here}
        if self._is_sent:
            if self._rounds == _ROUNDS or not any(each.field and each.field.complaint for each in fields.values()):
                return None
            self._rounds, self._is_sent, self._filled = self._rounds + 1, False, set()
        is_marked = any(each.field and each.field.is_required for each in fields.values())
        for name, action in fields.items():
            is_wanted = action.field is None or action.field.is_required or bool(action.field.complaint)
            has_room = not is_marked or (self._rounds == 1 and len(self._filled) < _MOST_OPTIONAL)
            if name not in self._filled and _is_lacking(action) and (is_wanted or has_room):
                self._filled.add(name)
                self.needed += [name] * (name not in self.needed)
                return name
        self._is_sent = True
        return self.button if self.button in here else None
