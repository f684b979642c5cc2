import gc

import pytest
from hypothesis import HealthCheck, settings

from tests.rig import brokers
from tests.rig.command import Tutti
from tests.rig.fork_server import ForkServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would look through every library and test
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    with ForkServer(tmp_path_factory.mktemp("fork-server") / "errors.txt") as server:
        yield server


@pytest.fixture
def tutti(request, tmp_path):
    """A slow test starts each command cold, as a user does, so that an import that is missing shows too."""
    is_slow = request.node.get_closest_marker("slow")
    runner = Tutti(tmp_path, None if is_slow else request.getfixturevalue("fork_server"))
    yield runner
    runner.end_all()


@pytest.fixture
def mosquitto(tmp_path):
    with brokers.mosquitto(tmp_path) as broker:
        yield broker
