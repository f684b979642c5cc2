"""A run's folder, and the files in it that are not the store or a log."""

import time
from pathlib import Path

from tutti.errors import BadInput
from tutti.results.stream import Reporter
from tutti.results.summary import Setup, Summary
from tutti.suite.loading import SUITE_FILE, Loaded

RUNS_FOLDER = "tutti-runs"
SUMMARY_FILE = "summary.json"
STORE_FILE = "run.sqlite"
LOG_FILE = "log.jsonl"


class RunFolder(Reporter):
    def __init__(self, out: Path | None, setup: Setup, loaded: Loaded) -> None:
        self.path = out or Path(RUNS_FOLDER) / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{setup.run}"
        copies = {SUITE_FILE: loaded.text, loaded.suite.model.name: loaded.model.source.text}
        try:
            for name in (SUMMARY_FILE, STORE_FILE, LOG_FILE, *copies):
                if (self.path / name).exists():
                    raise BadInput(
                        f"{self.path} already holds {name}, which a run would overwrite; choose another --out"
                    )
            self.path.mkdir(parents=True, exist_ok=True)
            for name, text in copies.items():
                (self.path / name).write_text(text, encoding="utf-8")
        except OSError as error:
            raise BadInput(f"cannot write the run's folder {self.path}: {error.strerror}") from None

    def end(self, summary: Summary) -> None:
        unfinished = self.path / f"{SUMMARY_FILE}.part"
        unfinished.write_text(summary.model_dump_json(indent=2) + "\n", encoding="utf-8")
        unfinished.replace(self.path / SUMMARY_FILE)
