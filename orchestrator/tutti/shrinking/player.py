"""All that shrinking needs of whatever plays its cases."""

from typing import Protocol

from tutti.shrinking.playback import Replay
from tutti_agents.judge import Result


class CasePlayer(Protocol):
    width: int  # how many cases can be played at once

    async def play(self, cue: Replay, tries: int = ...) -> Result:
        """Again, if it is inconclusive."""

    async def see_if_alive(self) -> None:
        """Ends the work if the application has crashed or hung."""


def is_alike(result: Result, failure: Result) -> bool:
    """Whether it is the same failure, down to the output's name, and to whether that was late or missing."""
    one, other = result.violation, failure.violation
    if one is None or other is None or result.kind() != failure.kind():
        return False
    return (one.output, one.late is None) == (other.output, other.late is None)
