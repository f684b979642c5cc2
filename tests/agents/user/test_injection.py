"""Faults for the application: each reaches the wire, none is held against it, and its own defects still show."""

from collections import Counter
from itertools import pairwise

import pytest

from tests.rig.memo import MODEL as MEMO, memo_bus
from tests.rig.virtual import play, silent

STREAM = """stream Fixes = gps("fix") every 100ms; interaction a = Speech_a -> a; user u 10s; task T = u >> a;"""
KINDS = ["loss", "duplicate", "delay", "reorder", "disconnect"]


def answers_speech(event, peer):
    if event.modality == "speech":
        peer.say("a")


def fixes(faults, seed=1):
    played = play(STREAM, answers_speech, scenarios=10, seed=seed, tables=f"faults.gps = {{ {faults} }}")
    assert played.summary.verdict == "passed"
    return played, [[event for event in events if event["modality"] == "gps"] for events in played.sessions()]


def test_a_lost_event_leaves_a_gap_in_the_numbers():
    played, sessions = fixes("loss = 0.2")
    assert sum(map(len, sessions)) / sum(events[-1]["seq"] for events in sessions) == pytest.approx(0.8, abs=0.04)
    assert list(played.summary.injected) == ["loss"]


def test_a_duplicate_is_the_same_message():
    played, sessions = fixes("duplicate = 0.2")
    assert sum(a == b for events in sessions for a, b in pairwise(events)) == played.summary.injected["duplicate"] > 150


@pytest.mark.parametrize(("faults", "places"), [("reorder = 0.1", {1}), ('delay = 0.1, delay_by = "350ms"', {3})])
def test_an_event_that_is_held_back_keeps_its_stamp_and_is_overtaken(faults, places):
    _, sessions = fixes(faults)
    back = Counter(
        round((a["t"] - b["t"]) / 1e5) for events in sessions for a, b in pairwise(events) if a["t"] > b["t"]
    )
    assert {back.most_common(1)[0][0]} == places
    assert back.total() > 50


def test_each_devices_clock_is_off_by_its_own_amount_within_the_limit():
    played, _ = fixes('clock_skew = "5s"')
    first = {(event["session"], event["modality"]): event["t"] / 1e6 for event in reversed(played.events)}
    skews_s = {round(at_s - first[session, "control"], 2) for (session, kind), at_s in first.items() if kind == "gps"}
    assert len(skews_s) == 10
    assert 2 < max(map(abs, skews_s)) < 5.2


def test_a_device_that_disconnects_leaves_its_will_is_silent_and_says_when_it_is_back():
    played, _ = fixes('disconnect = 0.02, offline_for = "1s"')
    outages = 0
    for session in {event["session"] for event in played.events}:
        events = [event for event in played.events if event["session"] == session and event["modality"] != "speech"]
        for event, following in pairwise(events):
            if event["name"] == "offline" and following["name"] != "stop":
                outages += 1
                assert event["data"] == {"modality": "gps"}
                assert following["t"] - event["t"] == pytest.approx(1e6, abs=1000)
    assert outages > 5


def test_a_seed_repeats_the_faults():
    numbers = [[[e["seq"] for e in events] for events in fixes("loss = 0.2", seed)[1]] for seed in (1, 1, 2)]
    assert numbers[0] == numbers[1] != numbers[2]


def everywhere(faults):
    modalities = "speech", "mouse", "gesture", "gps", "magnetometer"
    return "run.max_steps = 30\n" + "".join(f"faults.{modality} = {{ {faults} }}\n" for modality in modalities)


@pytest.mark.parametrize("faults", [*(f"{kind} = 0.1" for kind in KINDS), 'clock_skew = "300ms"'])
def test_the_correct_memo_is_blamed_for_no_injected_fault(faults):
    summary = play(MEMO, bus=memo_bus(), scenarios=150, tables=everywhere(faults)).summary
    assert (summary.verdict, summary.findings, summary.scenarios.inconclusive) == ("passed", [], 0)
    assert sum(summary.injected.values()) > 50


@pytest.mark.parametrize(("fault", "broken"), [("double-fire", "redundancy"), ("lone-speech", "complementarity")])
def test_a_defect_still_shows_among_injected_faults(fault, broken):
    tables = everywhere(", ".join(f"{kind} = 0.02" for kind in KINDS))
    assert broken in play(MEMO, bus=memo_bus(fault), scenarios=150, tables=tables).properties


def test_a_run_in_which_the_faults_excuse_everything_does_not_pass():
    summary = play("interaction a = Speech_a -> a; task T = a;", silent, tables="faults.speech.duplicate = 1").summary
    assert summary.verdict == "inconclusive"
