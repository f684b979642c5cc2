"""Starts the applications that a suite names."""

import re
import sys
from pathlib import Path

from tutti.dispatch.process import ManagedProcess
from tutti.suite.schema import PLACEHOLDER, Application
from tutti_agents.runtime import secret_pattern
from tutti_agents.transport import Endpoint


def start_application(
    name: str, application: Application, broker: Endpoint, folder: Path, logs: Path
) -> ManagedProcess:
    """No shell is involved, and placeholders are filled after the command is split, so a value stays one word."""
    values = {
        "broker.host": broker.host,
        "broker.port": str(broker.port),
        "broker.url": broker.url,
        "python": sys.executable,
    }
    command = [PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in application.command]
    environment = {"TUTTI_BROKER": broker.url}
    if broker.username is not None:
        environment |= {"TUTTI_BROKER_USERNAME": broker.username, "TUTTI_BROKER_PASSWORD": broker.password or ""}
    log = logs / f"app-{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.log"
    secret = secret_pattern(broker.password, broker.username) if broker.password else None
    return ManagedProcess(f"the application `{name}`", command, log, folder, environment, secret)
