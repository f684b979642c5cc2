"""A stand-in for the limits of AWS IoT Core, as a proxy on loopback in front of a real broker. It speaks MQTT 3.1.1."""

import asyncio
import random
import ssl
import threading
from collections import Counter, deque
from contextlib import contextmanager, suppress

from tests.rig import brokers
from tutti.suite.brokers import parse_broker

ALPN = "x-amzn-mqtt-ca"
MOST_PER_S, MOST_FILTERS = 100, 8
_LONGEST_DELAY_S = 0.02
_PUBLISH, _SUBSCRIBE, _DISCONNECT = 3, 8, 14


async def _read_packet(reader):
    """Its fixed header, and the rest."""
    head = await reader.readexactly(2)
    while head[-1] & 0x80:
        head += await reader.readexactly(1)
    return head, await reader.readexactly(sum((each & 0x7F) << 7 * place for place, each in enumerate(head[1:])))


def _text_at(body, at):
    return body[at + 2 : at + 2 + int.from_bytes(body[at : at + 2])]


def _wanted_qos(body):
    """Of each filter in a SUBSCRIBE."""
    at = 2
    while at < len(body):
        at += 2 + len(_text_at(body, at)) + 1
        yield body[at - 1]


class Cloud:
    def __init__(self, upstream, ca_file):
        self.url, self.ca_file, self._upstream = None, ca_file, upstream
        self.exceeded = Counter()  # by limit
        self.busiest = 0  # messages in one second, one way on one connection
        self.overtaken = 0  # messages that a later one passed
        self._random = random.Random(1)

    async def serve(self, reader, writer):
        with suppress(asyncio.CancelledError):
            try:
                if writer.get_extra_info("ssl_object").selected_alpn_protocol() != ALPN:
                    self.exceeded["alpn"] += 1
                    return
                from_broker, to_broker = await asyncio.open_connection(self._upstream.host, self._upstream.port)
                await asyncio.gather(self._carry(reader, to_broker, "in"), self._carry(from_broker, writer, "out"))
            finally:
                writer.transport.abort()

    async def _carry(self, reader, writer, way):
        """A message keeps its place within its topic. Any other packet but a goodbye passes those that wait."""
        loop, recent, latest, last_s = asyncio.get_running_loop(), deque(), {}, 0.0

        async def pass_on(packet, due_s, earlier):
            await asyncio.sleep(due_s - loop.time())
            await (earlier or asyncio.sleep(0))
            if not writer.is_closing():
                writer.write(packet)

        try:
            goodbye = b""
            with suppress(asyncio.IncompleteReadError, OSError):
                while not goodbye:
                    head, body = await _read_packet(reader)
                    if broken := self._broken_by(head, body):
                        self.exceeded[broken] += 1
                        break
                    if head[0] >> 4 == _DISCONNECT:
                        goodbye = head
                    elif head[0] >> 4 != _PUBLISH:
                        writer.write(head + body)
                    elif self._admits(recent, loop.time(), way):
                        topic, due_s = _text_at(body, 0), loop.time() + self._random.uniform(0, _LONGEST_DELAY_S)
                        earlier_s, earlier = latest.get(topic, (0.0, None))
                        due_s = max(due_s, earlier_s)
                        self.overtaken, last_s = self.overtaken + (due_s < last_s), max(last_s, due_s)
                        latest[topic] = due_s, asyncio.create_task(pass_on(head + body, due_s, earlier))
            await asyncio.gather(*(task for _, task in latest.values()))
            if not writer.is_closing():
                writer.write(goodbye)
        finally:
            writer.close()

    def _admits(self, recent, now_s, way):
        while recent and recent[0] <= now_s - 1:
            recent.popleft()
        if len(recent) == MOST_PER_S:
            self.exceeded[f"rate {way}"] += 1
            return False
        recent.append(now_s)
        self.busiest = max(self.busiest, len(recent))
        return True

    @staticmethod
    def _broken_by(head, body):
        wanted = list(_wanted_qos(body)) if head[0] >> 4 == _SUBSCRIBE else []
        if 2 in wanted or (head[0] >> 4 == _PUBLISH and head[0] >> 1 & 3 == 2):
            return "qos"
        return "filters" if len(wanted) > MOST_FILTERS else None


@contextmanager
def cloud(folder, broker):
    """A message over the rate is dropped, and any other breach cuts the connection."""
    folder.mkdir()
    brokers.issue_certificates(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    context.set_alpn_protocols([ALPN])
    proxy, listening, stop = Cloud(parse_broker(broker.url), folder / "ca.pem"), threading.Event(), threading.Event()

    async def run():
        server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0, ssl=context)
        proxy.url = f"mqtts://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        listening.set()
        await asyncio.to_thread(stop.wait)
        server.close()

    (thread := threading.Thread(target=lambda: asyncio.run(run()), daemon=True)).start()
    try:
        assert listening.wait(60)
        yield proxy
    finally:
        stop.set()
        thread.join()
