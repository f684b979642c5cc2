import math
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from tests.rig import recordings
from tests.rig.recordings import START_S, csv, gpx, native, nmea, played
from tutti.errors import BadInput
from tutti.fitting.profile import write_profile
from tutti.suite.profiles import NAMED, parse_profile
from tutti_simulators.gpsd import iso_time
from tutti_simulators.receiver import SKIES

OURS = {modality: parse_profile(None, text, modality) for modality, text in recordings.PROFILES.items()}
TURN = played("magnetometer", 310, hz=2, profile=replace(OURS["magnetometer"], disturbance_every_s=math.inf))


@pytest.fixture
def fit(tmp_path, capsys):
    """Gives the keys that were fitted, and what was said."""

    def fit(text, **options):
        (tmp_path / "log").write_text(text)
        (out := tmp_path / "fitted.toml").unlink(missing_ok=True)
        write_profile(tmp_path / "log", out, **options)
        said, given = capsys.readouterr().out, tomllib.loads(out.read_text())
        parse_profile(out, out.read_text(), given["modality"])
        assert said.count("not fitted") == out.read_text().count("not fitted")
        return {key: given[key] for key in (line.split()[0] for line in said.splitlines() if "  fitted:" in line)}, said

    return fit


def off(found, profile, *but):
    """The keys that are missing, or over a fifth out."""
    keys = (key for key in profile.__slots__ if key not in but)
    return [key for key in keys if not np.allclose(found.get(key, np.nan), getattr(profile, key), rtol=0.2, atol=0)]


@pytest.mark.parametrize(
    ("name", "duration"), [("ideal", "31m"), ("open_sky", "8h"), ("city", "12h"), ("indoors", "4h")]
)
def test_what_simulate_writes_gives_back_a_sky_within_a_fifth(tutti, fit, name, duration):
    form = "nmea" if name == "ideal" else "native"
    run = tutti("simulate", "gps", "--profile", name, "--duration", duration, "--fast", "--seed", 31, "--format", form)
    found, said = fit(run.stdout)
    assert off(found, SKIES[name]) == ["first_fix_s"]
    assert "went straight on" in said


@pytest.mark.parametrize("name", NAMED["magnetometer"])
def test_what_simulate_writes_gives_back_a_compass_within_a_fifth(tutti, fit, name):
    run = tutti("simulate", "magnetometer", "--profile", name, "--hz", 3, "--duration", "1h", "--fast", "--seed", 31)
    assert (
        off(fit(run.stdout)[0], NAMED["magnetometer"][name], "hard_iron", "soft_iron_share", "offset", "matrix") == []
    )


@pytest.mark.parametrize(("form", "hz"), [(nmea, 1), (gpx, 2)])
def test_a_receiver_that_stands_gives_back_a_profile_from_a_file(fit, form, hz):
    found, said = fit(form(played("gps", 4500, hz=hz, profile=OURS["gps"])))
    assert (off(found, OURS["gps"]), "stood still" in said) == (["first_fix_s"], True)


def test_a_receiver_that_moves_about_tells_its_satellites_and_losses_but_not_its_error(fit):
    def circle(body, _):
        body.turn(2)
        body.walk(10)

    found, said = fit(gpx(played("gps", 4000, move=circle, profile=OURS["gps"])))
    assert off(found, OURS["gps"]) == ["error_m", "memory_s", "first_fix_s", "reflection_every_s", "reflection_m"]
    assert "a turn cannot be told from an error" in said


def test_a_journey_tells_the_error_of_its_longest_stand(fit):
    def go(body, at_s):
        body.walk(0 if 100 < at_s < 2500 else 10)

    found, said = fit(native("gps", played("gps", 2600, move=go, profile=replace(SKIES["open_sky"], memory_s=5))))
    assert (found["error_m"], found["memory_s"]) == pytest.approx((2, 5), rel=0.2)
    assert "38 min for which it stayed in one place" in said


def test_a_silence_is_a_pause_of_the_logger_if_the_receiver_says_when_it_has_no_fix(fit):
    log = [(at_s, it if (at_s - START_S) % 50 >= 5 else None) for at_s, it in played("gps", 1600)]
    found, said = fit(nmea([each for each in log if not 20 <= (each[0] - START_S) % 400 < 40]))
    assert (found["first_fix_s"], "left out: 4" in said, "31 losses" in said) == ([5, 5], True, True)


def test_a_long_silence_is_a_pause_in_any_log(fit):
    found, said = fit(gpx([each for each in played("gps", 2400) if not 900 < each[0] - START_S < 1300]))
    assert (found["loss_every_s"], "left out: 1" in said) == (math.inf, True)


def test_the_gaps_of_a_logger_that_writes_at_uneven_times_are_no_losses(fit):
    found, said = fit(gpx([each for number, each in enumerate(played("gps", 2400)) if number % 20 in (0, 1, 4, 11)]))
    assert ("loss_every_s" in found, "uneven times" in said) == (False, True)


def test_a_short_log_says_what_it_cannot_tell_and_keeps_the_default(fit, tmp_path):
    found, said = fit(nmea(played("gps", 200, profile="city")))
    assert (list(found), said.count("as in open_sky, not fitted: too short")) == (["geometry"], 7)
    assert tomllib.loads((tmp_path / "fitted.toml").read_text())["error_m"] == SKIES["open_sky"].error_m


@pytest.mark.parametrize("text", [nmea(played("gps", 20)), csv(TURN[:20]), "x,y,z\n", "<gpx/>"], ids=range(4))
def test_a_log_that_tells_nothing_writes_nothing(tutti, tmp_path, text):
    (tmp_path / "log").write_text(text)
    run = tutti("fit", "log", "-o", "mine.toml")
    assert (run.status, "too short" in run.stderr, (tmp_path / "mine.toml").exists()) == (2, True, False)


def test_a_compass_that_is_turned_every_way_gives_back_its_own_iron(fit):
    def tumble(body, at_s):
        body.heading_deg, body.pitch_deg, body.roll_deg = 17 * at_s % 360, 80 * math.sin(at_s / 7), 11 * at_s % 360

    found, _ = fit(csv(played("magnetometer", 2000, hz=5, move=tumble, profile=OURS["magnetometer"])))
    assert off(found, OURS["magnetometer"]) == []


def test_a_compass_that_lies_still_tells_all_but_its_iron(fit):
    found, _ = fit(csv(played("magnetometer", 2000, hz=4, move=lambda *_: None, profile=OURS["magnetometer"])))
    assert off(found, OURS["magnetometer"]) == ["hard_iron", "soft_iron_share", "offset", "matrix"]


def test_the_profile_of_a_level_turn_repeats_that_devices_wrong_headings(fit, tmp_path):
    fit(csv(real := played("magnetometer", 72, hz=10, profile="uncalibrated")))
    profile = parse_profile(None, (tmp_path / "fitted.toml").read_text(), "magnetometer")
    twin, true = (played("magnetometer", 72, hz=10, seed=1, profile=each) for each in (profile, "ideal"))
    real, twin, true = (np.exp(1j * np.radians([it["heading_deg"] for _, it in log])) for log in (real, twin, true))
    assert np.angle(real / twin).std() < np.angle(real / true).std() / 5


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy phone\n\n" + csv(TURN, "Time (s),Bx (µT),By (µT),Bz (µT)").replace(",", ";").replace(".", ","),
        csv(TURN, '"timestamp","Magnetic field x [mG]","Magnetic field y [mG]","Magnetic field z [mG]"', 10, iso_time),
        csv(TURN, "millis,magX,magY,magZ", 1000, lambda at_s: f"{(at_s - START_S) * 1000:.0f}").replace(",", "\t"),
        csv(TURN, "t,ax,ay,az,mx,my,mz", 0.01, lambda at_s: f"{at_s * 1e9:.0f},0,0,9.8") + "9,0,0,0,,\n",
        native("magnetometer", TURN),
    ],
    ids=range(5),
)
def test_readings_give_the_same_however_they_were_saved(fit, text):
    assert fit(text)[0] == fit(csv(TURN))[0]


def test_what_a_csv_does_not_say_is_an_option(fit):
    bare = csv(TURN, "n,x,y,z", 10)
    assert "give --hz" in fit(bare)[1]
    assert (fit(bare, hz=2)[0], fit(bare, unit="µT")[0]["step"]) == (fit(csv(TURN))[0], 3)
    with pytest.raises(BadInput, match="agree on one unit"):
        fit(csv(TURN, "t,x_ut,y_ut,z_ut"), unit="nT")
