"""What an exploration needs besides its totals in order to go on. The store commits the two together."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from tutti.errors import BadInput
from tutti.results.store import STORE_FILE, read_bookmark
from tutti_agents.explorer import Memory, Move

FORMAT = 1


class Wishes(BaseModel):
    """Of the command line."""

    steps: int
    browsers: int = 1
    weights: Path | None = None
    shrink: bool = True
    save: bool = False


class Outing(BaseModel):
    """A scenario that has not ended."""

    tasks: list[str] = []  # its first moves
    has_failed: bool = False
    duration_s: float = 0


class _Format(BaseModel):
    format: int = FORMAT


class Bookmark(_Format):
    wishes: Wishes
    memory: Memory = Field(default_factory=Memory)
    outings: dict[int, Outing] = {}  # by scenario
    direct: dict[str, list[Move]] = {}  # by kind of finding, its path without the loops
    shortened: list[str] = []  # kinds of finding
    is_finished: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        report = f"`tutti report {folder}` shows what it found"
        if (text := read_bookmark(folder)) is None:
            raise BadInput(f"this exploration cannot be resumed: as in Tutti 0.1.0, its search was not kept; {report}")
        try:
            if (version := _Format.model_validate_json(text).format) > FORMAT:
                raise BadInput(f"the search in {folder / STORE_FILE} has format {version}, which needs a newer Tutti")
            return cls.model_validate_json(text)
        except ValidationError:
            raise BadInput(f"the search in {folder / STORE_FILE} cannot be read; {report}") from None
