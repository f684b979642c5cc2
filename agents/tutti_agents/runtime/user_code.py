"""The Python functions that a suite names."""

import importlib
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from tutti_agents.judge import Opinion, Transcript


@dataclass(frozen=True, slots=True)
class Function:
    """Its module travels as text, since a worker may not have the file."""

    module: str
    name: str
    folder: str  # the suite's, from which the module may import others
    file: str | None = None  # None for a module that is installed
    source: str = ""

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    def load(self) -> Callable[..., Any]:
        """Raises ValueError."""
        try:
            function: Callable[..., Any] = getattr(_module(self.module, self.folder, self.file, self.source), self.name)
        except (Exception, SystemExit) as error:
            raise ValueError(f"`{self}` cannot be loaded: {self.describe(error)}") from None
        return function

    def describe(self, error: BaseException) -> str:
        """With the last line of the user's own that it came through."""
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.file]
        where = f" (line {ours[-1].lineno})" if ours else ""
        return f"{type(error).__name__}{f': {error}' * bool(str(error))}{where}"


@cache
def _module(name: str, folder: str, file: str | None, source: str) -> ModuleType:
    if folder not in sys.path:
        sys.path.append(folder)
    if file is None:
        return importlib.import_module(name)
    module = ModuleType(name)
    module.__file__, module.__package__ = file, name.rpartition(".")[0]
    sys.modules.setdefault(name, module)
    exec(compile(source, file, "exec"), vars(module))
    return module


def consult(oracles: Sequence[Function], transcript: Transcript, now: Callable[[], float]) -> list[Opinion]:
    opinions = []
    for oracle in oracles:
        try:
            objection, raised = "it returned False" if oracle.load()(transcript) is False else None, False
        except Exception as error:
            objection = oracle.describe(error).removeprefix("AssertionError: ")
            raised = not isinstance(error, AssertionError)
        opinions.append(Opinion(now(), str(oracle), objection, raised))
        if objection is not None:
            break
    return opinions
