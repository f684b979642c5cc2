"""Reads the options that `run`, `demo` and `resume` share, from what was given by each one's name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutti.cli import values
from tutti.dispatch.cluster import cluster_address
from tutti.dispatch.options import Options
from tutti.results.showing import Showing


def options_in(given: Mapping[str, Any]) -> Options:
    plain = ("scenarios", "concurrency", "workers", "seed", "max_steps", "no_app", "local", "rate", "keep_going")
    return Options(
        **{name: given[name] for name in (*plain, "until", "virtual", "no_shrink")},
        brokers=tuple(given["brokers"] or ()),
        ray=cluster_address(given["ray"], local=given["local"]),
        duration_s=values.duration_s("--duration", given["duration"]),
        scenario_duration_s=values.duration_s("--scenario-duration", given["scenario_duration"]),
        thresholds=values.thresholds(given["thresholds"]),
    )


def changes_in(given: Mapping[str, Any]) -> dict[str, Any]:
    """To the options of a run that is resumed."""
    changes = {name: given[name] for name in ("concurrency", "workers", "no_app") if given[name]}
    changes |= {"brokers": tuple(given["brokers"])} if given["brokers"] else {}
    if (address := cluster_address(given["ray"], local=given["local"])) or given["local"]:
        changes |= {"ray": address, "local": given["local"]}
    return changes


def showing_in(given: Mapping[str, Any]) -> Showing:
    metrics = None if given["metrics"] is None else values.listening_address("--metrics", given["metrics"])
    return Showing(given["json"], given["junit"] and Path(given["junit"]), metrics, given["verbose"])
