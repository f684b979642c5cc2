import math
from dataclasses import replace

from tutti.shrinking.suspects import Suspect, narrow
from tutti_agents.choices import Case, Step
from tutti_agents.judge import Job, Result, Verdict


def suspect(index, *tasks):
    case = Case(1, index, tuple(Step(task, {}, 0) for task in tasks))
    return Suspect(case, Result(Job(index), "", Verdict.INCONCLUSIVE), index, math.inf)


def test_one_that_a_trial_cut_short_is_still_tried_whole_beside_the_others():
    def trial(cases):
        """It takes two that stay, and a third. The death comes before anyone has rested."""
        if len(cases) < 3 or sum("rest" in case.tasks() for case in cases) < 2:
            return None
        return [replace(suspect(case.index), case=replace(case, steps=case.steps[:1])) for case in cases]

    suspects = [suspect(index, "wave", *["rest"] * (index in (0, 7))) for index in range(8)]
    found = {each.case.index for each in narrow(trial, suspects, math.inf)}
    assert (len(found), found > {0, 7}) == (3, True)
