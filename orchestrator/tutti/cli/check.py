import atexit
import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def check(
    path: Annotated[Path, Argument(help="A model, a suite, or a folder with tutti.toml.")],
    against: Annotated[
        Path | None, Option(metavar="FILE", help="List this recording's messages that match no table.")
    ] = None,
) -> None:
    """Report every error in a model or a suite. Needs no broker."""
    # Editors run this at each save, and the collector would take a quarter of its time, most of that on exit.
    gc.disable()
    atexit.register(gc.freeze)
    from tutti.suite.models import check_model

    loaded = check_model(path)
    if against is not None:
        from tutti.traffic.against import show_unmatched

        show_unmatched(loaded, against)
