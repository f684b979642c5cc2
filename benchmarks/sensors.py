"""`tutti simulate gps` beside Locust and a bare socket, on one Mosquitto: CPU an event, and the highest rate held."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.measuring import heading, row
from tutti.dispatch.broker import find_mosquitto, free_port, private_broker

PEERS, PEERS_PYTHON = Path(__file__).with_name("peers"), Path(sys.prefix) / "peers/bin/python"
SECONDS, BRIEF_S, HELD_MS = 10, 1, 5
LOCUST = "Locust `MqttUser`"
LADDERS = {  # devices at 10 Hz; the CPU is measured at the first
    "Tutti": (3000, 6000, 8000, 10000, 12000, 15000, 20000),
    LOCUST: (200, 300, 400, 600),
    "A bare socket": (3000, 6000, 9000, 12000, 15000, 20000),
}


def command(name: str, devices: int, seconds: int, port: int) -> Sequence[object]:
    if name == "Tutti":
        options = "--devices", devices, "--hz", 10, "--duration", f"{seconds}s", "--broker", f"mqtt://127.0.0.1:{port}"
        return sys.executable, "-m", "tutti", "simulate", "gps", *options
    return PEERS_PYTHON, PEERS / ("locust_gps.py" if name == LOCUST else "bare_socket.py"), devices, seconds, port


def received(port: int) -> int:
    """By the broker's own count, which it renews every second."""
    time.sleep(1.5)
    asking = [
        "mosquitto_sub",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "-C",
        "1",
        "-t",
        "$SYS/broker/publish/messages/received",
    ]
    return int(subprocess.check_output(asking))


def measure(name: str, devices: int, seconds: int, port: int) -> tuple[float, float]:
    """Seconds of CPU, and lateness p99 in milliseconds."""
    had, before = received(port), resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.check_output(list(map(str, command(name, devices, seconds, port))), stderr=subprocess.STDOUT)
    after, found = resource.getrusage(resource.RUSAGE_CHILDREN), re.search(rb"p99 ([\d.]+) ms", said)
    whole = found and received(port) - had == devices * seconds * 10
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu_s, float(found[1]) if found and whole else float("inf")


def main() -> None:
    heading("Publisher", "Events a second", "Lateness p99", "CPU an event", "Highest rate held")
    port, costs_us = free_port(), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        private_broker(find_mosquitto(), port, Path(folder) / "log", lambda: None),
    ):
        for name, ladder in LADDERS.items():
            runs = [measure(name, ladder[0], SECONDS, port) for _ in range(3)]
            cpu_s = median(cpu_s for cpu_s, _ in runs) - measure(name, ladder[0], BRIEF_S, port)[0]
            late_ms = median(late_ms for _, late_ms in runs)
            held = ladder[0] * (late_ms < HELD_MS)
            for devices in ladder[1:]:
                if not any(measure(name, devices, SECONDS, port)[1] < HELD_MS for _ in range(2)):
                    break
                held = devices
            each_us = costs_us[name] = cpu_s / (ladder[0] * 10 * (SECONDS - BRIEF_S)) * 1e6
            row(name, f"{ladder[0] * 10:,}", f"{late_ms:.1f} ms", f"{each_us:.1f} µs", f"{held * 10:,}")
    print(f"\nLocust spends {costs_us[LOCUST] / costs_us['Tutti']:.1f} times Tutti's CPU on an event.")


if __name__ == "__main__":
    main()
