"""amqtt on one loopback port, as a program: the broker for a machine that has no Mosquitto."""

import asyncio
import gc
import logging
import sys

from amqtt.broker import Broker
from amqtt.session import Session

_Subscription = tuple[str, int]


class MendedBroker(Broker):  # type: ignore[misc]
    """amqtt has two faults that devices bring out, and no plug-in can reach the first.

    It sends a client that connects what is retained for everybody's subscriptions, and stops serving that client if
    those change meanwhile. It also keeps each filter that was unsubscribed from, and tries it on every message.
    """

    def __init__(self, port: int) -> None:
        super().__init__(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            }
        )
        self._owed: set[tuple[str | None, _Subscription]] = set()  # by client, those that have just been made

    async def add_subscription(self, subscription: _Subscription, session: Session) -> int:
        granted: int = await super().add_subscription(subscription, session)
        if granted <= subscription[1]:
            self._owed.add((session.client_id, subscription))
        return granted

    async def _publish_retained_messages_for_subscription(self, subscription: _Subscription, session: Session) -> None:
        if (owed := (session.client_id, subscription)) in self._owed:
            self._owed.remove(owed)
            await super()._publish_retained_messages_for_subscription(subscription, session)

    async def _handle_unsubscription(self, *arguments: object) -> None:
        await super()._handle_unsubscription(*arguments)
        for pattern in [pattern for pattern, subscribers in self.subscriptions.items() if not subscribers]:
            del self.subscriptions[pattern]


async def serve(port: int) -> None:
    await MendedBroker(port).start()
    gc.freeze()  # a collection that looked at the libraries too would hold up every message
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    asyncio.run(serve(int(sys.argv[1])))
