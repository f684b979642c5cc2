"""Has a scenario stay for a shared heartbeat that is overdue, as each may be too brief to miss it alone."""

import math

from tutti_agents.choices import Cue
from tutti_agents.program import Program
from tutti_agents.wire import Dialect, Mapped


class Pulse:
    def __init__(self, dialect: Dialect) -> None:
        self._heard_s = dialect.shared_s if isinstance(dialect, Mapped) else {}
        self._asked_s: dict[str, float] = {}

    def unheard(self, program: Program, cue: Cue | None, now_s: float) -> list[str]:
        """The outputs that a scenario which begins now is to stay for. One scenario in each period is enough."""
        outputs = []
        for rule in program.beats:
            if (heard_s := self._heard_s.get(program.without_role(rule.expected))) is None:
                continue
            if cue is not None:
                outputs += [rule.expected] * cue.case.stays
            elif now_s - max(heard_s, self._asked_s.get(rule.expected, -math.inf)) > rule.within_s:
                self._asked_s[rule.expected] = now_s
                outputs.append(rule.expected)
        return outputs
