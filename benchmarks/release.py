"""The release's code, so that a benchmark can run it beside today's."""

import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMIT = "39d7f04"  # of 0.1.0
_PACKAGES = ("agents", "orchestrator", "modality_simulators")


@contextmanager
def release() -> Iterator[dict[str, str]]:
    """An environment in which Python imports the release's packages, in Ray's workers too. It needs a git clone."""
    command = ["git", "archive", COMMIT, *_PACKAGES]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield {**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(folder) / each) for each in _PACKAGES)}
