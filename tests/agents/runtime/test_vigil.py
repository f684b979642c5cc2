"""Telling an application that has hung from one that ignores a command, where there is no handshake to ask with."""

import asyncio
import json

import pytest

from tests.rig.virtual import later, play_suite

MODEL = "think 50ms; interaction a = Speech_a -> ok; interaction b = Speech_b -> ok; task T = a >> b;"
OWN = '[send.speech."*"]\ntopic = "in/{id}"\njson = { name = "{name}" }\n[receive.ok]\ntopic = "out/{id}"\n'
KINDS = pytest.mark.parametrize("more", ["", "identity.pool = 3\n", 'wire.ready.tasks = ["a"]\n'])


def application(answers):
    """It answers if that is true of the event's name and its number."""
    events = []

    def receive(topic, payload, bus):
        events.append(json.loads(payload)["name"])
        if (after_s := answers(events[-1], len(events))) is not None:
            later(after_s, bus.publish, f"out/{topic[3:]}", b"{}")

    return receive


@KINDS
def test_one_that_ignores_what_it_had_answered_has_hung_and_no_scenario_fails_for_that(tmp_path, more):
    summary = play_suite(
        tmp_path, MODEL, more + OWN, application(lambda _, n: 0 if n < 25 else None), scenarios=40
    ).summary
    assert ([each.defect for each in summary.findings], summary.scenarios.failed) == (["hang"], 0)


@KINDS
def test_one_that_only_ignores_a_command_has_not(tmp_path, more):
    deaf = application(lambda name, _: 0 if name == "a" else None)
    summary = play_suite(tmp_path, MODEL, more + OWN, deaf, concurrency=1).summary
    assert ([(each.task, each.defect) for each in summary.findings], summary.scenarios.failed) == (
        [("b", "unanswered")],
        10,
    )


def test_one_that_never_answered_fails_its_scenarios(tmp_path):
    summary = play_suite(tmp_path, MODEL, OWN, application(lambda *_: None)).summary
    assert ([each.defect for each in summary.findings], summary.scenarios.failed) == (["unanswered"], 10)


@pytest.mark.parametrize("until_s", [3.5, 4.6, 6, 9])
def test_a_silence_is_one_stall_even_if_it_outlasts_the_scenarios_patience(tmp_path, until_s):
    def pause(name, number):
        now_s = asyncio.get_running_loop().time()
        return until_s - now_s if 2 < now_s < until_s else 0

    (finding,) = play_suite(tmp_path, MODEL, OWN, application(pause), scenarios=60, concurrency=10).summary.findings
    assert [each.length_s for each in finding.stalls] == [pytest.approx(until_s - 2, abs=0.3)]
