"""What all the failures of one kind have in common, from which kinds with one cause can be told."""

import re
from typing import Self

from pydantic import BaseModel

from tutti_agents.judge import Defect, Evidence, Result
from tutti_agents.wire import CONTROL

_SAMPLES = 10
_LOOKED_AT = 8  # of a scenario's last events
Span = tuple[float, float]


class Clues(BaseModel):
    outputs: list[str]  # the first is that of the scenario that the finding shows
    events: list[str]  # that each trial that failed had sent
    smallest: tuple[int, int]  # the fewest events of such a trial, and then tasks of its scenario
    problem: str  # of a malformed output, without its particulars; or the event that a death followed
    late_s: Span | None  # None unless each came late
    repeat_s: Span | None  # None unless each was an output that had come just before
    gaps_s: list[list[float]]  # for a few, from each event of the last step to each before it
    listen_s: float | None  # if an output was surplus whatever the gaps, the longest after an event that it came
    unrivalled: bool  # whether each was late while nobody had a prompt reply
    is_uniform: bool = True  # whether each is as good as another to shrink
    needs_others: bool = False  # whether it does not come back in a session alone

    @classmethod
    def of(cls, result: Result) -> Self:
        broken, trace = result.violation, result.trace
        assert broken is not None
        sent = [each for each in trace if each.sent and each.modality != CONTROL][-_LOOKED_AT:]
        gaps_s = [b.at_s - a.at_s for b in sent for a in sent if b.step == sent[-1].step and a.at_s < b.at_s]
        is_surplus = broken.defect is Defect.UNWANTED and bool(sent) and not trace[-1].sent
        twin = next((each for each in trace[-2::-1] if (each.sent, each[3:5]) == (False, trace[-1][3:5])), None)
        late_s = broken.late and broken.late[1] - broken.late[0].due_s
        problem = re.sub(r'[\d,]+|[:"{\[].*', "", broken.got) if broken.defect is Defect.MALFORMED else broken.signature
        return cls(
            outputs=[broken.output],
            events=sorted(set(broken.sketch.events)) if broken.sketch else [],
            smallest=(len(broken.sketch.events) if broken.sketch else 0, len(result.tasks)),
            problem=problem,
            late_s=None if late_s is None else (late_s, late_s),
            repeat_s=(trace[-1].at_s - twin.at_s,) * 2 if is_surplus and twin else None,
            gaps_s=[[round(each, 4) for each in gaps_s]] if trace else [],
            listen_s=trace[-1].at_s - sent[-1].at_s if is_surplus and broken.evidence() is not Evidence.GAP else None,
            unrivalled=result.stall is not None,
        )

    def add(self, other: "Clues", *, is_shown: bool) -> None:
        names = (*other.outputs, *self.outputs) if is_shown else (*self.outputs, *other.outputs)
        self.outputs = list(dict.fromkeys(names))[:_SAMPLES]
        self.is_uniform &= len(self.outputs) == 1 and (self.late_s is None) == (other.late_s is None)
        self.events = [each for each in self.events if each in other.events]
        self.late_s = _joined(self.late_s, other.late_s)
        self.smallest = min(self.smallest, other.smallest)
        self.unrivalled &= other.unrivalled
        if other.gaps_s:  # else it came without its trace
            self.repeat_s, self.gaps_s = _joined(self.repeat_s, other.repeat_s), (self.gaps_s + other.gaps_s)[:_SAMPLES]
            self.listen_s = max((each for each in (self.listen_s, other.listen_s) if each is not None), default=None)


def _joined(one: Span | None, other: Span | None) -> Span | None:
    return one and other and (min(one[0], other[0]), max(one[1], other[1]))
