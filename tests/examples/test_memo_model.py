"""The model against a second Memo, written from the rules alone, and against many ways to get those wrong."""

from functools import cache

import pytest
from geographiclib.geodesic import Geodesic

from tests.rig.needs import ROOT
from tests.rig.virtual import Bus, play

MODEL = (ROOT / "examples/memo/memo.ttt").read_text()
HOME = (45.1934, 5.7680)
NOTES = [(way["lat2"], way["lon2"]) for way in (Geodesic.WGS84.Direct(*HOME, 72 * n, 20) for n in range(5))]
RULES = {
    "range_m": 50,
    "near_m": 3,
    "half_deg": 45,
    "skew_m": 0,
    "skew_deg": 0,
    "prefer": min,
    "by_id": False,
    "reply_after_s": 0,
    "sliding": False,
    "one_window": False,
    "parts_last": False,
    "gesture_gets": False,
    "mouse_sets": False,
    "answers_unknown": False,
    "answers_sample": False,
    "answers_stop": False,
    "lives_on": False,
    "two_hands": False,
    "spares_carried": False,
    "sets_at_home": False,
    "counts_carried": False,
    "always_ok": False,
    "mute_refusal": False,
    "bare_exit": False,
}


@cache  # the tests share a seed, and so most of their places
def way_between(here, there):
    return Geodesic.WGS84.Inverse(*here, *there)


class OtherMemo:
    def __init__(self, peer, **rules):
        vars(self).update(RULES | rules)
        self.peer, self.here, self.heading, self.carried, self.over = peer, HOME, 0, None, False
        self.ground, self.times = dict(enumerate(NOTES, 1)), {}

    def way(self, place):
        return way_between(self.here, place)

    def displayed(self):
        seen = []
        for note, place in self.ground.items():
            away = self.way(place)["s12"] + self.skew_m * (-1) ** note
            off = abs((self.way(place)["azi1"] + self.skew_deg - self.heading + 180) % 360 - 180)
            if away < self.near_m or (away <= self.range_m and off <= self.half_deg):
                seen.append((0 if self.by_id else away, note))
        return self.prefer(seen)[1] if seen else None

    def answer(self, output, ok=True):
        notes = len(self.ground) + (self.counts_carried and self.carried is not None)
        state = {"ok": ok or self.always_ok, "displayed": self.displayed(), "carried": self.carried, "notes": notes}
        if ok or not self.mute_refusal:
            self.peer.say(output, self.reply_after_s, **({} if self.bare_exit and output == "exit" else state))

    def within_window(self, key, t):
        return t - self.times.get(key, 0) <= 500_000

    def event(self, event):
        modality, name = event.modality, event.name
        if self.over and not self.lives_on:
            return
        if (modality, name) in (
            ("gps", "fix"),
            ("gps", "sample"),
            ("magnetometer", "heading"),
            ("magnetometer", "sample"),
        ):
            self.here = (event.data["lat"], event.data["lon"]) if modality == "gps" else self.here
            self.heading = event.data.get("heading_deg", self.heading)
            if name != "sample" or self.answers_sample:
                self.answer("view")
        elif name in ("get", "remove") and modality in (
            "speech",
            "mouse",
            "gesture" * (name == "remove" or self.gesture_gets),
        ):
            key = "any" if self.one_window else name
            absorbed = self.within_window(key, event.t)
            self.times[key] = event.t if self.sliding or not absorbed else self.times[key]
            if not absorbed:
                self.answer(name, getattr(self, name)())
        elif (modality, name) in (("speech", "set"), ("gesture", "point"), ("mouse" * self.mouse_sets, "set")):
            self.times[name] = event.t
            if self.within_window("set", event.t) and self.within_window("point", event.t):
                self.times.update({} if self.parts_last else {"set": 0, "point": 0})
                self.answer("set", self.set())
        elif (modality, name) == ("speech", "exit"):
            self.answer("exit")
            self.over = True
        elif self.answers_unknown and name != "exit":
            self.answer("error", ok=False)

    def get(self):
        ok = self.displayed() is not None and (self.carried is None or self.two_hands)
        if ok:
            self.carried = self.displayed()
            del self.ground[self.carried]
        return ok

    def remove(self):
        if self.displayed() is not None and (self.carried is None or self.spares_carried):
            return bool(self.ground.pop(self.displayed()))
        ok, self.carried = self.carried is not None, None
        return ok

    def set(self):
        if self.carried is not None:
            self.ground[self.carried] = HOME if self.sets_at_home else self.here
        ok, self.carried = self.carried is not None, None
        return ok


def judge(bus=None, scenarios=300, **rules):
    def ready(peer):
        peer.memory["memo"] = OtherMemo(peer, **rules)
        peer.memory["memo"].answer("ready")

    def stopped(peer):
        if rules.get("answers_stop"):
            peer.memory["memo"].answer("exit")

    def react(event, peer):
        peer.memory["memo"].event(event)

    return play(MODEL, react, ready=ready, stopped=stopped, scenarios=scenarios, max_steps=30, bus=bus)


@pytest.fixture(scope="module")
def faithful():
    return judge()


def test_a_faithful_implementation_passes(faithful):
    assert (faithful.summary.findings, faithful.summary.scenarios.passed) == ([], 300)


def test_the_tasks_of_a_scenario_do_not_depend_on_timing(faithful):
    quick, slow = ([result.tasks for result in played.results] for played in (faithful, judge(Bus(0.06))))
    assert quick == slow
    assert any("first_window_closed" in tasks for tasks in quick)


@pytest.mark.parametrize(
    "rules",
    [{"skew_m": 0.49, "skew_deg": 0.99}, {"skew_m": -0.49, "skew_deg": -0.99}, {"reply_after_s": 0.3}],
    ids=str,
)
def test_an_implementation_within_the_rules_passes(rules):
    summary = judge(**rules).summary
    assert (summary.findings, summary.scenarios.passed) == ([], 300)


DEPARTURES = [
    *({"range_m": value} for value in (47, 53)),
    *({"near_m": value} for value in (0, 5)),
    *({"half_deg": value} for value in (40, 50)),
    {"prefer": max},
    {"reply_after_s": 0.6},
    *({rule: True} for rule, value in RULES.items() if value is False),
]


@pytest.mark.parametrize("rules", DEPARTURES, ids=lambda rules: "".join(map(str, *rules.items()))[:20])
def test_an_implementation_that_departs_from_them_fails(rules):
    assert any(judge(scenarios=count, **rules).summary.verdict == "failed" for count in (30, 100, 300))
