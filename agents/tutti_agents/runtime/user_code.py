"""The Python functions that a suite names."""

import asyncio
import importlib
import sys
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from tutti_agents import codecs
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
        except BaseException as error:
            raise ValueError(f"`{self}` cannot be loaded: {self.describe(error)}") from None
        return function

    def describe(self, error: BaseException) -> str:
        """With the last line of the user's own that it came through."""
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.file]
        where = f" (line {ours[-1].lineno})" if ours else ""
        return f"{type(error).__name__}{f': {error}' * bool(str(error))}{where}"


@dataclass(frozen=True, slots=True)
class OwnCodec:
    """A function from a document to bytes for a `[send]`, or from bytes to a document for a `[receive]`."""

    function: Function

    @property
    def name(self) -> str:
        return f"`{self.function}`"

    def encode(self, value: Any) -> bytes:
        if not isinstance(payload := self._call(value), bytes | bytearray | str):
            raise ValueError(f"`{self.function}` gave {type(payload).__name__}, and not bytes")
        return payload.encode() if isinstance(payload, str) else bytes(payload)

    def decode(self, payload: bytes) -> Any:
        return codecs.plain(self._call(payload))

    def _call(self, argument: object) -> Any:
        function = self.function.load()
        try:
            return function(argument)
        except (Exception, SystemExit) as error:
            raise ValueError(f"`{self.function}` raised {self.function.describe(error)}") from None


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
            objection, raised = "it returned False" if _objects(oracle.load()(transcript)) else None, False
        except BaseException as error:  # `pytest.fail` and `sys.exit` raise no Exception
            failed = sys.modules["pytest"].fail.Exception if "pytest" in sys.modules else AssertionError
            objection = oracle.describe(error).removeprefix("AssertionError: ").removeprefix("Failed: ")
            raised = not isinstance(error, (AssertionError, failed))
        opinions.append(Opinion(now(), str(oracle), objection, raised))
        if objection is not None:
            break
    return opinions


def is_unfinished(returned: object) -> bool:
    """Whether the function's body has yet to run."""
    return isinstance(returned, Awaitable | Generator | AsyncGenerator)


def _objects(returned: Any) -> bool:
    """The worker waits for an oracle of any kind, so an `async` one gets a loop in another thread."""
    if isinstance(returned, Generator):
        return any(each is False for each in _with_result(returned))
    if is_unfinished(returned):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, _awaited_objects(returned)).result()
    return returned is False


def _with_result(generator: Generator[Any, None, Any]) -> Iterator[Any]:
    yield (yield from generator)


async def _awaited_objects(returned: Any) -> bool:
    if isinstance(returned, AsyncGenerator):
        return any([each is False async for each in returned])
    return await returned is False
