"""What a name means at a place in a model."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from lark import Token

from tutti.errors import did_you_mean
from tutti.language.code import Code
from tutti.language.names import Namespace
from tutti.language.source import Node, Source
from tutti.language.value_types import ANY, MAX_ARRAY, OF_PYTHON, TYPE_NAMES, Type
from tutti.language.words import NOT_VARIABLES, fold
from tutti_agents.program import Event, Routine
from tutti_simulators.catalogue import SIMULATORS


@dataclass(frozen=True, slots=True)
class Variable:
    slot: str  # as Python source
    type: Type


@dataclass(frozen=True, slots=True)
class Function:
    routine: Routine
    parameters: tuple[tuple[Token, Type], ...]
    result: tuple[Token, Type] | None


@dataclass(frozen=True, slots=True)
class KnownEvent:
    event: Event
    fields: dict[str, Type]


class Model:
    """The declarations of a whole model, and the code written for it so far."""

    def __init__(self, source: Source, unread: set[str]) -> None:
        self.source = source
        self.unread = unread
        self.code = Code(source)
        self.variables: Namespace[Variable] = Namespace("variable", source, unread)
        self.functions: Namespace[Function] = Namespace("function", source, unread)
        self.events: Namespace[KnownEvent] = Namespace("event", source, unread)
        self.tasks: Namespace[Node] = Namespace("task", source, unread)

    def event(self, name: Token) -> KnownEvent | None:
        """A declared event, or one that its name spells out: `Speech_get` is `speech("get")`."""
        if known := self.events.get(name):
            return known
        modality, _, meaning = name.partition("_")
        if fold(modality) not in SIMULATORS or not meaning:
            return None
        event = Event(str(name), self.source.line_of(name), fold(modality), meaning)
        self.events.declare(name, KnownEvent(event, simulator_fields(event.modality)))
        return self.events.get(name)

    def unknown_event(self, name: Token) -> None:
        meaning = name.partition("_")[2]
        spelled_out = [f"{modality.capitalize()}_{meaning}" for modality in SIMULATORS if meaning]
        self.events.unknown(
            name, f'declare it with `event {name} = speech("...");`, or write `Speech_{name}`', spelled_out
        )

    def typed_names(self, group: Node) -> list[tuple[Token, Type]]:
        names, kind = group.children
        for name in names.children:
            if fold(name) in NOT_VARIABLES:
                self.source.error(
                    name, f"`{name}` is a word of the language, so it cannot name a variable", "choose another name"
                )
        return [(name, self._type(kind)) for name in names.children]

    def _type(self, node: Node) -> Type:
        name, size = node.children
        if fold(name) not in TYPE_NAMES:
            fix = did_you_mean(name, TYPE_NAMES) or "the types are int, float, bool and string"
            self.source.error(name, f"unknown type `{name}`", fix)
            return ANY
        if size is None:
            return TYPE_NAMES[fold(name)]
        if not size.isdigit() or not 1 <= float(size) <= MAX_ARRAY:
            self.source.error(size, f"an array has from 1 to {MAX_ARRAY:,} elements")
            return ANY
        return Type(TYPE_NAMES[fold(name)].name, int(float(size)))


def simulator_fields(modality: str) -> dict[str, Type]:
    return {name: OF_PYTHON[field.kind] for name, field in SIMULATORS[modality].fields.items()}


class Scope:
    """Inside one routine. A local variable lasts until the end of its block."""

    def __init__(self, model: Model, routine: Routine, *, has_reply: bool = False) -> None:
        self.model = model
        self.uses = model.code.uses[routine]
        self.has_reply = has_reply
        self._locals: ChainMap[str, Variable] = ChainMap()
        self._slots = count()

    @contextmanager
    def block(self) -> Iterator[None]:
        self._locals = self._locals.new_child()
        yield
        self._locals = self._locals.parents

    def declare(self, name: Token, kind: Type) -> Variable:
        if fold(name) in self._locals:
            self.model.source.error(name, f"variable `{name}` is already declared here", "rename one")
        self._locals[fold(name)] = Variable(f"l{next(self._slots)}", kind)
        return self._locals[fold(name)]

    def find(self, name: str) -> Variable | None:
        return self._locals.get(fold(name)) or self.model.variables.get(name)

    def variable(self, name: Token) -> Variable:
        if variable := self.find(name):
            return variable
        self.model.variables.unknown(name, f"declare it, as in `var {name}: int;`", self._locals)
        return Variable("v[0]", ANY)
