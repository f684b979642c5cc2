"""A run's folder, and the files in it that are not the store or a log."""

import fcntl
import os
import time
from pathlib import Path

from tutti.errors import BadInput
from tutti.files import write_whole
from tutti.results.explored_model import export_model
from tutti.results.html import render
from tutti.results.store import STORE_FILE, read_store
from tutti.results.stream import Reporter
from tutti.results.summary import Setup, Summary
from tutti.suite.loading import SUITE_FILE, Loaded

RUNS_FOLDER = "tutti-runs"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
LOG_FILE = "log.jsonl"
EXPLORED_FILE = "explored.ttt"
_RESERVE_FILE = "reserve"
_RESERVE_BYTES = 2 << 20


def new_folder(out: Path | None, setup: Setup, loaded: Loaded | None, *, again: bool = False) -> Path:
    """With `again`, it may hold what an earlier try at this run wrote before its store."""
    path = out or Path(RUNS_FOLDER) / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{setup.run}"
    copies = {SUITE_FILE: loaded.text, loaded.suite.model.name: loaded.model.source.text} if loaded else {}
    copies |= loaded.profiles if loaded else {}
    for name in (SUMMARY_FILE, REPORT_FILE, STORE_FILE, LOG_FILE, EXPLORED_FILE, _RESERVE_FILE, *copies):
        is_ours = again and (name == _RESERVE_FILE or (name in copies and _holds(path / name, copies[name])))
        if (path / name).exists() and not is_ours:
            raise BadInput(f"{path} already holds {name}, which a run would overwrite; choose another --out")
    path.mkdir(parents=True, exist_ok=True)
    for name, text in copies.items():
        write_whole(path / name, text)
    return path


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode(errors="replace")


def _lock(path: Path, mode: int) -> int | None:
    """The kernel lets go of it when its holder ends, however that is."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_in_use(path: Path) -> bool:
    if (descriptor := _lock(path, fcntl.LOCK_SH)) is not None:
        os.close(descriptor)
    return descriptor is None


class RunFolder(Reporter):
    """Holds the folder for one run, with some room on its disk for the summary."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if (descriptor := _lock(path, fcntl.LOCK_EX)) is None:
            raise BadInput(f"the run in {path} is still going on; `tutti report` shows how far it is")
        self._descriptor = descriptor
        (path / _RESERVE_FILE).write_bytes(os.urandom(_RESERVE_BYTES))  # zeros might take no room

    def end(self, summary: Summary) -> None:
        self.free_reserve()
        write_whole(self.path / SUMMARY_FILE, summary.model_dump_json(indent=2) + "\n")
        write_whole(self.path / REPORT_FILE, render(summary, stored := read_store(self.path)))
        if summary.setup.pointer and (model := export_model(stored.totals.sums.atlas, summary.setup.pointer)):
            write_whole(self.path / EXPLORED_FILE, model)
        os.close(self._descriptor)

    def free_reserve(self) -> None:
        (self.path / _RESERVE_FILE).unlink(missing_ok=True)
