"""Draws the manual's plot of each simulator. Needs matplotlib and espeak-ng."""

import io
import wave
from random import Random

import numpy as np
from matplotlib import pyplot

from tests.rig.needs import ROOT
from tutti_simulators import Body, Gesture, Gps, Magnetometer, Mouse, Speech, geodesy


def device(kind, seed=1, body=None, **settings):
    return kind(body or Body(), Random(seed), kind.settings_type(level="device", **settings))


def metres(fix):
    distance_m, bearing_deg = geodesy.course(Body().lat, Body().lon, fix["lat"], fix["lon"])
    return distance_m * np.sin(np.radians(bearing_deg)), distance_m * np.cos(np.radians(bearing_deg))


def gps(left, right):
    for profile, colour in (("city", "C1"), ("open_sky", "C0"), ("ideal", "k")):
        walker, fixes = device(Gps, 4, profile=profile), []
        for _ in range(3):
            walker.body.turn(90)
            fixes += [sample.data for sample in walker.render("fix", walk=150, speed=1.4).samples]
        left.plot(*zip(*map(metres, fixes)), ".", color=colour, markersize=2, label=profile)
    left.set(title="One walk, a fix a second", xlabel="east (m)", ylabel="north (m)", aspect="equal")
    left.legend(markerscale=4, loc="center left", bbox_to_anchor=(1, 0.5))
    standing = device(Gps, 5, profile="city")
    fixes = [standing.sample("fix", 1.0) for _ in range(600)]
    right.plot([np.hypot(*metres(fix.data)) if fix else np.nan for fix in fixes], "C1", label="error")
    right.plot([fix.data["accuracy_m"] if fix else np.nan for fix in fixes], "k", label="accuracy_m")
    right.set(title="Standing in a city: drift, jumps, lost fixes", xlabel="time (s)", ylabel="m")
    right.legend()


def magnetometer(left, right):
    for profile in ("calibrated", "uncalibrated"):
        readings = [s.data for s in device(Magnetometer, 3, profile=profile, hz=100).render("h", turn=360).samples]
        left.plot(*([each[axis] for each in readings] for axis in ("x_ut", "y_ut")), ".", markersize=3, label=profile)
    left.set(title="A full turn", xlabel="x (µT)", ylabel="y (µT)", aspect="equal")
    left.legend(markerscale=3, loc="center left", bbox_to_anchor=(1, 0.5))
    compass = device(Magnetometer, body=Body(heading_deg=90), profile="indoors")
    right.plot(
        np.arange(1500) / 25, [compass.sample("h", 0.04).data["heading_deg"] for _ in range(1500)], linewidth=0.7
    )
    right.set(title="Facing east indoors: passing disturbances", xlabel="time (s)", ylabel="heading (°)")


def mouse(left, right):
    for seed, (x, y, width) in enumerate([(1700, 200, 20), (300, 850, 60), (1250, 800, 150)]):
        path = device(Mouse, seed).render("move", x=x, y=y, width=width).samples[:-1]
        xs, ys = (np.array([sample.data[axis] for sample in path]) for axis in ("clientX", "clientY"))
        left.add_patch(pyplot.Rectangle((x - width / 2, y - width / 2), width, width, fill=False))
        left.plot(xs, ys, ".", markersize=3)
        right.plot([s.offset_s for s in path[1:]], np.hypot(np.diff(xs), np.diff(ys)) * 125, label=f"{width} px target")
    left.set(title="Three reaches at 125 Hz", xlim=(0, 1920), ylim=(1080, 0), xlabel="px", aspect="equal")
    right.set(title="Their speed: a thrust, then a correction", xlabel="time (s)", ylabel="px/s")
    right.legend()


def gesture(left, right):
    for axes, names in ((left, ("circle", "swipe_right")), (right, ("pinch", "rotate"))):
        for colour, name in enumerate(names):
            for seed in range(5):
                raw = device(Gesture, seed).render(name, x=0.27 + 0.46 * colour, y=0.5).samples[:-1]
                for finger in zip(*([(t["x"], t["y"]) for t in sample.data["touches"]] for sample in raw)):
                    axes.plot(*zip(*finger), f"C{seed}", linewidth=1)
                    axes.plot(*finger[0], f"C{seed}o", markersize=3)
        axes.set(
            title=f"{' and '.join(names)} by five people, from each dot", xlim=(0, 1), ylim=(0.8, 0.2), aspect="equal"
        )


def speech(left, right):
    block = device(Speech, snr_db=20).render("say", text="turn on the kitchen light")
    frames = (wave.Wave_read(io.BytesIO(sample.data["audio"])).readframes(10**6) for sample in block.samples[:-1])
    sound = np.frombuffer(b"".join(frames), np.int16) / 32768
    left.plot(np.arange(len(sound)) / 16_000, sound, linewidth=0.3)
    for word in block.samples[-1].data["words"]:
        left.axvline(word["start_s"], color="grey", linewidth=0.5)
        left.text((word["start_s"] + word["end_s"]) / 2, 0.55, word["word"], ha="center")
    left.set(title="Audio at 20 dB SNR, and its word timings", xlabel="time (s)", ylim=(-0.6, 0.7))
    right.specgram(sound, Fs=16_000, vmin=-90)
    right.set(title="Its spectrum", xlabel="time (s)", ylabel="Hz")


if __name__ == "__main__":
    (ROOT / "docs/images").mkdir(exist_ok=True)
    for draw in (gps, magnetometer, mouse, gesture, speech):
        figure, axes = pyplot.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
        draw(*axes)
        figure.savefig(ROOT / f"docs/images/{draw.__name__}.png", dpi=90)
