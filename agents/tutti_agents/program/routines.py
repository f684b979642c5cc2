"""Loads a program's code, and turns what goes wrong in it into an error with the model's line.

The compiler writes routines as Python, which runs several times faster than a tree of closures. None of a
model's text is in that source: names are numbered slots, texts are in a table of constants, and the only
functions in reach are the operations and built-ins given here.
"""

from collections.abc import Callable
from traceback import walk_tb
from typing import Any, get_args

from tutti_agents.program.decisions import Evaluations, order
from tutti_agents.program.definitions import Number, Program, Routine
from tutti_agents.program.library import BUILTINS
from tutti_agents.program.operations import OPERATIONS, Positions, WrongType
from tutti_agents.program.requests import Request, ask, at_once
from tutti_agents.program.state import AssertionBroken, State

_FILE_NAME = "<model>"
_CAUSES: dict[type[Exception], str] = {
    ZeroDivisionError: "division by zero",
    TypeError: "null was used as a number",  # the compiler has ruled out every other mismatch
    OverflowError: "a number grew too large",
    MemoryError: "this needs more memory than there is",
    RecursionError: "calls or tasks are nested too deeply",
}
MODEL_FAULTS: tuple[type[Exception], ...] = (AssertionBroken, ValueError, *_CAUSES)


class ModelError(ValueError):
    """The model, not the application, went wrong while it ran."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)
        self.line, self.message = line, message


def _lines_of(error: Exception) -> list[int]:
    return [line for frame, line in walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE_NAME]


class Routines:
    def __init__(self, program: Program) -> None:
        self._program = program
        seen = Evaluations()
        self.evaluations = seen.values()
        self._names: dict[str, Any] = {"__builtins__": {}, "seen": seen, **OPERATIONS}
        self._names |= {f"k{number}": text for number, text in enumerate(program.constants)}
        self._names |= {f"builtin_{name}": builtin.call for name, builtin in BUILTINS.items()}
        self._names |= {each.__name__: each for each in (at_once, ask, order, *get_args(Request))}
        self._names |= {f"in{size}": Positions(size) for size in program.array_sizes}
        exec(compile(program.code, _FILE_NAME, "exec"), self._names)

    def __getitem__(self, routine: Routine) -> Callable[[State], Any]:
        function: Callable[[State], Any] = self._names[routine]
        return function

    def optional(self, routine: Routine | None) -> Callable[[State], Any] | None:
        return None if routine is None else self[routine]

    def value(self, number: Number | None, state: State) -> float | None:
        return self._names[number](state) if isinstance(number, str) else number

    def blames_reply(self, error: Exception) -> bool:
        """Whether a reply's field had the wrong type. A missing one may as well be the model's typo."""
        lines = _lines_of(error) if isinstance(error, WrongType) and error.value is not None else []
        return bool(lines) and "s.reply" in self._program.code.splitlines()[lines[-1] - 1]

    def explain(self, error: Exception) -> ModelError:
        """One of `MODEL_FAULTS` in the model's terms. A fault that is not the model's is raised again."""
        if isinstance(error, ModelError):
            return error
        lines, message = _lines_of(error), _CAUSES.get(type(error), str(error))
        if lines:
            return ModelError(self._program.code_lines[lines[-1] - 1], message)
        if isinstance(error, RecursionError):
            return ModelError(self._program.tasks[self._program.root].line, message)
        raise error
