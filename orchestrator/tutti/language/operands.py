"""How calls, queries and decisions get the expressions inside them compiled, being parts of expressions themselves."""

from typing import Protocol

from tutti.language.scope import Scope
from tutti.language.source import Node, Place
from tutti.language.value_types import Type, Value


class Operands(Protocol):
    scope: Scope

    def within(self, scope: Scope) -> "Operands":
        """The same, for another routine."""

    def value(self, node: Node) -> Value:
        """Of any type."""

    def numeric(self, node: Node) -> Value:
        """A value that must be a number."""

    def condition(self, node: Node) -> str:
        """A value that must be true or false."""

    def decision(self, node: Node) -> str:
        """A condition that decides what the model does. A run notes how each of its leaves came out."""

    def compared(self, node: Node, left: Value, right: Value) -> Value:
        """A comparison whose two sides have been compiled."""

    def common_type(self, node: Node, values: list[Value]) -> Type:
        """One that holds all the values."""

    def converted(self, node: Node, target: Type, holder: str) -> str:
        """The value, fit to be stored in `holder`."""

    def stored(self, node: Place, value: Value, target: Type, holder: str) -> str:
        """The same, for a value that has been compiled."""
