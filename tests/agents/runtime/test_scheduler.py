import asyncio
import socket
import time

import pytest

from tests.rig.virtual import VirtualLoop, stall
from tutti_agents.runtime.delays import DelayLog
from tutti_agents.runtime.scheduler import Scheduler


def test_calls_are_made_in_order_of_time_then_of_asking_and_lag_is_recorded():
    async def main():
        lag, made = DelayLog(), []
        scheduler = Scheduler(lag)
        start_s = scheduler.now()
        for after_s, name in [(0.3, "last"), (0.1, "first"), (0.1, "second")]:
            scheduler.call_at(start_s + after_s, made.append, name)
        scheduler.call_at(start_s + 0.2, scheduler.call_at, start_s, stall, 0.5)
        for number in range(1000):
            scheduler.call_at(start_s + 0.25, made.append, number)
        await asyncio.sleep(2)
        assert made == ["first", "second", *range(1000), "last"]
        assert lag.longest_s(start_s, start_s + 0.15) == 0
        assert lag.longest_s(start_s + 0.5, start_s + 0.5) == pytest.approx(0.45, abs=0.01)

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())


def test_a_call_asked_for_a_time_long_past_is_no_lag():
    async def main():
        await asyncio.sleep(1000)
        lag = DelayLog()
        Scheduler(lag).call_at(0, (made := asyncio.Event()).set)
        await made.wait()
        assert lag.longest_s(0, 1001) == 0

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())


@pytest.mark.parametrize("is_direct", [True, False])
async def test_what_came_during_a_nap_is_read_before_the_next_calls_are_made(is_direct, monkeypatch):
    """Or the time that those calls take would count as the application's."""
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)
    order, done, work = [], asyncio.Event(), time.sleep

    async def read():
        order.append(await reader.read(5))

    monkeypatch.setattr(time, "sleep", lambda seconds: theirs.send(b"reply"))
    scheduler = Scheduler(DelayLog(), tick_s=600, is_direct=is_direct)
    scheduler.call_at(scheduler.now(), work, 0.15)  # which makes it busy enough to nap
    scheduler.call_at(scheduler.now() + 300, order.append, "call")
    scheduler.call_at(scheduler.now() + 300, done.set)
    await asyncio.gather(read(), done.wait())
    writer.close()
    theirs.close()
    assert order == [b"reply", "call"]
