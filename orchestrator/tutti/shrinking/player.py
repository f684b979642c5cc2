"""All that shrinking needs of whatever plays its cases."""

from typing import Protocol

from tutti.shrinking.playback import Replay
from tutti_agents.judge import Result


class CasePlayer(Protocol):
    width: int  # how many cases can be played at once

    async def play(self, cue: Replay, tries: int = ...) -> Result:
        """Again, if it is inconclusive."""
