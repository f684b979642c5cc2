from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def fit(
    file: Annotated[Path, Argument(help="An NMEA or GPX log, a CSV of compass readings, or what `simulate` wrote.")],
    out: Annotated[Path, Option("--out", "-o", metavar="PROFILE", help="A new file, such as mine.toml.")],
    hz: Annotated[
        float | None, Option(metavar="F", min=0.001, max=10_000, help="Readings a second, of a CSV with no times.")
    ] = None,
    unit: Annotated[
        str | None, Option("--unit", metavar="UNIT", help="Of a CSV that does not say: uT, nT, mG, G or T.")
    ] = None,
) -> None:
    """Estimate a GPS or compass profile from a real sensor's log, for suites and `simulate`."""
    from tutti.fitting.profile import write_profile

    write_profile(file, out, hz, unit)
