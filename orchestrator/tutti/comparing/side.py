"""One of the two runs, read without a change to its folder."""

import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tutti.errors import BadInput, NoVerdict
from tutti.files import parse_toml, read_text
from tutti.results.folder import is_in_use
from tutti.results.store import STORE_FILE, Stored, read_store
from tutti.results.summary import Summary
from tutti.suite.loading import SUITE_FILE

_JOURNAL_FILE = f"{STORE_FILE}-wal"
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*[\s\S]*?\*/')


@dataclass(frozen=True, slots=True)
class Side:
    summary: Summary
    stored: Stored
    model: str | None  # its `essence`, if the folder has a copy

    def has_verdict(self) -> bool:
        return self.summary.verdict in ("passed", "failed")


def essence(model: str) -> str:
    """Without its comments and its layout."""
    return "".join(_COMMENT.sub(r"\1", model).split())


def read_sides(*folders: Path) -> list[Side]:
    """A folder that is no run's is told of before a run that is empty."""
    stores = list(map(_read, folders))
    return list(map(_side, folders, stores))


def _read(folder: Path) -> Stored:
    try:
        return _read_untouched(folder)
    except OSError as error:
        raise BadInput(f"{folder} cannot be read: {error.strerror}") from None
    except (ValueError, TypeError):
        raise BadInput(f"{folder / STORE_FILE} cannot be read: it is damaged") from None


def _side(folder: Path, stored: Stored) -> Side:
    if (summary := stored.summary) is None or not (summary.checks or summary.findings or summary.latency_ms):
        raise NoVerdict(f"the run in {folder} has nothing to compare: it made no check, and timed no reply")
    summary.locate(folder)
    model = None
    with suppress(BadInput):
        model = essence(read_text(folder / Path(str(parse_toml(read_text(folder / SUITE_FILE)).get("model"))).name))
    return Side(summary, stored, model)


def _read_untouched(folder: Path) -> Stored:
    """Even to read, SQLite would put files beside the store, or rebuild those that a killed run left."""
    if not (folder / STORE_FILE).is_file() or is_in_use(folder):
        return read_store(folder)
    if not (folder / _JOURNAL_FILE).is_file():
        return read_store(folder, immutable=True)
    with tempfile.TemporaryDirectory() as copy:
        for name in (STORE_FILE, _JOURNAL_FILE):
            shutil.copyfile(folder / name, Path(copy) / name)
        try:
            return read_store(Path(copy))
        except BadInput as error:
            raise BadInput(str(error).replace(copy, str(folder))) from None
