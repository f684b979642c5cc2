"""Entries in and commands out, with no loop, clock or broker."""

import json
import math

import pytest

from tutti.language.compiler import compile_text
from tutti_agents.judge import Consult, Delay, Job, Measure, Opinion, Result, unpack
from tutti_agents.judge.commands import Knock, Latency
from tutti_agents.judge.record import ABANDONED, LOST, MALFORMED, TIME_UP, UNSENDABLE
from tutti_agents.program import Runnable
from tutti_agents.scenario import Scenario, Shared, Terms
from tutti_agents.totals import Sums
from tutti_agents.user import Send
from tutti_simulators import Body

STILL = "think 2s; deadline 1s; interaction a = Control_a -> a; task T = a;"
ONE = f"output news: unsolicited; {STILL}"  # which may come while the user thinks
PAIR = (
    "output news: unsolicited; think 2s; probe 0; interaction x = complementary(Control_a, Task_b) -> done; task T = x;"
)


class ByHand:
    """A driver that does only what a test tells it to. `asked` has the commands that it has not carried out."""

    def __init__(self, model, **shared):
        terms = Terms(program=compile_text(model).program, body=Body(), seed=1, max_steps=50)
        self.scenario = Scenario(Shared(terms, Runnable(terms.program), None, **shared), Job(0), "s")
        self.asked = self.scenario.commands
        self.scenario.begin(100.0)
        self.now_s = 100.0

    def take(self, kind):
        self.asked.remove(command := next(each for each in self.asked if isinstance(each, kind)))
        return command

    def wake(self):
        self.now_s = self.scenario.wake_s
        assert self.now_s < math.inf
        self.scenario.woke(self.now_s)

    def send(self, late_s=0.0):
        send = self.take(Send)
        assert self.scenario.wants(send)
        self.now_s = max(self.now_s, send.at_s) + late_s
        self.scenario.sent(send, self.now_s, b"{}")
        return send.sample.name

    def say(self, name, after_s=0.0):
        self.now_s += after_s
        self.scenario.received(0, name, {"output": name}, json.dumps({"output": name}).encode(), self.now_s, "", True)

    def measure(self, excuse_s=0.0, *, guard_s=0.01, is_heard=True):
        asked = self.take(Measure)
        guards_s, heard_s = (guard_s,) * len(asked.sent_s), self.now_s if is_heard else None
        self.scenario.measured(asked, Delay(self.now_s, asked.through_s, asked.since_s, excuse_s, 0, guards_s, heard_s))

    def befall(self, kind, cause=""):
        self.scenario.mishap(self.now_s, kind, cause)

    def finish(self, excuse_s=0.0, **measured):
        """Answers each `Measure` and lets time pass, until the session is to be stopped. Returns the verdict."""
        while not any(isinstance(each, Send) for each in self.asked):
            if Measure in map(type, self.asked):
                self.measure(excuse_s, **measured)
            else:
                self.wake()
        assert (self.scenario.ended, self.send(), self.scenario.ended) == (False, "stop", True)
        return self.asked[-1]


def greeted(model=ONE, **shared):
    it = ByHand(model, **shared)
    assert it.send() == "start"
    it.say("ready")
    return it


def acted(model=ONE, **shared):
    (it := greeted(model, **shared)).wake()
    assert it.send() == "a"
    return it


def test_a_scenario_greets_thinks_acts_confirms_stops_and_only_then_gives_its_verdict():
    it = ByHand(ONE)
    assert (it.scenario.wake_s, it.send(), it.asked, it.scenario.wake_s) == (math.inf, "start", [], 101)
    it.say("ready", 0.5)
    assert (it.asked, it.scenario.wake_s) == ([], 102.5)
    it.wake()
    assert (it.asked[0].at_s, it.send(), it.scenario.wake_s) == (102.5, "a", 103.5)
    it.say("a", 0.25)
    assert it.take(Latency) == Latency(102.5, 102.75, 0, task="a")
    assert ([each.through_s for each in it.asked], it.scenario.wake_s) == ([102.75], math.inf)
    result = it.finish()
    assert (type(result), result.verdict, result.tasks, result.duration_s) == (Result, "passed", ["a"], 2.75)
    kinds = [type(each).__name__ for each in unpack(result.record)]
    assert kinds == ["Began", "Sent", "Received", "Woke", "Sent", "Received", "Delay"]


def test_if_nothing_can_come_while_the_user_thinks_the_event_is_planned_at_once():
    it = greeted(STILL)
    assert ([each.at_s for each in it.asked], it.scenario.wake_s) == ([102], math.inf)


@pytest.mark.parametrize(
    "more", ["on news begin end", 'event Control_a = control("a", at: now());', "application tick;"]
)
def test_an_event_that_a_reply_or_the_clock_could_change_is_planned_only_after_the_thinking(more):
    it = greeted(f"{more} {STILL}".replace("T = a;", "T = a >> tick;" if "tick" in more else "T = a;"))
    assert (it.asked, it.scenario.wake_s) == ([], 102)


def test_waking_it_early_changes_nothing():
    it = greeted()
    it.scenario.woke(101.0)
    assert (it.asked, it.scenario.wake_s) == ([], 102)


def test_the_deadline_runs_from_when_the_event_really_left_and_the_latency_from_when_it_was_to():
    (it := greeted()).wake()
    it.send(late_s=0.5)
    assert it.scenario.wake_s == 103.5
    it.say("a", 0.75)
    assert (it.take(Latency).late_s, it.finish().verdict) == (0.5, "passed")


def test_what_comes_before_the_first_event_is_no_answer():
    it = ByHand(ONE)
    it.say("ready")
    it.send()
    assert it.finish().message() == "expected `ready` for `start` within 1 s, but that did not happen"


def test_a_missed_deadline_is_measured_before_anyone_is_blamed():
    (it := acted()).wake()
    assert ([each.since_s for each in it.asked], it.scenario.wake_s) == ([102], math.inf)
    assert it.finish().violation.defect == "unanswered"


@pytest.mark.parametrize(("excuse_s", "verdict"), [(0.26, "inconclusive"), (0.24, "failed")])
def test_a_late_reply_fails_only_if_it_is_later_than_the_measured_delays(excuse_s, verdict):
    (it := acted()).say("a", 1.25)
    assert it.finish(excuse_s).verdict == verdict


def test_an_application_that_has_said_nothing_since_the_deadline_is_knocked_on_and_not_yet_blamed():
    (it := acted()).wake()
    it.measure(is_heard=False)
    assert [type(each) for each in it.asked] == [Knock]
    assert it.scenario.wake_s < it.now_s + 0.1


def test_an_output_too_many_counts_until_the_last_echo_is_back():
    (it := acted()).say("a")
    it.say("a")
    result = it.finish()
    assert (result.violation.defect, [each.name for each in result.trace][-3:]) == ("unwanted", ["a"] * 3)


@pytest.mark.parametrize(
    ("gap_s", "guard_s", "fuses", "outcome", "checks"),
    [
        (0.45, 0.04, True, "passed", 1),
        (0.45, 0.04, False, "failed", 0),
        (0.45, 0.06, True, "passed", 0),
        (0.45, 0.06, False, "guard band", 0),
        (0.55, 0.01, True, "crossed", 0),
    ],
)
def test_a_gap_is_judged_as_it_really_left_and_one_in_the_guard_band_is_no_check(
    gap_s, guard_s, fuses, outcome, checks
):
    (it := greeted(PAIR, sums=(sums := Sums()))).wake()
    it.send()
    it.send(late_s=it.now_s + gap_s - it.asked[0].at_s)
    if fuses:
        it.say("done")
    result = it.finish(guard_s=guard_s)
    assert (outcome in (result.cause or result.verdict), sums.passed_checks.total()) == (True, checks)


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [(LOST, "inconclusive"), (ABANDONED, "inconclusive"), (MALFORMED, "failed"), (UNSENDABLE, "errored")],
)
def test_after_a_mishap_what_was_planned_is_no_longer_wanted(kind, verdict):
    (it := greeted()).wake()
    planned = it.take(Send)
    it.befall(kind, "why")
    result = it.finish()
    assert (it.scenario.wants(planned), result.verdict, result.message()[-3:]) == (False, verdict, "why")
    assert result.disrupted == (verdict == "inconclusive")


def test_a_loss_outweighs_a_failure_that_is_not_yet_confirmed():
    (it := acted()).say("nonsense")
    it.befall(LOST, "an echo was dropped")
    assert (it.finish().verdict, it.asked[-1].violation) == ("inconclusive", None)


def test_when_time_is_up_the_task_in_progress_is_the_last_and_finally_is_not_judged():
    it = acted(ONE.replace("T = a;", "T = a(5); finally expect false;"))
    it.befall(TIME_UP)
    it.say("a")
    result = it.finish()
    assert (result.verdict, result.tasks, result.truncated) == ("passed", ["a"], False)


def test_cancelling_leaves_only_the_command_that_closes_the_session():
    (it := greeted()).wake()
    assert [each.sample.name for each in it.asked] == ["a"]
    it.scenario.cancel()
    assert ([each.sample.name for each in it.asked], it.scenario.ended) == (["stop"], True)


@pytest.mark.parametrize(
    ("objection", "raised", "verdict"), [(None, False, "passed"), ("no", False, "failed"), ("no", True, "errored")]
)
def test_python_oracles_are_a_command_and_their_opinions_an_entry(objection, raised, verdict):
    (it := acted(consults=True)).say("a")
    it.measure()
    asked = it.take(Consult)
    assert [each.name for each in asked.transcript.outputs] == ["ready", "a"]
    it.scenario.consulted(asked, [Opinion(it.now_s, "oracles:check", objection, raised)])
    assert it.finish().verdict == verdict


def test_a_streams_times_come_from_its_count_so_that_lateness_does_not_add_up():
    it, planned_s = greeted(f'{ONE} stream Fix = gps("fix") every 250ms;'), []
    for _ in range(4):
        it.wake()
        planned_s.append(it.asked[0].at_s)
        it.send(late_s=0.1)
    assert planned_s == [100, 100.25, 100.5, 100.75]
