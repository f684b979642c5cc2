"""Starts the applications that a suite names."""

import re
import sys
from pathlib import Path

from tutti.dispatch.process import ManagedProcess
from tutti.suite.schema import PLACEHOLDER, Application
from tutti_agents.transport import Endpoint


def start_application(
    name: str, application: Application, broker: Endpoint, folder: Path, logs: Path, secret: str | None
) -> ManagedProcess:
    """No shell is involved, and placeholders are filled after the command is split, so a value stays one word."""
    values = {
        "broker.host": broker.host,
        "broker.port": str(broker.port),
        "broker.url": broker.url,
        "python": sys.executable,
    }
    command = [PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in application.command]
    environment = {key: PLACEHOLDER.sub(lambda it: values[it[1]], str(text)) for key, text in application.env.items()}
    environment = {"TUTTI_BROKER": broker.url} | environment
    if broker.username is not None:
        login = {"TUTTI_BROKER_USERNAME": broker.username, "TUTTI_BROKER_PASSWORD": broker.password or ""}
        environment = login | environment
    log = logs / f"app-{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.log"
    return ManagedProcess(f"the application `{name}`", command, log, folder, environment, secret)
