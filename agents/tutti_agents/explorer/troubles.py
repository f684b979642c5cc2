"""What exploring can find. Messages that differ only in numbers or in what was typed are one finding."""

from dataclasses import dataclass

from tutti_agents.explorer.screens import gist
from tutti_agents.judge.oracles import Defect, Violation
from tutti_agents.program.definitions import Property

UNCAUGHT_ERROR, SERVER_ERROR, CRASH = "uncaught error", "server error", "crash"
_MOST_KINDS = 100


@dataclass(frozen=True, slots=True)
class Trouble:
    kind: str
    message: str
    detail: str = ""  # where in the code

    def signature(self) -> str:
        return f"{self.kind} {gist(self.message)[:200]}"


class Troubles:
    """Keeps the number of findings bounded, whatever an application puts in its messages."""

    def __init__(self) -> None:
        self._signatures: set[str] = set()

    def violation(self, trouble: Trouble) -> Violation:
        if len(self._signatures) < _MOST_KINDS:
            self._signatures.add(trouble.signature())
        signature = trouble.signature() if trouble.signature() in self._signatures else "others"
        expected = f"no {trouble.kind}"
        return Violation(
            Property.INVARIANT, trouble.kind, 0, Defect.UNTRUE, expected, trouble.message, signature=signature
        )
