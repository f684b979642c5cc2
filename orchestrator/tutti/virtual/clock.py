"""An event loop whose clock jumps to the next timer whenever nothing is ready."""

import asyncio
import contextvars
import selectors
from collections.abc import Callable
from typing import Any

EPOCH_S = 1_767_225_600  # 2026-01-01T00:00:00Z, as Unix time, when the clock reads 0
_LEAST_JUMP_S = 1e-7


class _SkippingSelector(selectors.SelectSelector):
    now_s = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None:
            raise RuntimeError("under virtual time, everything waits and nothing will ever happen")
        if timeout > 0:
            self.now_s += max(timeout, _LEAST_JUMP_S)
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """It reads no socket, and runs at once what would go to a thread, so that nothing outside can change a run."""

    def __init__(self) -> None:
        self.clock = _SkippingSelector()
        super().__init__(self.clock)

    def time(self) -> float:
        return self.clock.now_s

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future = self.create_future()
        try:
            future.set_result(contextvars.copy_context().run(func, *args))
        except Exception as error:
            future.set_exception(error)
        return future

    async def sock_connect(self, sock: Any, address: Any) -> None:
        raise RuntimeError("a socket cannot be used under virtual time")
