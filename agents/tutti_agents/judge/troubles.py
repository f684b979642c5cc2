"""Turns what exploring finds into violations."""

from tutti_agents.explorer.troubles import Trouble
from tutti_agents.judge.verdicts import Defect, Violation
from tutti_agents.program.definitions import Property

_MOST_KINDS = 100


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
