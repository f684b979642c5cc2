"""The types of TTT's values. A value of any type may also be null."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Enumeration:
    name: str
    members: dict[object, str]  # each value, and its Python source


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    size: int | None = None  # of an array of `name`
    of_set: "Enumeration | None" = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name if self.size is None else f"{self.name}[{self.size}]"

    @property
    def element(self) -> "Type":
        return Type(self.name, None, self.of_set)


INT = Type("int")
FLOAT = Type("float")
BOOL = Type("bool")
STRING = Type("string")
NULL = Type("null")
ANY = Type("any")  # known only when the model runs: what the application sent, or the result of an error
VOID = Type("nothing")

NUMBERS = (INT, FLOAT)
TYPE_NAMES = {
    **dict.fromkeys(("short", "int", "integer", "long"), INT),
    "float": FLOAT,
    "bool": BOOL,
    **dict.fromkeys(("char", "string"), STRING),
}
OF_PYTHON: dict[type, Type] = {int: INT, float: FLOAT, str: STRING}
MAX_ARRAY = 10_000
MAX_ELEMENTS = 5_000_000


@dataclass(frozen=True, slots=True)
class Value:
    code: str
    type: Type
    constant: float | None = None  # a number known before the model runs
    literal: str | None = None  # a text known before it runs
    is_variable: bool = False

    @property
    def can_repeat(self) -> bool:
        """Whether its code is cheap, has no effect and cannot fail, so that it may be written twice."""
        return self.is_variable or self.constant is not None


UNKNOWN = Value("None", ANY)  # stands for what has been reported as wrong, and causes no second error


def common(one: Type, other: Type) -> Type | None:
    """A type that holds values of both, if they are alike enough to be compared."""
    if ANY in (one, other):
        return ANY
    if NULL in (one, other):
        return other if one == NULL else one
    if one.size != other.size:
        return None
    if one.size is not None:
        element = common(one.element, other.element)
        return element and Type(element.name, one.size)
    if one in NUMBERS and other in NUMBERS:
        return one if one == other else FLOAT
    return one if one == other else None


def first_value(kind: Type) -> str:
    """As Python source."""
    single = {BOOL: "False", STRING: "''"}.get(kind.element, "0")
    return single if kind.size is None else f"[{single}] * {kind.size}"
