import aiomqtt

from tutti.dispatch.broker import LOOPBACK, free_port
from tutti.dispatch.embedded_broker import MendedBroker


async def test_it_forgets_a_filter_when_its_last_subscriber_leaves():
    broker = MendedBroker(port := free_port())
    await broker.start()
    try:
        async with aiomqtt.Client(LOOPBACK, port) as one, aiomqtt.Client(LOOPBACK, port) as other:
            await one.subscribe([("own", 0), ("both", 0)])
            await other.subscribe("both")
            await one.unsubscribe(["own", "both"])
            await one.subscribe("last")
            assert list(broker.subscriptions) == ["both", "last"]
    finally:
        await broker.shutdown()
