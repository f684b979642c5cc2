"""The limit: one fixed fix in an envelope, a compiled MQTT codec, and one write a tick. DEVICES SECONDS PORT."""

import socket
import sys
import time

import mqtt5

DEVICES, SECONDS, PORT = map(int, sys.argv[1:])
ENVELOPE = (
    b'{"session":"device-%d","seq":%d,"t":%d,"modality":"gps","name":"sample","data":{"lat":45.1934012,'
    b'"lon":5.7680123,"alt_m":0.4,"accuracy_m":2.1,"speed_m_s":1.41,"course_deg":0.0,"satellites":11,"hdop":0.9}}'
)

rate, sent, ticks = DEVICES * 10, 0, []
with socket.create_connection(("127.0.0.1", PORT)) as broker:
    broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    broker.sendall(mqtt5.ConnectPacket(client_id="bare", keep_alive=600).write())
    broker.recv(1024)
    start_s = time.monotonic()
    while sent < rate * SECONDS:
        due, now_us = (
            range(sent, min(int((time.monotonic() - start_s) * rate) + 1, rate * SECONDS)),
            time.time_ns() // 1000,
        )
        packets = (
            mqtt5.PublishPacket(
                topic=f"tutti/bare/device-{each % DEVICES}/in/gps",
                payload=ENVELOPE % (each % DEVICES, each // DEVICES, now_us),
            ).write()
            for each in due
        )
        broker.sendall(b"".join(packets))
        ticks.append((due, time.monotonic() - start_s))
        sent = due.stop
        time.sleep(0.001)
lateness_s = sorted(at_s - each / rate for due, at_s in ticks for each in due[::20])
print(f"{sent:,} samples, lateness p99 {lateness_s[len(lateness_s) * 99 // 100] * 1000:.1f} ms")
