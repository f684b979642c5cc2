from itertools import pairwise
from random import Random
from statistics import mean

import pytest

from tutti_simulators import Body, Gesture, Gps, Magnetometer, Mouse, Speech, geodesy

SENSORS = [Speech, Gesture, Mouse, Gps, Magnetometer]


def data(block):
    return block.samples[-1].data


@pytest.mark.parametrize("kind", SENSORS)
def test_an_event_has_the_declared_fields_takes_time_and_follows_its_seed(kind):
    block, same, other = (kind(Body(), Random(seed)).render("go") for seed in (1, 1, 7))
    declared = {name: field.kind for name, field in kind.fields.items() if not field.raw}
    assert {name: type(value) for name, value in data(block).items()} == declared
    assert 0 < block.duration_s < 1
    assert block == same != other


def test_the_walker_who_moves_is_the_one_whose_compass_turns():
    body, noise = Body(), Random(4)
    gps, compass, hand = Gps(body, noise), Magnetometer(body, noise), Gesture(body, noise)
    assert data(compass.render("heading", turn=90))["heading_deg"] == pytest.approx(90, abs=5)
    fix = data(gps.render("fix", walk=200))
    assert geodesy.course(45.1934, 5.7680, fix["lat"], fix["lon"]) == pytest.approx((200, 90), abs=6)
    gps.render("fix", to_lat=45.1934, to_lon=5.7680)
    assert data(compass.render("heading"))["heading_deg"] == pytest.approx(270, abs=5)
    assert data(hand.render("point"))["bearing_deg"] == pytest.approx(270, abs=8)


def test_a_fix_is_within_its_stated_accuracy_68_times_in_100():
    fixes = [data(Gps(Body(), Random(seed)).render("fix")) for seed in range(2000)]
    inside = [geodesy.course(45.1934, 5.7680, fix["lat"], fix["lon"])[0] <= fix["accuracy_m"] for fix in fixes]
    assert mean(inside) == pytest.approx(0.68, abs=0.04)


def test_the_error_of_a_fix_drifts_and_does_not_jump():
    gps = Gps(Body(), Random(1))
    places = [(fix["lat"], fix["lon"]) for fix in (data(gps.render("fix")) for _ in range(200))]
    assert 0 < max(geodesy.course(*a, *b)[0] for a, b in pairwise(places)) < 0.5


def test_a_walk_takes_its_time_only_when_given_a_speed():
    gps = Gps(Body(), Random(1))
    assert gps.render("fix", walk=28, speed=1.4).duration_s == pytest.approx(20)
    assert gps.render("fix", walk=28).duration_s == 0.1


def test_a_heading_is_never_360():
    compass = Magnetometer(Body(), Random(3))
    assert all(0 <= data(compass.render("heading", heading=0))["heading_deg"] < 360 for _ in range(2000))


def test_speech_takes_as_long_as_its_words():
    speech = Speech(Body(), Random(1))
    assert data(speech.render("lights_on"))["text"] == "lights on"
    assert 120 < 20 / speech.render("x", text="word " * 20).duration_s * 60 < 240


def test_a_click_lands_on_its_target_and_a_small_far_one_takes_longer():
    mouse = Mouse(Body(), Random(1))
    near, far = mouse.render("a", x=1000, y=540, width=200), mouse.render("a", x=10, y=10, width=10)
    assert far.duration_s > 2 * near.duration_s
    assert (data(far)["clientX"], data(far)["clientY"]) == pytest.approx((10, 10), abs=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"run": 1}, "no argument `run`"),
        ({"walk": "far"}, "must be a number"),
        ({"walk": float("nan")}, "must be a number"),
        ({"walk": None}, "not null"),
        ({"to_lat": 91, "to_lon": 0}, "between -90 and 90"),
        ({"to_lat": 1}, "needs both"),
        ({"walk": 1, "to_lat": 1, "to_lon": 1}, "not both"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Gps(Body(), Random(1)).render("fix", **arguments)


async def test_play_hands_over_a_block_so_that_it_ends_on_time():
    class Recorder:
        async def emit(self, block, start_s):
            return start_s + block.samples[-1].offset_s

    speech = Speech(Body(), Random(1))
    assert await speech.play(speech.render("hello"), Recorder(), 10.0) == pytest.approx(10.0)
