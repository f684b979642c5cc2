"""All that shrinking needs of whatever plays its cases."""

from typing import Protocol

from tutti_agents.choices import Cue
from tutti_agents.judge import Result


class CasePlayer(Protocol):
    width: int  # how many cases can be played at once

    async def play(self, cue: Cue, tries: int = ...) -> Result:
        """Again, if it is inconclusive."""
