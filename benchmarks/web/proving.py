"""Shows that each defect is where it is said to be, and no nearer."""

import asyncio
from collections.abc import Sequence

from benchmarks.measuring import heading, row
from benchmarks.web.applications import Application, Defect, Step
from benchmarks.web.metering import opened

_PATIENCE_MS = 15_000  # for a control to be there
_AFTER_S = 0.5  # for an error that is late


async def _shown_after(application: Application, steps: Sequence[Step]) -> list[set[str]]:
    """The markers so far, on loading and after each step."""
    async with opened(application) as tab:
        tab.page.set_default_timeout(_PATIENCE_MS)
        shown = [set(tab.markers)]
        for step in steps:
            await step(tab.page)
            await tab.attend(asyncio.sleep(_AFTER_S))
            shown.append(set(tab.markers))
        return shown


async def _objection(application: Application, defect: Defect) -> str:
    *before, last = await _shown_after(application, defect.path)
    if any(before):
        return f"it shows after only {[bool(each) for each in before].index(True)}"
    if last != {defect.marker}:
        return f"the path shows {', '.join(sorted(last)) or 'nothing'}"
    if defect.refused and any(await _shown_after(application, defect.refused)):
        return "it shows when the form is refused"
    return ""


def prove(applications: Sequence[Application]) -> bool:
    heading("Defect", "Actions", "A refused form was tried", "Proven")
    objections = []
    for application in applications:
        for defect in application.defects:
            objections.append(objection := asyncio.run(_objection(application, defect)))
            proven = f"no: {objection}" if objection else "yes"
            row(defect.marker, len(defect.path), "yes" if defect.refused else "", proven)
    return not any(objections)
