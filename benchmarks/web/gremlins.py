"""gremlins.js, one action at a time, since a horde ends with its page."""

import asyncio
from collections.abc import AsyncIterator
from random import Random

from benchmarks.web.installing import MODULES
from tutti.exploring.tab import Tab

GREMLINS = "gremlins"
_SPECIES = ("clicker", "formFiller", "toucher", "scroller", "typer")  # equally likely, as by default
# It draws no marks, which would get in the way of its own clicks. The tab answers dialogs, as for the other arms.
_HORDE = """([species, seed]) => gremlins.createHorde({
    randomizer: new gremlins.Chance(seed), mogwais: [], species: [gremlins.species[species]({showAction: null})],
    strategies: [gremlins.strategies.allTogether({nb: 1, delay: 0})],
}).unleash()"""


async def gremlins(tab: Tab, seed: int) -> AsyncIterator[str]:
    """After each action the tab waits for the page, and brings it back if it has left, as for the other arms."""
    source = await asyncio.to_thread((MODULES / "gremlins.js/dist/gremlins.min.js").read_text, encoding="utf-8")
    random = Random(seed)

    async def unleash(species: str) -> None:
        if not await tab.page.evaluate("'gremlins' in window"):
            await tab.page.evaluate(f"() => {{ {source}\n}}")
        await tab.page.evaluate(_HORDE, [species, random.getrandbits(31)])

    while True:
        await tab.attend(unleash(species := random.choice(_SPECIES)))
        yield species
