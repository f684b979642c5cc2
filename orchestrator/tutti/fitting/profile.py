"""Fits a log, and writes the profile with what each figure rests on."""

from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from tutti.errors import BadInput
from tutti.files import write_new
from tutti.fitting.device import fit_device
from tutti.fitting.estimates import Estimate, Estimates
from tutti.fitting.logs import Fixes, read_sensor_log
from tutti.fitting.sky import fit_sky
from tutti.language.source import printable
from tutti.suite.profiles import NAMED, RANGES, USUAL


def write_profile(path: Path, out: Path, hz: float | None = None, unit: str | None = None) -> None:
    log = read_sensor_log(path, hz, unit)
    modality, (subject, found) = ("gps", fit_sky(log)) if isinstance(log, Fixes) else ("magnetometer", fit_device(log))
    heading = [printable(f"{path.name}: {subject}").replace("\n", " "), *log.notes]
    if all(each.value is None for each in found.values()):
        reasons = (f"  {', '.join(keys)}: {why}" for why, keys in groupby(found, lambda key: found[key].basis))
        raise BadInput("\n".join([*heading, *reasons, "This log tells nothing, so no profile was written"]))
    usual, rows = NAMED[modality][USUAL[modality]], _rows(modality, found)
    meanings = {each.name: next(iter(each.metadata.values())) for each in fields(usual)}
    lines = [*(f"# {line}" for line in heading), f'modality = "{modality}"']
    lines += (f"\n# {meanings[key]}\n# {basis[0].upper()}{basis[1:]}\n{key} = {value}" for key, value, basis in rows)
    write_new(out.parent, {out.name: "\n".join(lines) + "\n"})
    print(*heading, *(f"  {f'{key} = {value}':<26}  {basis}" for key, value, basis in rows), sep="\n")
    print(
        f"Wrote {out}, with {sum(each.value is not None for each in found.values())} of {len(rows)} keys from the log"
    )


def _rows(modality: str, found: Estimates) -> list[tuple[str, str, str]]:
    rows, usual = [], NAMED[modality][USUAL[modality]]
    for key, (low, high) in RANGES[modality].items():
        match found[key]:
            case Estimate(None, why):
                rows.append((key, _written(getattr(usual, key)), f"as in {USUAL[modality]}, not fitted: {why}"))
            case Estimate(value, basis):
                kept = np.clip(value, low, high)
                limited = "; cut to what the simulator allows" * bool(np.any(kept != value))
                rows.append((key, _written(kept, 4 if modality == "magnetometer" else 3), f"fitted: {basis}{limited}"))
    return rows


def _written(value: Any, digits: int = 3) -> str:
    if np.ndim(value):
        return f"[{', '.join(_written(each, digits) for each in value)}]"
    return np.format_float_positional(float(f"{round(float(value), 4) + 0.0:.{digits}g}"), trim="-")
