"""Holds each result until the application is known to have outlived its scenario, and finds out if it hangs.

Silence passes some checks and fails others. Neither verdict is the scenario's if the application was gone by then.
"""

import asyncio
import math
from collections.abc import Callable
from dataclasses import replace

from tutti_agents.judge import Defect, Result, Verdict, in_words
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.stalls import Stalls

_OUTLIVED_S = 0.2  # what comes sooner after an event may have been on its way already
_SETTLING_S = 0.3  # for the rest of a stall's replies to come, or the end of a process to be seen
Rap = Callable[[], bool]  # tries to make the application say something; False if there is no way to just now


class Vigil:
    def __init__(self, wires: Connections, deadline_s: float, wake: Callable[[], None]) -> None:
        """`wake` is called when a knock has ended."""
        self._wires, self._deadline_s, self._wake, self._now = wires, deadline_s, wake, wires.scheduler.now
        self.stalls = Stalls(deadline_s)
        if wires.mapped:  # a native scenario waits until the application is heard
            wires.long_silence_s, wires.on_silence = deadline_s, self.stalls.note_silence
        self.rap: Rap | None = None  # for an application's own formats, which have no handshake to knock with
        self.held: list[tuple[float, Result]] = []
        self.knocking: asyncio.Task[None] | None = None
        self._knocked_s = -math.inf  # when the latest knock that ended began

    def hold(self, result: Result) -> bool:
        """False if it can be told at once."""
        if holds := result.violation is not None or (result.verdict is Verdict.PASSED and self._is_open(result)):
            self.held.append((self._now(), result))
        if result.violation is not None and result.violation.defect is Defect.UNANSWERED:
            self.stalls.note_unanswered(result)
        return holds

    def release(self, *, ending: bool) -> list[Result]:
        """With `ending`, no scenario is left that would make the application speak."""
        wires, now_s, held, self.held, free = self._wires, self._now(), self.held, [], []
        can_knock = not wires.mapped or self.rap is not None
        for since_s, result in held:
            is_open, is_new = self._is_open(result), now_s < since_s + _SETTLING_S
            # A scenario that was played for another purpose is too weak a probe to overturn a pass by itself.
            if is_open and can_knock and (result.violation or not wires.mapped):
                if ending or now_s > max(wires.heard_s or 0, result.sent_s) + self._deadline_s:
                    self.suspect()
            elif is_open and can_knock:
                is_open = bool(self.knocking) or (not ending and now_s < since_s + wires.wiring.ready_timeout_s)
            elif is_open or result.violation:
                is_open = False
            else:
                is_new = False
            if is_open or is_new:
                self.held.append((since_s, result))
            else:
                free.append(self.placed(result))
        return free

    def give_up(self, death: str | None) -> list[Result]:
        """All that is held. What the application's death leaves open is to run again."""
        held, self.held = self.held, []
        return [
            replace(result, verdict=Verdict.INCONCLUSIVE, violation=None, cause=death, disrupted=True, record=None)
            if death and self._is_open(result) and not result.interim
            else self.placed(result)
            for _, result in held
            if not (death and self._is_open(result) and result.interim)
        ]

    def placed(self, result: Result) -> Result:
        if result.violation is not None and result.violation.defect is not Defect.MALFORMED:
            result.stall = self.stalls.around(result)
        return result

    def suspect(self) -> None:
        """Find out whether it is still there. If it is not, nothing more can be judged."""
        if self.knocking is None and not self._wires.halted():
            self.knocking = asyncio.create_task(self._require_answer())

    def close(self) -> None:
        if self.knocking is not None:
            self.knocking.cancel()

    def _is_open(self, result: Result) -> bool:
        broken = result.violation
        rests_on_silence = broken is None or (broken.defect is Defect.UNANSWERED and broken.late is None)
        return rests_on_silence and result.sent_s > max((self._wires.heard_s or 0) - _OUTLIVED_S, self._knocked_s)

    async def _require_answer(self) -> None:
        wires, began_s, patience_s = self._wires, self._now(), self._wires.wiring.hang_s
        answered, raps = await wires.knock(patience_s, self.rap)
        if answered and wires.heard_s is not None and not wires.mapped:
            net_s = wires.heard_s - began_s - wires.delays.about(began_s, wires.heard_s)
            self.stalls.note(began_s, wires.heard_s, net_s, net_s > self._deadline_s)
        elif raps and not answered and not wires.halted():
            ignored = "what it had answered before" if wires.mapped else "a new session's `start`"
            wires.dead = f"the application stopped answering: for {in_words(patience_s)} it ignored even {ignored}"
        self._knocked_s, self.knocking = self._knocked_s if wires.halted() else began_s, None
        self._wake()
