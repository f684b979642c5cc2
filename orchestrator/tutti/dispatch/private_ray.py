"""A Ray of the run's own, which binds to loopback and contacts nobody."""

import logging
import os
import secrets
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tutti.errors import NoVerdict

QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled:"}
SETTINGS = {
    **QUIET,
    # On Linux too, this binds to loopback, and stops a look-up of the route to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_USE_UVLOOP": "0",  # mqttium does not run on it
    "RAY_worker_niceness": "0",  # Ray's default of 15 would starve the very processes that must keep time
}
_OBJECT_STORE_BYTES = 100 << 20
_LONGEST_TEMP = 24  # Ray adds about 80 characters to reach a socket, and a socket's path may have 107


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _sweeper(folder: str) -> Iterator[None]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("sweeper.py")), folder]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True) as sweeper:
        assert sweeper.stdout is not None
        sweeper.stdout.readline()  # it knows which processes are not Ray's
        try:
            yield
        finally:
            sweeper.communicate(b"done\n")


@contextmanager
def private_ray(cpus: int, log: Path) -> Iterator[None]:
    """Ray reads its settings as it is imported, so nothing may import it before this."""
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP - 12 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as home,
        environment({**SETTINGS, "RAY_AUTH_TOKEN": secrets.token_hex(32)}),
        _sweeper(home),
        log.open("a", encoding="utf-8") as printed,
        redirect_stdout(printed),  # Ray prints its own troubles there
    ):
        import ray

        # Without this file Ray asks three cloud metadata services where it is, even with statistics off.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n", encoding="utf-8")
        try:
            # With another home, Python would not find packages that were installed with `--user`.
            with environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase(), "RAY_TMPDIR": home}):
                try:
                    ray.init(
                        address="local",
                        num_cpus=cpus,
                        num_gpus=0,
                        object_store_memory=_OBJECT_STORE_BYTES,
                        include_dashboard=False,
                        log_to_driver=False,
                        logging_level=logging.ERROR,
                    )
                except Exception as error:  # Ray raises bare exceptions too
                    cause = str(error).strip().partition("\n")[0]
                    raise NoVerdict(f"Ray did not start ({cause}); `--local` runs without it") from None
            yield
        finally:
            ray.shutdown(wait_for_processes=True)
