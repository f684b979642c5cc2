"""Well-known formats, each written as the tables of a suite."""

import tomllib
from pathlib import Path
from typing import Any

from tutti.errors import BadInput, did_you_mean

_PAYLOADS = {"json", "text", "binary", "cbor", "msgpack", "protobuf", "sparkplug", "encoding", "skip"}


def presets() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}


def with_presets(tables: dict[str, Any], where: object) -> dict[str, Any]:
    """The suite's own keys win, at any depth."""
    chosen = tables["wire"].get("preset", []) if isinstance(tables.get("wire"), dict) else []
    merged: dict[str, Any] = {}
    for name in map(str, chosen if isinstance(chosen, list) else [chosen]):
        if name not in presets():
            fix = did_you_mean(name, presets()) or f"there are {', '.join(presets())}"
            raise BadInput(f"{where}: error: unknown preset `{name}`; {fix}")
        merged = _merged(merged, tomllib.loads(presets()[name].read_text(encoding="utf-8")))
    return _merged(merged, tables)


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    if (
        under.keys() & {"topic", "sparkplug"} and _PAYLOADS & over.keys() - under.keys()
    ):  # a payload of another kind replaces the preset's
        under = {key: value for key, value in under.items() if key not in _PAYLOADS}
    both = {key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict)}
    return under | {
        key: _merged(under[key], value) if key in both and key != "match" else value for key, value in over.items()
    }
