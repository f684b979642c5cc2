from pathlib import Path
from typing import Annotated

from typer import Option


def record(
    broker: Annotated[str, Option(metavar="URL", help="mqtt://, mqtts://, ws:// or wss://.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A new file, of JSON lines.")],
    topic: Annotated[list[str] | None, Option(metavar="FILTER", help="What to record. By default, `#`.")] = None,
    duration: Annotated[str | None, Option(metavar="D", help="Such as 10m. By default, until Ctrl-C.")] = None,
    ca_file: Annotated[Path | None, Option(metavar="FILE", help="Who signed the broker's certificate.")] = None,
) -> None:
    """Write down a broker's traffic, for `learn`. Publishes nothing."""
    from tutti.cli import values
    from tutti.traffic import recorder

    recorder.record(broker, topic or [], values.duration_s("--duration", duration), out, ca_file)
