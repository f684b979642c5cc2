"""What a command shows of a run: on the terminal, and through the reporters that the user asked for."""

from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tutti.errors import Exit
from tutti.language.source import json_for_terminal
from tutti.results.console import print_summary
from tutti.results.junit import Junit
from tutti.results.stream import Reporter
from tutti.results.summary import Summary
from tutti.results.wording import sentence

STDERR = Console(stderr=True, highlight=False)


@dataclass(frozen=True, slots=True)
class Showing:
    json: bool = False
    junit: Path | None = None
    metrics: tuple[str, int] | None = None  # where to listen
    verbose: bool = False

    def reporters(self) -> list[Reporter]:
        reporters: list[Reporter] = [] if self.junit is None else [Junit(self.junit)]
        if self.metrics is not None:
            from tutti.results.metrics import Metrics

            reporters.append(Metrics(*self.metrics))
        return reporters


def say(line: str) -> None:
    STDERR.print(Text(line), soft_wrap=True)


def show(summary: Summary, *, json: bool, verbose: bool = False) -> None:
    if json:
        print(json_for_terminal(summary.model_dump_json(indent=2)))
    elif summary.events_sent or summary.findings or summary.verdict == "running":
        print_summary(Console(highlight=False), summary, verbose=verbose)
    if summary.reason is not None:
        say(sentence(summary.reason))


def show_again(summary: Summary, reporters: list[Reporter], showing: Showing) -> Exit:
    """For a run that is resumed when it has ended."""
    say("Nothing is left to run.")
    for reporter in reporters:
        reporter.end(summary)
    show(summary, json=showing.json, verbose=showing.verbose)
    return summary.exit()
