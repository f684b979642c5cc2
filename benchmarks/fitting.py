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
from tutti.fitting.estimates import span
from tutti.fitting.logs import Fixes, read_sensor_log
from tutti.fitting.outages import find_outages
from tutti.fitting.wander import covariances, strays_m
from tutti_simulators.gpsd import iso_time
from tutti_simulators.magnetometer import DEVICES
from tutti_simulators.receiver import SKIES

SEEDS = range(7001, 7005)  # none was used while the estimates were worked out
GPS = ("error_m", "memory_s", "satellites", "geometry", "loss_every_s", "loss_s", "reflection_every_s", "reflection_m")
COMPASS = ("noise", "step", "disturbance", "disturbance_every_s")
DEVICES_FOR_IRON, TWINS, LAGS_S, WINDOW_S = 60, 5, (10, 60), 30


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


def _local_strays_m(fixes: Fixes) -> Any:
    """From a parabola through each half minute, which leaves the quick part of the error, and of the movement."""
    strays, windows = fixes.places_m(), fixes.at_s // WINDOW_S
    for window in np.unique(windows):
        at_s = fixes.at_s[within := windows == window] % WINDOW_S
        strays[within] -= np.polyval(np.polyfit(at_s, strays[within], 2), at_s) if len(at_s) > 3 else strays[within]
    return strays


def figures(path: Path, *, moves: bool) -> Iterator[float]:
    fixes = cast("Fixes", read_sensor_log(path))
    strays, outages = _local_strays_m(fixes) if moves else strays_m(fixes)[0], find_outages(fixes, moves=moves)
    covariance = covariances(fixes, strays)
    yield math.sqrt(covariance[0])
    lags_s = np.arange(len(covariance)) * fixes.period_s
    yield from np.interp((2, 4) if moves else LAGS_S, lags_s, covariance / covariance[0])
    yield from np.quantile(fixes.satellites, (0.02, 0.98))
    yield from (len(outages.missed), outages.missed.sum() * fixes.period_s) if outages.is_telling else (math.nan,) * 2


def beside(folder: Path, logs: Sequence[Path]) -> None:
    """Each log, and the median of simulated ones as long."""
    heading("Log", "", "Spread, m", "Correlation", "Satellites", "Losses", "Keys fitted")
    for log in logs:
        fixes = cast("Fixes", read_sensor_log(log))
        told, moves = fitted(folder, log), strays_m(fixes)[0] is None
        options = ("--profile", folder / "fitted.toml" if told else "open_sky", "--hz", 1 / fixes.period_s)
        length = ("--duration", f"{fixes.at_s[-1]:.0f}s", "--seed")
        twins = [
            [*figures(simulated(folder, "gps", "native", *options, *length, SEEDS[0] + number), moves=moves)]
            for number in range(TWINS)
        ]
        sides = {"recorded": [*figures(log, moves=moves)], "simulated": [*np.median(twins, axis=0)]}
        for side, (spread, near, far, fewest, most, losses, lost_s) in sides.items():
            title = f"`{log.name}`, {span(fixes.at_s[-1])}, {'moving' if moves else 'still'}" * (side == "recorded")
            cells = (
                f"{spread:.2f}",
                f"{near:.2f}, {far:.2f}",
                f"{fewest:.0f} to {most:.0f}",
                f"{losses:.0f}, {lost_s:.0f} s",
            )
            keys = ", ".join(f"`{key}`" for key in told) * (side == "simulated")
            row(title, side, *("not known" if "nan" in cell else cell for cell in cells), keys)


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
