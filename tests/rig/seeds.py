"""What seeds give, for every example and seeded fault. `python -m tests.rig.seeds` prints it, for a release to keep."""

import json
from collections import defaultdict
from hashlib import sha256

from tests.rig.examples import FAULTS, play_example

_INJECTED = "loss = 0.05, duplicate = 0.05, delay = 0.05, reorder = 0.05, disconnect = 0.02"
_EVERY_DEVICE = "\n".join(f"{each} = {{ {_INJECTED} }}" for each in ("speech", "mouse", "gps", "magnetometer"))
RUNS = {
    "memo": {"suite": "memo", "scenarios": 60},
    **{f"memo {name}": {"suite": "memo", "fault": name} for name in list(FAULTS)[:11]},  # those of 0.1.0
    "memo injected": {"suite": "memo", "faults": _EVERY_DEVICE, "scenarios": 40},
    "memo device": {"suite": "memo/device.toml", "scenarios": 8},
    "memo device injected": {"suite": "memo/device.toml", "faults": _EVERY_DEVICE, "scenarios": 8},
    "memo steered": {"suite": "memo", "until": "coverage", "concurrency": 1, "scenarios": 10},
    "memo lasting": {
        "suite": "memo/soak.toml",
        "scenarios": None,
        "concurrency": 4,
        "scenario_duration_s": 30,
        "duration_s": 50,
    },
    "memo-procedural": {"suite": "memo-procedural", "scenarios": 12},
    **{
        f"memo-procedural {name}": {"suite": "memo-procedural", "fault": name, "scenarios": 12}
        for name in ("double-fire", "deaf-mouse", "lone-speech")
    },
    **{f"map {name or ''}".strip(): {"suite": "map", "fault": name} for name in (None, "eager", "swapped")},
    "two-people": {"suite": "two-people", "scenarios": 10},
    "two-people share-nothing": {"suite": "two-people", "fault": "share-nothing", "scenarios": 10},
    "thermostat": {"suite": "thermostat", "scenarios": None},
    "thermostat random": {"suite": "thermostat/random.toml"},
    "kiosk": {"suite": "kiosk", "scenarios": 4},
    "kiosk group": {"suite": "kiosk", "fault": "group", "scenarios": 16},
}


def outcome(name):
    """For each scenario: its verdict, its tasks, a hash of its events, and how long it took to send them."""
    played, sent = play_example(**{"scenarios": 24, "seed": list(RUNS).index(name), **RUNS[name]}), defaultdict(list)
    for event in played.events:
        sent[event["session"].split("-r")[0]].append(event)

    def described(result):
        events = sent[result.session]
        content = json.dumps([[each[key] for key in ("seq", "modality", "name", "data")] for each in events])
        times_us = [each["t"] for each in events if each["name"] != "stop"]
        return {
            "verdict": result.kind() + "excused" * result.excused,
            "tasks": " ".join(result.tasks),
            "events": sha256(content.replace(result.session, "").encode()).hexdigest()[:12],
            "span_ms": round((times_us[-1] - times_us[0]) / 1000),
        }

    return list(map(described, played.results))


if __name__ == "__main__":
    runs = (f"{json.dumps(name)}: [\n" + ",\n".join(map(json.dumps, outcome(name))) + "\n]" for name in RUNS)
    print("{\n" + ",\n".join(runs) + "\n}")
