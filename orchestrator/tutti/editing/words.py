"""What an editor says of the language's own words, and of what the simulators take and give."""

import re

from tutti.editing.document import Document
from tutti_agents.program import BUILTINS, Event, fold
from tutti_simulators.catalogue import SIMULATORS

SETTINGS = {
    "window": "The application's fusion window: how far apart two events may be, and still be one command.",
    "deadline": "The longest wait for an output.",
    "think": "A pause before each interaction, such as `100ms..600ms`.",
    "probe": "The share of fused interactions that also try a form that must not fuse.",
    "margin": "How far planned gaps stay from the window's edge.",
}
FORMS = {
    "equivalent": "Sends one of the events. Any of them must give the output.",
    "redundant": "Sends some of the events within the window. They must give one output, however many they are.",
    "complementary": "Sends all the events within the window. Only together may they give the output.",
    "assigned": "The first event must give the output, and those after `not` must not.",
}
MEANINGS = {
    **SETTINGS,
    **FORMS,
    "task": "A task made of others. Each scenario performs the model's first one.",
    "interaction": "A task in which the user acts, and the output after `->` must follow.",
    "application": "A task that waits for an output of its name, or for the condition after `when`.",
    "user": "A task that is a pause.",
    "event": "Names what a user sends: a modality, a name on the wire, and the simulator's arguments.",
    "stream": "An event that is sent again and again, beside the tasks.",
    "on": "Runs for each output that it names, whose fields are in `reply`.",
    "before": "Runs as a task starts.",
    "expect": "Fails the scenario unless the condition holds.",
    "invar": "Conditions that must hold after every step and every output.",
    "finally": "Runs at the scenario's end.",
    "whenever": "Each time its condition turns true, what follows `expect` must come about in time.",
    "send": "Sends an event beside the tasks, as a device that answers does.",
    "role": "People who share a scenario, each with a body and a session.",
    "param": "A variable to which a design may give its first value.",
    "reply": "The fields of the output that is being handled.",
    "body": "Where the person really is, with no sensor's error.",
    "nothing": "No output may come until the deadline.",
}
_BODY = {"lat": "Degrees north", "lon": "Degrees east", "heading": "Clockwise from true north"}
_EVENT = re.compile(r"\b(?:event|stream)\s[^;=]*=\s*(\w+)\s*\([^;]*\Z", re.IGNORECASE)
_LOOKED_BACK = 2000  # characters


def signature(name: str) -> str:
    builtin = BUILTINS[name]
    return f"{name}({', '.join([*builtin.parameters, *['...'] * builtin.variadic])})"


def arguments_before(document: Document, offset: int) -> dict[str, str]:
    """Those of the simulator whose event is being declared there, each with its meaning."""
    found = _EVENT.search(document.code, max(0, offset - _LOOKED_BACK), offset)
    simulator = SIMULATORS.get(fold(found[1])) if found else None
    return {name: each.meaning for name, each in (simulator.arguments or {}).items()} if simulator else {}


def owner_before(document: Document, offset: int) -> str | None:
    """The name ahead of a `.` that ends there."""
    if document.code[offset - 1 : offset] != "." or document.code[offset - 2 : offset - 1] == ".":
        return None
    return document.code[slice(*document.word_at(offset - 1))]


def fields_of(document: Document, owner: str) -> dict[str, str]:
    """Each with its meaning. Of a reply, only those that the model reads elsewhere are known."""
    if fold(owner) == "reply":
        return dict.fromkeys(re.findall(r"(?i)\breply\.(\w+)", document.code), "")
    declared = next((each.meaning for each in document.symbols("event") if fold(each.name) == fold(owner)), None)
    if (event := declared.event if declared else Event.spelled_out(owner, 0)) is None:
        return _BODY if fold(owner) == "body" else {}
    given = {name: each.meaning for name, each in SIMULATORS[event.modality].fields.items()}
    return dict.fromkeys(declared.fields if declared else (), "") | given
