"""A run, from Python."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal
from urllib.parse import unquote, urlsplit

from tutti.errors import BadInput, Exit
from tutti.results.summary import Summary

_Path = str | os.PathLike[str]
_Length = str | float  # such as "90s", or seconds


def run(
    path: _Path,
    *,
    scenarios: int | None = None,
    duration: _Length | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    scenario_duration: _Length | None = None,
    keep_going: bool = False,
    thresholds: Sequence[str] = (),
    until: Literal["coverage"] | None = None,
    virtual: bool = False,
    shrink: bool = True,
    workers: int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    broker: str | Sequence[str] = (),
    no_app: bool = False,
    ray: str | None = None,
    local: bool = False,
    out: _Path | None = None,
    junit: _Path | None = None,
) -> Summary:
    """Runs a suite as `tutti run` does, and returns its summary, whatever the verdict. Raises BadInput.

    The run has a process of its own, so it leaves the caller's event loop, signal handlers and Ray alone.
    """
    options = {name: value for name, value in locals().items() if name not in ("path", "shrink", "thresholds")}
    urls, environment = [broker] if isinstance(broker, str) else list(broker), dict(os.environ)
    for parts in (urlsplit(url) for url in urls if "@" in url):  # anyone can read a command line
        environment["TUTTI_BROKER_USERNAME"] = unquote(parts.username or "")
        environment["TUTTI_BROKER_PASSWORD"] = unquote(parts.password or "")
    urls = [
        urlsplit(url)._replace(netloc=urlsplit(url).netloc.rpartition("@")[2]).geturl() if "@" in url else url
        for url in urls
    ]
    options |= {"broker": urls, "threshold": thresholds, "no_shrink": not shrink}
    options |= {
        name: f"{each:f}s" for name, each in options.items() if "duration" in name and isinstance(each, int | float)
    }
    command = [sys.executable, "-P", "-m", "tutti", "run", "--json", *_words(options), "--", os.fspath(path)]
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode == Exit.BAD_INPUT:
        raise BadInput(done.stderr.strip())
    if not done.stdout:
        raise RuntimeError(f"the run ended with status {done.returncode} and no summary:\n{done.stderr[-2000:]}")
    return Summary.model_validate_json(done.stdout)


def _words(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            if each is not None and each is not False:
                yield f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")
