"""The ways a command can end. Each error's text is what the user reads."""

import errno
import shlex
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from enum import IntEnum
from typing import Literal

_REFUSALS = (
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.ENOMEM,
    errno.EACCES,
    errno.EROFS,
    errno.ENAMETOOLONG,
)


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_VERDICT = 3
    INTERRUPTED = 130
    NO_READER = 141  # as a shell reports a command whose pipe was closed


class BadInput(Exception):
    """The command line, the suite or the model is wrong."""


class NoVerdict(Exception):
    """The run cannot go on, through no fault that a check has shown."""


class ApplicationEnded(NoVerdict):
    pass


class ApplicationFailed(ApplicationEnded):
    """By its own doing. That is a finding if it had been ready."""

    def __init__(self, text: str, how: Literal["crash", "hang"], name: str = "", output: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.how, self.name, self.output = how, name, list(output)


class Failed(Exception):
    """The application has failed, and the error's text is all that there is to show."""


class Interrupted(Exception):
    pass


def unforeseen(error: Exception) -> NoVerdict:
    """What the machine refused, or else a defect of Tutti's, whose traceback is printed for whoever mends it."""
    if isinstance(error, MemoryError):
        return NoVerdict("Tutti ran out of memory")
    if isinstance(error, OSError) and error.errno in _REFUSALS:
        return NoVerdict(f"Tutti cannot go on: {error.strerror}{f' ({error.filename})' if error.filename else ''}")
    traceback.print_exception(error)
    return NoVerdict(f"Tutti itself failed with {type(error).__name__}; please report this, with its traceback")


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of a library that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        fix = shlex.join([sys.executable, "-m", "pip", "install", f"tutti-ttt[{extra}]"])
        raise BadInput(f"{purpose} needs {error.name}, from the extra `{extra}`; run: {fix}") from None


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(word.casefold()[:100], by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    return (close := nearest(word, known)) and f"did you mean `{close}`?"
