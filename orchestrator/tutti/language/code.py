"""Collects the Python source of a program's routines. See `tutti_agents.program.routines` for why it is safe to run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tutti.language.source import Place, Source
from tutti_agents.program import Assertion, Decision, Interaction, Query, Routine, Tree


@dataclass(slots=True)
class Uses:
    """What one routine touches."""

    steers: bool = False  # it runs while the next task is being chosen
    reads_events: bool = False
    reads_clock: bool = False
    looks_back: bool = False
    varies: bool = False  # it draws, asserts or reads the clock or the body
    calls: set[Routine] = field(default_factory=set)


class Code:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._depth = 0
        self.lines: list[str] = []
        self.model_lines: list[int] = []
        self.constants: dict[str, int] = {}
        self.assertions: list[Assertion] = []
        self.decisions: list[Decision] = []
        self.has_params = False
        self.array_sizes: set[int] = set()
        self.read_events: dict[str, set[str]] = {}  # by label, the fields
        self.reply_fields: dict[str, int] = {}
        self.queries: list[Query] = []
        self.sites: list[Tree] = []
        self.checks: dict[Interaction, tuple[int, int]] = {}  # equal checks are one: its number and first line
        self.written: dict[Routine, tuple[str, ...]] = {}
        self.later: list[tuple[Place, Routine, str]] = []  # one-line routines that were needed inside another
        self.uses: dict[Routine, Uses] = {}

    def new_routine(self, *, steers: bool = False) -> Routine:
        name = f"r{len(self.uses)}"
        self.uses[name] = Uses(steers)
        return name

    def text(self, value: str) -> str:
        """Source for a text, with none of the text in it."""
        return f"k{self.constants.setdefault(str(value), len(self.constants))}"

    def write(self, place: Place, line: str) -> None:
        self.lines.append(" " * self._depth + line)
        self.model_lines.append(self._source.line_of(place))

    def burn(self, place: Place) -> None:
        """A loop's round, or a call, uses fuel."""
        self.write(place, "s.fuel = fuel = s.fuel - 1")
        self.write(place, "if fuel < 0: s.run_dry()")

    @contextmanager
    def suite(self, place: Place, header: str) -> Iterator[None]:
        self.write(place, f"{header}:")
        self._depth += 1
        written = len(self.lines)
        yield
        if len(self.lines) == written:
            self.write(place, "pass")
        self._depth -= 1

    @contextmanager
    def define(self, place: Place, routine: Routine, parameters: tuple[str, ...] = ()) -> Iterator[None]:
        with self.suite(place, f"def {routine}({', '.join(('s', *parameters))})"):
            self.write(place, "v = s.variables")
            yield

    def define_later(self, place: Place, expression: str) -> Routine:
        self.later.append((place, routine := self.new_routine(), expression))
        return routine

    def source(self) -> str:
        for place, routine, expression in self.later:
            with self.define(place, routine):
                self.write(place, f"return {expression}")
        self.later.clear()
        return "\n".join(self.lines)

    def reached_from(self, routines: Iterable[Routine]) -> Iterator[Uses]:
        pending = list(routines)
        reached = set(pending)
        while pending:
            yield (uses := self.uses[pending.pop()])
            pending += uses.calls - reached
            reached |= uses.calls

    def steered_by_events(self) -> bool:
        steering = (name for name, uses in self.uses.items() if uses.steers)
        return any(uses.reads_events for uses in self.reached_from(steering))
