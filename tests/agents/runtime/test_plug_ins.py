"""Simulators with a `play` of their own."""

import asyncio

import pytest

from tests.rig.virtual import play
from tutti_simulators import Block, Sample, Simulator
from tutti_simulators.catalogue import SIMULATORS

MODEL = 'think 10ms; event Press = pedal("press"); interaction press = Press -> press; task T = press(2);'


@pytest.fixture
def plug_in(monkeypatch):
    def add(playing):
        class Pedal(Simulator):
            modality, arguments = "pedal", None

            def perform(self, name, arguments):
                return Block(self.modality, (Sample(0, name, {}),))

            async def play(self, block, outlet, end_s):
                return await playing(block, outlet, end_s)

        monkeypatch.setitem(SIMULATORS, "pedal", Pedal)

    return add


async def hesitate(block, outlet, end_s):
    await asyncio.sleep(3)
    return await outlet.emit(block, end_s + 3)


def test_it_may_sleep_and_the_deadline_runs_from_when_its_event_left(plug_in):
    plug_in(hesitate)
    played = play(MODEL, scenarios=5)
    assert (played.summary.verdict, played.checked) == ("passed", {("press", "response"): 10})
    assert [round((second["t"] - first["t"]) / 1e6) for first, second in played.sessions()] == [3] * 5
    assert [result.record for result in played.results] == [None] * 5


def test_it_may_emit_twice_and_learns_when_each_left(plug_in):
    gaps_s = []

    async def bounce(block, outlet, end_s):
        first_s = await outlet.emit(block, end_s)
        second_s = await outlet.emit(block, first_s + 0.25)
        gaps_s.append(second_s - first_s)
        return second_s

    plug_in(bounce)
    played = play(MODEL, lambda event, peer: event.seq % 2 or peer.say("press"), scenarios=3)
    assert (played.summary.verdict, list(map(len, played.sessions()))) == ("passed", [4] * 3)
    assert gaps_s == pytest.approx([0.25] * 6)


def test_what_it_raises_costs_its_scenario_alone_and_blames_no_application(plug_in):
    stuck = [True]

    async def stick_once(block, outlet, end_s):
        if stuck and stuck.pop():
            raise ZeroDivisionError
        return await outlet.emit(block, end_s)

    plug_in(stick_once)
    played = play(MODEL, scenarios=5, allow_defects=True)
    assert sorted(result.verdict for result in played.results) == ["errored", *["passed"] * 4]
    assert "ZeroDivisionError" in played.summary.errors[0].message
    assert [event["name"] for event in played.events].count("stop") == 5


def test_it_is_cancelled_when_its_scenario_fails(plug_in):
    cancelled = []

    async def wait_for_ever(block, outlet, end_s):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(asyncio.get_running_loop().time())

    plug_in(wait_for_ever)
    played = play(MODEL, scenarios=2, concurrency=1, ready=lambda peer: (peer.say("ready"), peer.say("boo", 1)))
    assert (played.summary.scenarios.failed, played.sessions(), list(map(round, cancelled))) == (2, [], [1, 2])


def test_a_play_that_a_failure_cut_short_does_not_outlive_a_lasting_scenario(plug_in):
    playing = set()

    async def counted(block, outlet, end_s):
        playing.add(token := object())
        try:
            return await hesitate(block, outlet, end_s)
        finally:
            playing.remove(token)

    def watch(batch):
        assert len(playing) <= 1

    plug_in(counted)
    ready = lambda peer: (peer.say("ready"), peer.say("boo", 1))  # noqa: E731
    played = play(MODEL, scenarios=1, ready=ready, watch=watch, scenario_duration_s=20, keep_going=True)
    assert (len(played.summary.findings), playing) == (1, set())
