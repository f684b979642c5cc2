import pytest
from hypothesis import HealthCheck, settings

from tests.rig import brokers
from tests.rig.command import Tutti

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def tutti(tmp_path):
    runner = Tutti(tmp_path)
    yield runner
    runner.end_all()


@pytest.fixture
def mosquitto(tmp_path):
    with brokers.mosquitto(tmp_path) as broker:
        yield broker
