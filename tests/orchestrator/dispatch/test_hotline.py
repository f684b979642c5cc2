import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from tutti.dispatch.broker import LOOPBACK
from tutti.dispatch.hotline import Broken, dial, listen


async def double(argument):
    return argument * 2


@asynccontextmanager
async def listening(method=double):
    server, invitation = await listen(LOOPBACK, method)
    with closing(server):
        yield server, invitation


async def test_calls_of_any_size_are_answered_and_the_port_closes_behind_the_caller():
    async with listening() as (server, invitation):
        with closing(await dial(invitation)) as hotline:
            assert not server.is_serving()
            assert [await hotline.call(each) for each in (21, b"x" * 3_000_000)] == [42, b"x" * 6_000_000]


async def test_what_the_method_raises_is_told():
    async with listening() as (_, invitation):
        with closing(await dial(invitation)) as hotline, pytest.raises(Broken, match="it raised TypeError"):
            await hotline.call(None)


async def test_a_call_ends_when_the_other_end_does():
    async def die(argument):
        raise asyncio.CancelledError

    async with listening(die) as (_, invitation):
        with closing(await dial(invitation)) as hotline, pytest.raises(Broken, match="its connection closed"):
            await hotline.call(1)


async def test_a_caller_without_the_password_is_turned_away_and_the_right_one_still_gets_in():
    async with listening() as (_, invitation):
        assert await dial(invitation._replace(password=bytes(32))) is None
        with closing(await dial(invitation)) as hotline:
            assert await hotline.call(1) == 2


async def test_a_listener_with_the_wrong_reply_is_not_used():
    async with listening() as (_, invitation):
        assert await dial(invitation._replace(reply=bytes(32))) is None


async def test_a_port_that_cannot_be_reached_gives_no_hotline():
    async with listening() as (server, invitation):
        server.close()
        assert await dial(invitation) is None
