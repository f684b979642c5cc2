"""`tutti fit` on what `tutti simulate` wrote, and real receivers' logs beside their fitted profiles.

`python -m benchmarks.fitting` makes the round trips, and `python -m benchmarks.fitting LOG...` the table of logs.
"""

import json
import math
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from benchmarks.measuring import heading, row, tutti
from tutti.fitting.compass_csv import Readings
from tutti.fitting.device import fit_device
from tutti.fitting.logs import Fixes, read_sensor_log
from tutti.fitting.outages import find_outages
from tutti.fitting.stands import longest_stand
from tutti.fitting.wander import covariances, strays_m
from tutti_simulators.gpsd import iso_time
from tutti_simulators.magnetometer import DEVICES
from tutti_simulators.receiver import SKIES

SEEDS = range(8001, 8005)  # none was used while the estimates were worked out
GPS = ("error_m", "memory_s", "satellites", "geometry", "loss_every_s", "loss_s", "reflection_every_s", "reflection_m")
COMPASS = ("noise", "step", "disturbance", "disturbance_every_s")
DEVICES_FOR_IRON, TWINS, LAGS_S = 60, 5, (10, 60)


def simulated(folder: Path, modality: str, form: str, *options: object) -> Path:
    """`simulate` writes neither GPX nor CSV, so those are made from its native events."""
    text = tutti("simulate", modality, "--fast", "--format", "nmea" if form == "nmea" else "native", *options).stdout
    events = (it["data"] | {"t": it["t"] / 1e6} for it in map(json.loads, text.splitlines()))
    if form == "gpx":
        point = '<trkpt lat="{lat}" lon="{lon}"><time>{0}</time><sat>{satellites}</sat><hdop>{hdop}</hdop></trkpt>'
        text = (
            f"<gpx><trk><trkseg>{''.join(point.format(iso_time(it['t']), **it) for it in events)}</trkseg></trk></gpx>"
        )
    elif form == "csv":
        text = "time,x_ut,y_ut,z_ut\n" + "".join("{t},{x_ut},{y_ut},{z_ut}\n".format(**it) for it in events)
    (path := folder / f"simulated.{form}").write_text(text)
    return path


def fitted(folder: Path, log: Path) -> dict[str, Any]:
    """The keys that the log told."""
    (profile := folder / "fitted.toml").unlink(missing_ok=True)
    said = tutti("fit", log, "-o", profile).stdout
    told = {line.split()[0] for line in said.splitlines() if "  fitted:" in line}
    return {key: value for key, value in tomllib.loads(profile.read_text()).items() if key in told} if told else {}


def worst(true: Any, found: Sequence[Any]) -> str:
    if None in found:
        return f"untold in {found.count(None)}"
    pairs = [pair for each in found for pair in zip(np.ravel(true), np.ravel(each), strict=True)]
    off = max((0 if a == b else b / a - 1 if 0 < a < math.inf else math.inf for a, b in pairs), key=abs)
    return f"{off:+.0%}" if off else "exact"


def round_trips(folder: Path, modality: str, forms: Sequence[str], duration: str) -> None:
    named, keys = (SKIES, GPS) if modality == "gps" else (DEVICES, COMPASS)
    heading(f"{modality}, {duration}", *(f"`{key}`" for key in keys))
    for name, profile in named.items():
        options = ("--profile", name, "--duration", duration, "--seed")
        logs = (simulated(folder, modality, forms[seed % len(forms)], *options, seed) for seed in SEEDS)
        fits = [fitted(folder, log) for log in logs]
        row(f"`{name}`", *(worst(getattr(profile, key), [each.get(key) for each in fits]) for key in keys))


def iron(folder: Path) -> None:
    """A shipped profile gives how devices differ, so this fits many, each from two minutes' turning."""
    heading(f"{DEVICES_FOR_IRON} devices", "`hard_iron`", "`soft_iron_share`")
    for name, device in DEVICES.items():
        options = ("--profile", name, "--duration", "2m", "--devices", DEVICES_FOR_IRON, "--seed", SEEDS[0])
        lines, fits = simulated(folder, "magnetometer", "native", *options).read_text().splitlines(), []
        for number in range(DEVICES_FOR_IRON):
            (log := folder / "one.jsonl").write_text("\n".join(it for it in lines if f'"device-{number + 1}"' in it))
            fits.append(fit_device(cast("Readings", read_sensor_log(log)))[1])
        offsets, matrices = (np.array([each[key].value for each in fits]) for key in ("offset", "matrix"))
        # What a level turn shows of the matrix; each of these has the deviation of one entry.
        bends = np.c_[matrices[:, 0, 0] - matrices[:, 1, 1], 2 * matrices[:, 0, 1]] / math.sqrt(2)
        hard, soft = (
            round(math.sqrt(np.mean(each**2)), 4) for each in (offsets[:, :2], np.c_[bends, matrices[:, 2, :2]])
        )
        row(f"`{name}`", worst(device.hard_iron, [hard]), worst(device.soft_iron_share, [soft]))


def steady_part(fixes: Fixes) -> Fixes | None:
    return next((it for it in (fixes, longest_stand(fixes)) if it and strays_m(it)[0] is not None), None)


def figures(path: Path) -> Iterator[float]:
    fixes = cast("Fixes", read_sensor_log(path))
    if part := steady_part(fixes):
        covariance = covariances(part, strays_m(part)[0])
        yield math.sqrt(covariance[0])
        yield from np.interp(LAGS_S, np.arange(len(covariance)) * part.period_s, covariance / covariance[0])
    else:
        yield from (math.nan,) * 3
    yield from np.quantile(fixes.satellites, (0.02, 0.98))
    outages = find_outages(fixes, moves=part is not fixes)
    hours, lost_s = outages.tracked_s / 3600 if outages.is_telling else math.nan, outages.missed.sum() * fixes.period_s
    yield from (len(outages.missed) / hours, lost_s / hours)


def beside(folder: Path, logs: Sequence[Path]) -> None:
    """Each log, and the median of simulated ones that are as long as the part that shows its error."""
    heading("Log", "", "Spread, m", "Correlation at 10 s, 60 s", "Satellites", "Losses an hour", "Keys fitted")
    for log in logs:
        fixes, told = cast("Fixes", read_sensor_log(log)), fitted(folder, log)
        options = ("--profile", folder / "fitted.toml" if told else "open_sky", "--hz", 1 / fixes.period_s)
        length = ("--duration", f"{(steady_part(fixes) or fixes).at_s[-1]:.0f}s", "--seed")
        twins = [[*figures(simulated(folder, "gps", "native", *options, *length, SEEDS[0] + n))] for n in range(TWINS)]
        sides = {"recorded": [*figures(log)], "simulated": [*np.median(twins, axis=0)]}
        for side, (spread, near, far, fewest, most, losses, lost_s) in sides.items():
            cells = f"{spread:.2f}", f"{near:.2f}, {far:.2f}", f"{fewest:.0f} to {most:.0f}"
            shown = ("not known" if "nan" in it else it for it in (*cells, f"{losses:.1f}, of {lost_s:.0f} s in all"))
            keys = (", ".join(f"`{key}`" for key in told) or "none") * (side == "simulated")
            row(f"`{log.name}`" * (side == "recorded"), side, *shown, keys)


def main(logs: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        if logs:
            beside(Path(name), [Path(log).absolute() for log in logs])
        else:
            round_trips(Path(name), "gps", ("nmea", "native", "gpx", "native"), "12h")
            round_trips(Path(name), "magnetometer", ("native", "csv"), "1h")
            iron(Path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
