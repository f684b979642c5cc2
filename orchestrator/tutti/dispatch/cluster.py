"""A Ray cluster that the user has started. Tutti joins it and changes nothing."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from urllib.parse import urlsplit

from tutti.dispatch.private_ray import QUIET, environment
from tutti.errors import BadInput, NoVerdict

_COUNT_EVERY_S = 2.0
_REACH_S = 5.0


def cluster_address(given: str | None, *, local: bool) -> str | None:
    """Under `ray job submit`, the cluster that runs the job is meant."""
    if given is not None and local:
        raise BadInput("--local runs without Ray, so it does not go with --ray")
    return given or ("auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and not local else None)


def allows_direct_connections() -> bool:
    """Not if Ray encrypts its own, nor from outside the cluster, where a node's address may be another machine's."""
    from ray.util.client import ray as client

    is_encrypted = os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true")
    return not (is_encrypted or client.is_connected())  # type: ignore[no-untyped-call]


class Cluster:
    """Counts in a thread, as a head that is slow to answer must not hold up the run."""

    def __init__(self) -> None:
        self._cpus = 1
        self.left = threading.Event()
        self._count()
        self.counting = threading.Thread(target=self._keep_counting, daemon=True)
        self.counting.start()

    def cpus(self) -> int:
        return self._cpus

    def _count(self) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            self._cpus = max(1, int(ray.cluster_resources().get("CPU", 0)))

    def _keep_counting(self) -> None:
        while not self.left.wait(_COUNT_EVERY_S):
            self._count()


def _require_listening(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _REACH_S).close()
    except ValueError:
        raise NoVerdict("--ray takes `auto`, or the head's address such as 10.0.0.1:6379") from None
    except OSError as error:
        raise NoVerdict(f"cannot reach the Ray cluster at {address}: {error.strerror or error}") from None


@contextmanager
def joined(address: str, log: Path) -> Iterator[Cluster]:
    if address != "auto":
        _require_listening(address)
    with environment(QUIET), log.open("a", encoding="utf-8") as printed, redirect_stdout(printed):
        import ray

        try:
            try:
                # Under a job, this is merged with the job's own.
                runtime_env = {"env_vars": {"RAY_USE_UVLOOP": "0"}}
                ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR, runtime_env=runtime_env)
            except Exception as error:  # Ray raises bare exceptions too
                raise NoVerdict(
                    f"cannot join the Ray cluster: {' '.join(str(error).split())[:400].rstrip('.')}"
                ) from None
            cluster = Cluster()
            try:
                yield cluster
            finally:
                cluster.left.set()
                cluster.counting.join(_REACH_S)
        finally:
            ray.shutdown()
