"""How a run was asked for."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from tutti.dispatch.web_target import Target
from tutti.results.summary import Setup


@dataclass(frozen=True, slots=True)
class Options:
    """What the command line says. None leaves the choice to the suite."""

    scenarios: int | None = None
    concurrency: int | None = None
    workers: int | None = None
    seed: int | None = None
    max_steps: int | None = None
    brokers: tuple[str, ...] = ()
    no_app: bool = False
    local: bool = False
    ray: str | None = None
    duration_s: float | None = None
    rate: float | None = None
    scenario_duration_s: float | None = None
    keep_going: bool = False
    thresholds: tuple[str, ...] = ()
    until: str | None = None
    virtual: bool = False
    no_shrink: bool = False
    app_arguments: tuple[tuple[str, str], ...] = ()  # by name, for each of the suite's applications


class Start(BaseModel):
    """What the store keeps of it, for `resume`, `replay` and `shrink`. It holds no credentials."""

    suite: Path
    options: Options
    setup: Setup
    target: Target | None = None  # of `tutti explore`
    suite_from_run: Path = Path()  # the way to it from the run's folder

    def find_suite(self, folder: Path) -> Path:
        """Where it was, unless it has moved together with the run's folder, as in a clone on another machine."""
        moved = (folder / self.suite_from_run).resolve()
        return moved if moved.is_file() and not self.suite.exists() else self.suite
