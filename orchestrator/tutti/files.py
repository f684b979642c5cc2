"""Reads the text files that users write, and writes ours."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutti.errors import BadInput

MAX_FILE_BYTES = 4 << 20


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and with any line ending."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: this file is not UTF-8 ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(text) > MAX_FILE_BYTES:
        raise BadInput(f"{path}: this file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    if "\0" in text:
        raise BadInput(f"{path}: this file is not UTF-8 text (it holds zero bytes); save it as UTF-8")
    return text


def parse_toml(text: str) -> dict[str, Any]:
    """The error does not quote the line, which may hold a secret."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = ""
        if place := re.search(r"line (\d+), column (\d+)", str(error)):
            found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
            hint = "" if found.isascii() else f"; the character there is a {unicodedata.name(found, 'control').lower()}"
        raise BadInput(f"this is not valid TOML: {error}{hint}") from None


def write_whole(path: Path, content: str | bytes) -> None:
    """A reader finds the old file or the new one, and never a part."""
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_new(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Overwrites nothing."""
    try:
        if taken := [name for name in files if (folder / name).exists()]:
            raise BadInput(f"{folder} already has {', '.join(taken)}; nothing was written")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_whole(folder / name, content)
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
