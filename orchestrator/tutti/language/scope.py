"""What a name means at a place in a model."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from lark import Token

from tutti.errors import did_you_mean
from tutti.language.code import Code
from tutti.language.effects import Needs
from tutti.language.names import Namespace
from tutti.language.source import Node, Source
from tutti.language.value_types import ANY, MAX_ARRAY, MAX_ELEMENTS, OF_PYTHON, TYPE_NAMES, Type
from tutti.language.words import NOT_VARIABLES, unquote
from tutti_agents.program import Event, Routine, Settings, fold
from tutti_agents.wire import READY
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
    needs: Needs


@dataclass(frozen=True, slots=True)
class KnownEvent:
    event: Event
    fields: dict[str, Type]


@dataclass(frozen=True, slots=True)
class KnownTable:
    number: int
    columns: dict[str, Type]  # by folded name, in order
    created: bool
    rows: tuple[tuple[object, ...], ...] | None = None  # of one that the suite loads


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
        self.sets: Namespace[Type] = Namespace("set", source, unread)
        self.tables: Namespace[KnownTable] = Namespace("table", source, unread)
        self.roles: Namespace[int] = Namespace("role", source, unread)
        self.lookbacks: list[Routine] = []
        self.settings = Settings()
        self.tick_s = 0.1
        self._elements = 0  # of all arrays
        self.outputs = {READY: READY}  # by folded name, the spelling that the wire must have
        self._first_named: dict[str, Token] = {}  # likewise
        self.quoted_outputs: set[str] = set()
        self.event_aliases: dict[str, Event] = {}
        self.output_aliases: dict[str, str] = {}  # by symbol
        self.sequences: dict[int, list[Node]] = {}  # by the id of each sequence, where its operands are written
        self.drawable: dict[str, Event] = {}  # by label, those that `Modalities` names
        self.answers: dict[Event, int] = {}  # those that `send` names, each with its number
        self.performed: set[str] = set()  # tasks that procedural code names

    def output(self, name: Token) -> str:
        """The first spelling counts. A name in quotes is exact, and may hold any character."""
        if name.type != "TEXT":
            self.source.mention(name, "output", self._first_named.setdefault(fold(name), name))
            return self.outputs.setdefault(fold(name), str(name))
        self.quoted_outputs.add(unquote(name))
        return unquote(name)

    def role(self, name: Token | None, default: int = 0) -> int:
        if name is not None and self.roles.get(name) is None:
            self.roles.unknown(name, f"declare it, as in `role {name};`")
        return (name and self.roles.get(name)) or (default if name is None else 0)

    def of_role(self, role: int, name: str) -> str:
        """How a model with roles knows an event or an output."""
        return f"{[str(each) for each, _ in self.roles][role]}.{name}" if self.roles else name

    def acted_by(self, role: Token | None, event: Event) -> Event:
        number = self.role(role)
        return replace(event, role=number, label=self.of_role(number, event.label))

    def task(self, name: Token) -> str:
        if self.tasks.get(name) is not None:
            return self.tasks.spelling(name)
        if self.events.get(name):
            self.source.error(name, f"`{name}` is an event, not a task", f"wrap it: `interaction act = {name};`")
        else:
            self.tasks.unknown(name, f"declare it, as in `interaction {name};`")
        return str(name)

    def event(self, name: Token) -> KnownEvent | None:
        """A declared event, or one that its name spells out: `Speech_get` is `speech("get")`."""
        if known := self.events.get(name):
            return known
        if (event := Event.spelled_out(str(name), self.source.line_of(name))) is None:
            return None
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
        typed = [(name, self._type(kind)) for name in names.children]
        earlier, self._elements = self._elements, self._elements + sum(each.size or 0 for _, each in typed)
        if earlier <= MAX_ELEMENTS < self._elements:
            self.source.error(kind, f"a model's arrays have at most {MAX_ELEMENTS:,} elements in all")
        return typed

    def _type(self, node: Node) -> Type:
        name, size = node.children
        kind = self.named_type(name)
        if size is None or kind == ANY:
            return kind
        if not size.isdigit() or not 1 <= float(size) <= MAX_ARRAY:
            self.source.error(size, f"an array has from 1 to {MAX_ARRAY:,} elements")
            return ANY
        return Type(kind.name, int(float(size)), kind.of_set)

    def named_type(self, name: Token) -> Type:
        kind = TYPE_NAMES.get(fold(name)) or self.sets.get(name)
        if kind is None and fold(name) not in self.unread:
            known = [*TYPE_NAMES, *(str(each) for each, _ in self.sets)]
            self.source.error(
                name, f"unknown type `{name}`", did_you_mean(name, known) or "the types are int, float, bool and string"
            )
        return kind or ANY


def simulator_fields(modality: str) -> dict[str, Type]:
    return {name: OF_PYTHON.get(field.kind, ANY) for name, field in SIMULATORS[modality].fields.items()} | {
        "truth": ANY
    }


class Scope:
    """Inside one routine. A local variable lasts until the end of its block."""

    def __init__(self, model: Model, routine: Routine, *, has_reply: bool = False, yields: bool = False) -> None:
        self.yields = yields  # whether the code being written can hand a request to the scenario
        self.model = model
        self.uses = model.code.uses[routine]
        self.has_reply = has_reply
        self._locals: ChainMap[str, tuple[Token, Variable]] = ChainMap()
        self._slots = count()

    @contextmanager
    def block(self) -> Iterator[None]:
        self._locals = self._locals.new_child()
        yield
        self._locals = self._locals.parents

    @contextmanager
    def without_yielding(self) -> Iterator[None]:
        yields, self.yields = self.yields, False
        yield
        self.yields = yields

    def declare(self, name: Token, kind: Type) -> Variable:
        if fold(name) in self._locals:
            self.model.source.error(name, f"variable `{name}` is already declared here", "rename one")
        self._locals[fold(name)] = name, (variable := Variable(f"l{next(self._slots)}", kind))
        self.model.source.mention(name, "local", name, variable)
        return variable

    def find(self, name: str) -> Variable | None:
        if local := self._locals.get(fold(name)):
            self.model.source.mention(name, "local", *local)
        return local[1] if local else self.model.variables.get(name)

    def variable(self, name: Token) -> Variable:
        if variable := self.find(name):
            return variable
        fix = (
            f"for a text, write `'{name}'`" if fold(name) in NOT_VARIABLES else f"declare it, as in `var {name}: int;`"
        )
        self.model.variables.unknown(name, fix, self._locals)
        return Variable("v[0]", ANY)
