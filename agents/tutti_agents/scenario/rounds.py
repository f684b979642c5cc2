"""Keeps a lasting scenario going: begins its model again and again, and notes which checks are in step."""

import math
from collections.abc import Callable, Iterator

from tutti_agents.choices import MOST_STEPS, Cue, Recording
from tutti_agents.judge import Judge, Record
from tutti_agents.program import Node, Wait
from tutti_agents.scenario.terms import Terms
from tutti_agents.totals import check_key
from tutti_agents.user import Action, Player, Script

_COUNT_EVERY_S = 1.0
_STEPS_KEPT = 30  # at least, of the latest, to shrink a failure from


class Rounds:
    def __init__(self, judge: Judge, count: Callable[[], None]) -> None:
        """`count` takes the judge's passed checks into the sums."""
        self._judge, self._count = judge, count
        self._passed_s: dict[str, float] = {}  # by check, when an event had left that it has passed after

    def actions(
        self, script: Script, player: Player, recording: Recording, record: Record, terms: Terms, cue: Cue | None
    ) -> Iterator[Action]:
        judge, state = self._judge, self._judge.state
        has_steps = cue is not None and bool(cue.case.steps)  # such a case ends with them
        until_s = math.inf if has_steps else state.started_s + (terms.lasting_s or 0)
        count_s, sent_s = state.started_s + _COUNT_EVERY_S, state.started_s
        while not script.truncated and state.now_s < until_s:
            first_step = state.step
            player.begin_again()
            for action in script.actions():
                yield action
                if state.now_s >= until_s:
                    script.stop()
                if state.now_s >= count_s:
                    if judge.misheard or judge.unsure:
                        self._passed_s |= dict.fromkeys(judge.passed, sent_s)
                    count_s, sent_s = state.now_s + _COUNT_EVERY_S, judge.sent_s or sent_s
                    self._count()
                    recording.forget(MOST_STEPS if cue else _STEPS_KEPT)
                    record.whole &= not terms.steered  # or the seed would give what is forgotten
                is_stuck, player.is_stuck = player.is_stuck, False
                if is_stuck and isinstance(action, Node) and not action.ready(state):
                    break  # or it would fail there until its time is up
            if state.step == first_step and not script.truncated:  # only its streams do anything
                yield Wait(1.0)
                script.truncated = script.out_of_steps()
        script.truncated &= has_steps

    def weigh(self) -> None:
        """Neither an injected error nor a doubt explains the failure of a check that has passed since."""
        judge, broken = self._judge, self._judge.violation
        if broken and self._passed_s.get(check_key(broken.task, broken.property), -math.inf) > judge.erred_s:
            judge.misheard = judge.unsure = False

    def start_afresh(self) -> None:
        """What has passed so far does not show that the model is still in step."""
        self._count()
        self._passed_s.clear()
