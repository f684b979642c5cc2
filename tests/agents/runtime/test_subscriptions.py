"""What a worker hears, spread over its connections."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from tutti_agents.runtime.subscriptions import Subscriptions
from tutti_agents.transport import TransportError
from tutti_agents.wire import Formats, Identity, Mapped, Receive, Template


def dialect(*topics, **options):
    return Mapped(Formats({}, tuple(Receive("out", Template(each), {}, {}) for each in topics), {}, **options))


@pytest.mark.parametrize(
    ("topics", "own", "common"),
    [
        (["a/{id}/x", "a/{id}/x", "b/{session}/{var.v}", "beat"], ["a/den/x", "b/s1/+"], ["beat"]),
        (["lamps/{id.light}/#", "intent/+"], ["lamps/l3/#"], ["intent/+"]),
        (["a/{id}/x", "a/+/x", "b/{id}"], ["b/den"], ["a/+/x"]),
        (["a/{id}/+", "a/+/{id}"], [], ["a/+/+"]),
        (["a/x/+/1", "a/+/y/1", "a/z/w/{id}"], [], ["a/+/+/+"]),
    ],
)
def test_a_scenario_has_a_filter_of_its_own_only_where_no_message_would_come_twice(topics, own, common):
    mapped = dialect(*topics)
    assert (mapped.own_filters("s1", [Identity("den", {"light": "l3"})]), mapped.common_filters()) == (own, common)


def test_identities_that_span_levels_have_no_filter_of_their_own():
    mapped = dialect("a/{id}/#", levels_in_identities=True)
    assert (mapped.own_filters("s1", [Identity("b/c")]), mapped.common_filters()) == ([], ["a/#"])


async def test_a_filter_stays_on_one_link_until_its_last_user_has_left():
    async def wait_out():
        for call in scheduler.call_at.call_args_list:
            call.args[1](*call.args[2:])
        scheduler.call_at.reset_mock()
        await asyncio.sleep(0)

    (one, other), scheduler = (Mock(connection=AsyncMock()) for _ in range(2)), Mock(now=float)
    spread = Subscriptions([one, other], scheduler)
    taken = [await spread.take(user, filters) for user, filters in enumerate([["a"], ["b"], ["b", "c"], ["d"]])]
    assert taken == [one, other, other, one]
    assert [call.args for call in other.connection.subscribe.await_args_list] == [(["b"],), (["c"],)]
    spread.leave(1)
    await wait_out()
    other.connection.unsubscribe.assert_not_awaited()
    spread.leave(2)
    await wait_out()
    other.connection.unsubscribe.assert_awaited_once_with(["b", "c"])


async def test_no_user_of_a_filter_that_was_refused_takes_it_as_granted():
    link = Mock(connection=Mock(subscribe=AsyncMock(side_effect=TransportError("no"))))
    spread = Subscriptions([link], Mock(now=float))
    for user in range(2):
        with pytest.raises(TransportError):
            await spread.take(user, ["a"])
