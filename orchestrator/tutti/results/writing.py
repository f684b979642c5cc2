"""Says which run's folder cannot be written, and why."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from tutti.errors import BadInput


@contextmanager
def writing(folder: object) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"cannot write the folder {folder}: {getattr(error, 'strerror', None) or error}") from None
