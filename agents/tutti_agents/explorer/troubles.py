"""What exploring can find. Messages that differ only in numbers or in what was typed are one finding."""

from dataclasses import dataclass

from tutti_agents.explorer.screens import gist

UNCAUGHT_ERROR, SERVER_ERROR, CRASH = "uncaught error", "server error", "crash"


@dataclass(frozen=True, slots=True)
class Trouble:
    kind: str
    message: str
    detail: str = ""  # where in the code

    def signature(self) -> str:
        return f"{self.kind} {gist(self.message)[:200]}"
