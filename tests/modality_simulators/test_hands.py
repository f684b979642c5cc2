import math
from collections import Counter
from itertools import groupby, pairwise
from random import Random
from statistics import linear_regression, mean

import pytest
from dollarpy import Point, Recognizer, Template

from tutti_simulators import Body, Gesture, Mouse
from tutti_simulators.gesture import GestureSettings
from tutti_simulators.mouse import MouseSettings


def mouse(seed=1, **settings):
    return Mouse(Body(), Random(seed), MouseSettings(level="device", **settings))


def stroke(name, seed, **settings):
    hand = Gesture(Body(), Random(seed), GestureSettings(level="device", **settings))
    return hand.render(name, x=0.5, y=0.5).samples[:-1]


def test_reaching_follows_fittss_law():
    bits, times_s = [], []
    for distance in (100, 300, 900):
        for width in (10, 40, 160):
            bits.append(math.log2(distance / width + 1))
            times_s.append(
                mean(mouse(seed).render("move", x=960 + distance, y=540, width=width).duration_s for seed in range(50))
            )
    slope, intercept = linear_regression(bits, times_s)
    assert (slope, intercept) == pytest.approx((0.11, 0), abs=0.01)


def test_an_ideal_path_is_straight_with_a_bell_of_speed_and_a_human_one_overshoots():
    path = [s.data for s in mouse(profile="ideal").render("move", x=1860, y=540, width=10).samples]
    steps = [b["clientX"] - a["clientX"] for a, b in pairwise(path)]
    assert {point["clientY"] for point in path} == {540}
    assert max(steps) / mean(steps) == pytest.approx(1.875, rel=0.06)  # minimum jerk's peak
    paths = [mouse(seed).render("move", x=1700, y=540, width=10).samples for seed in range(100)]
    assert 0.7 < mean(max(s.data["clientX"] for s in path) > 1706 for path in paths) < 1


@pytest.mark.parametrize("hz", [60, 125])
@pytest.mark.parametrize(
    ("action", "kinds"),
    [
        ("click", "move down up"),
        ("double_click", "move down up down up"),
        ("drag", "move down move up"),
        ("scroll", "move wheel"),
    ],
)
def test_each_action_is_its_pointer_events_at_the_devices_rate(action, kinds, hz):
    *raw, last = mouse(hz=hz).render(action, x=100, y=100).samples
    assert " ".join(kind.removeprefix("pointer") for kind, _ in groupby(s.data["type"] for s in raw)) == kinds
    assert (raw[1].offset_s - raw[0].offset_s, last.data["type"]) == (pytest.approx(1 / hz), action)


# A cloud of points has no direction and no size, so these are all the classes that the recogniser has.
FIGURES = {
    "across": [[(n, 0) for n in range(10)]],
    "upright": [[(0, n) for n in range(10)]],
    "circle": [[(math.cos(n / 5), math.sin(n / 5)) for n in range(32)]],
    "pinch": [[(sign * n, -sign * n) for n in range(4, 11)] for sign in (1, -1)],
    "rotate": [[(sign * math.cos(n / 7), sign * math.sin(n / 7)) for n in range(12)] for sign in (1, -1)],
    "point": [[(n, 2 * n) for n in range(10)]],
}
CLASSES = {"swipe_left": "across", "swipe_right": "across", "swipe_up": "upright", "swipe_down": "upright"}


@pytest.mark.slow
def test_an_independent_recogniser_names_the_strokes_of_many_people():
    def points(fingers):
        return [Point(x, y, number) for number, finger in enumerate(fingers) for x, y in finger]

    recogniser, right = Recognizer([Template(name, points(figure)) for name, figure in FIGURES.items()]), []
    for name in (*CLASSES, "circle", "pinch", "rotate", "point"):
        for seed in range(25):
            fingers = zip(*([(t["x"], t["y"]) for t in sample.data["touches"]] for sample in stroke(name, seed)))
            right.append(recogniser.recognize(points(fingers))[0] == CLASSES.get(name, name))
    print(f"dollarpy names {sum(right)} of {len(right)}")
    assert mean(right) >= 0.95


@pytest.mark.parametrize(
    ("name", "direction"), [("swipe_left", -1), ("swipe_right", 1), ("swipe_up", -1j), ("swipe_down", 1j)]
)
def test_a_swipe_goes_its_way(name, direction):
    for seed in range(20):
        first, *_, last = (complex(s.data["touches"][0]["x"], s.data["touches"][0]["y"]) for s in stroke(name, seed))
        assert abs((last - first) / abs(last - first) - direction) < 0.4


def test_a_long_press_outlasts_a_tap_and_people_differ():
    assert max(stroke("tap", seed)[-1].offset_s for seed in range(50)) < 0.15
    assert min(stroke("long_press", seed)[-1].offset_s for seed in range(50)) > 0.5
    assert stroke("circle", 1) != stroke("circle", 2)
    assert "z_m" in stroke("point", 1, space="hand")[0].data["touches"][0]


def test_a_gesture_is_confused_as_often_as_the_matrix_says_and_the_truth_is_kept():
    hand = Gesture(Body(), Random(1), GestureSettings(confusion={"wave": {"tap": 0.1, "circle": 0.2}}))
    blocks = [hand.render("wave") for _ in range(4000)]
    shares = {name: count / 4000 for name, count in Counter(block.samples[-1].name for block in blocks).items()}
    assert shares == pytest.approx({"wave": 0.7, "tap": 0.1, "circle": 0.2}, abs=0.02)
    assert all(b.truth["name"] == "wave" and b.misrecognised == (b.samples[-1].name != "wave") for b in blocks)
