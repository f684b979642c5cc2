"""Loads what a command's PATH names."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tutti.language.compiler import Compiled, compile_file

if TYPE_CHECKING:
    from tutti.suite.loading import Loaded


def show_warnings(model: Compiled, notes: tuple[str, ...] = ()) -> None:
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    if model.source.warnings:
        print(model.source.report(), end="\n\n", file=sys.stderr)


def load_model(path: Path) -> tuple[Compiled, "Loaded | None"]:
    """A model on its own, or that of a suite, with the suite."""
    loaded = None
    if path.is_dir() or path.suffix.lower() == ".toml":
        from tutti.suite.loading import load_suite

        loaded = load_suite(path)
    model = loaded.model if loaded else compile_file(path)
    show_warnings(model, loaded.notes if loaded else ())
    return model, loaded


def check_model(path: Path) -> "Loaded | None":
    model, loaded = load_model(path)
    warnings = len(model.source.warnings)
    said = f", with {warnings} warning{'s' * (warnings != 1)}" if warnings else ""
    print(f"{path}: no errors{said}")
    return loaded
