"""Locust's `MqttUser` as GPS devices at 10 Hz: DEVICES SECONDS PORT. Prints the samples sent and their lateness."""

import locust  # isort: skip  # first, as it patches the standard library

import json
import random
import sys
import time

import gevent
from locust.contrib.mqtt import MqttUser
from locust.env import Environment

DEVICES, SECONDS, PORT = map(int, sys.argv[1:])
START_S = time.monotonic() + 2 + DEVICES / 100  # when all have connected
numbers = iter(range(DEVICES))
lateness_s: list[float] = []


class Device(MqttUser):
    host, port, use_loop_selectors = "127.0.0.1", PORT, True

    @locust.task
    def send(self) -> None:
        number = next(numbers)
        for seq in range(SECONDS * 10):
            due_s = START_S + (seq + number / DEVICES) / 10
            gevent.sleep(max(0, due_s - time.monotonic()))
            fix = {"lat": round(random.gauss(45, 1e-5), 7), "lon": round(random.gauss(5, 1e-5), 7), "alt_m": 0.0}
            fix |= {"accuracy_m": 2.1, "speed_m_s": 1.4, "course_deg": 0.0, "satellites": 11, "hdop": 0.9}
            event = {"session": f"device-{number}", "seq": seq, "t": time.time_ns() // 1000, "modality": "gps"}
            payload = json.dumps(event | {"name": "sample", "data": fix}, separators=(",", ":"))
            self.client.publish(f"tutti/locust/device-{number}/in/gps", payload.encode())
            lateness_s.append(time.monotonic() - due_s)
        gevent.sleep(3600)


Environment(user_classes=[Device]).create_local_runner().start(DEVICES, spawn_rate=DEVICES)
while len(lateness_s) < DEVICES * SECONDS * 10:
    gevent.sleep(0.5)
gevent.sleep(1)
print(f"{len(lateness_s):,} samples, lateness p99 {sorted(lateness_s)[len(lateness_s) * 99 // 100] * 1000:.1f} ms")
