import pickle

import pytest

from tests.rig.virtual import echo, later, play, silent
from tutti_agents.wire.native import MAX_OUTPUT_BYTES


def test_a_scenario_speaks_the_native_protocol_and_stops_after_a_failure_too():
    model = 'event E = speech("get", text: "a/b #1"); interaction x = E -> get; interaction y -> no; task T = x >> y;'
    played = play(model, lambda event, peer: event.name == "get" and peer.say("get"), scenarios=1)
    events = [event for event in played.events if event["session"] == played.results[0].session]
    assert [(event["seq"], event["modality"], event["name"]) for event in events] == [
        (0, "control", "start"),
        (1, "speech", "get"),
        (2, "task", "y"),
        (3, "control", "stop"),
    ]
    assert all(set(event) == {"session", "seq", "t", "modality", "name", "data"} for event in events)
    assert all(type(event["t"]) is int and event["t"] > 1.7e15 for event in events)
    assert events[1]["data"]["text"] == "a/b #1"


def test_a_run_that_checks_nothing_does_not_pass():
    summary = play("interaction a, b; task T = a >> b;", silent).summary
    assert (summary.verdict, summary.scenarios.passed) == ("inconclusive", 20)
    assert summary.reason.startswith("nothing was checked")


def test_a_condition_that_could_not_have_failed_is_no_check():
    model = "interaction a, b; application x when true; on a begin end task T = a >> wait >> (x [] b); user wait 1s;"
    assert play(model, lambda event, peer: peer.say("a")).checked == {}


def test_a_session_that_is_not_answered_fails_response():
    sessions = iter(range(10_000))
    played = play("interaction a -> a; task T = a;", ready=lambda peer: next(sessions) != 3 and peer.say("ready"))
    assert (played.broken, played.summary.scenarios.failed) == ({("response", "T")}, 1)


def test_a_model_can_carry_an_id_from_a_reply_into_a_later_event():
    def react(event, peer):
        peer.say(event.name, id=event.session, same=event.data.get("id") == event.session)

    model = """var id: string; event Use = control("use", id: id);
        interaction open -> open; interaction use = Use -> use; task T = open >> use;
        on open begin id = reply.id; end on use begin expect reply.same; end"""
    assert play(model, react).checked["use", "expectation"] == 20


@pytest.mark.parametrize(
    ("outputs", "oracles", "broken"),
    [
        (["a"], "on a begin expect false; n = 1; end invar(n = 0);", "expectation"),
        (["a"], "on a begin n = 1; expect false; end invar(n = 0);", "expectation"),
        (["a"], "on a begin n = 1; end invar(n = 0);", "invariant"),
        (["b"], "interaction b -> b; on b begin expect false; end", "response"),
        (["a"], "before a begin expect false; end", "expectation"),
        (["a"], "on a begin n = 1; end finally expect n = 2;", "expectation"),
    ],
)
def test_care_judges_first_then_handlers_then_invariants(outputs, oracles, broken):
    played = play(f"var n: int; interaction a -> a; task T = a; {oracles}", lambda e, peer: [*map(peer.say, outputs)])
    assert played.properties == {broken}


def test_invariants_are_checked_after_steps_that_get_no_output():
    model = "var n: int; interaction a; before a begin n = n + 1; end invar(n < 3); task T = a(5);"
    played = play(model, silent)
    assert (played.broken, played.results[0].tasks) == ({("invariant", "a")}, ["a"] * 3)


def test_a_broken_expectation_shows_its_message_and_the_values_that_it_read():
    model = """var n: int = 2; event E = control("a", v: 3); interaction a = E -> a; task T = a;
        on a begin expect reply.v = n and E.v > 0, "v is " + n; end"""
    (finding,) = play(model).summary.findings
    assert finding.message == 'expected "v is 2" (`reply.v = n and E.v > 0`), but reply.v = 3, n = 2, E.v = 3'
    assert finding.place.line == 2


def test_a_surplus_output_fails_the_latest_interaction_that_names_it():
    def react(event, peer):
        peer.say(event.name)
        if event.name == "b":
            peer.say("a")

    model = "interaction first = equivalent(Task_a) -> a; interaction b -> b; task T = first >> b;"
    assert play(model, react).broken == {("equivalence", "first")}


@pytest.mark.parametrize(("also", "broken"), [("", {("response", "a")}), ("on extra begin end", set())])
def test_an_output_that_nothing_names_fails_response(also, broken):
    def react(event, peer):
        peer.say("a")
        peer.say("extra")

    assert play(f"interaction a -> a; task T = a; {also}", react).broken == broken


def test_names_on_the_wire_match_exactly():
    model = 'interaction a -> Done; interaction b -> "lamp/on"; on DONE begin expect true; end task T = a >> b;'
    assert play(model, lambda event, peer: peer.say({"a": "Done", "b": "lamp/on"}[event.name])).broken == set()
    assert play(model, lambda event, peer: peer.say("done")).broken == {("response", "a")}


@pytest.mark.parametrize(("count", "broken"), [(2, set()), (1, {("response", "tick")})])
def test_each_output_serves_one_application_task(count, broken):
    model = "interaction a; application tick; task T = a >> tick >> tick;"
    assert play(model, lambda event, peer: [peer.say("tick", 0.3) for _ in range(count)]).broken == broken


@pytest.mark.parametrize(("after_s", "broken"), [(0.9, set()), (1.2, {("response", "lit")})])
def test_a_condition_is_waited_for_until_the_deadline(after_s, broken):
    model = """var lamp: bool; interaction a; application lit when lamp; task T = a >> lit;
        on lamp begin lamp = true; end"""
    played = play(model, lambda event, peer: peer.say("lamp", after_s))
    assert (played.broken, played.checked) == (broken, {("lit", "response"): 20})


def test_a_condition_on_the_clock_comes_true_without_an_output():
    model = "application soon when now() > 400ms; interaction a -> a; task T = soon >> a;"
    assert play(model).summary.verdict == "passed"


def test_an_interaction_whose_events_all_have_probability_0_is_unavailable():
    model = """var n: int; interaction x = redundant(Task_x @(0.5, n = 0: 0), Mouse_x @0) -> x;
        interaction a -> a; task T = x @0.99 [] a;"""
    assert {tuple(result.tasks) for result in play(model).results} == {("a",)}


def test_think_times_and_pauses_come_between_events():
    model = "think 200ms..300ms; interaction a -> a; user u 1s..2s; task T = a >> a >> u >> a;"
    for first, second, third in ([event["t"] / 1e6 for event in events] for events in play(model).sessions()):
        assert 0.2 <= second - first <= 0.31
        assert 1.2 <= third - second <= 2.31


def test_the_limit_on_steps_is_counted_and_is_no_failure():
    summary = play("interaction a -> a; task T = a*;", max_steps=5).summary
    assert (summary.verdict, summary.truncated, summary.events_sent) == ("passed", 20, 20 * 7)


@pytest.mark.parametrize(
    "line",
    [
        "on a begin f = 1 / f; end",
        "before a begin while true begin end end",
        "invar(1 / f > 0);",
        'event Speech_a = gps("fix", to_lat: 100 + f, to_lon: 0);',
        "finally expect 1 / f > 0;",
    ],
)
def test_a_run_time_error_is_the_models_and_not_a_failure(line):
    model = f"var f: float; interaction a = Speech_a -> a; task T = a;\n{line}"
    summary = play(model, scenarios=3).summary
    assert (summary.verdict, summary.scenarios.errored, summary.findings) == ("inconclusive", 3, [])
    assert summary.errors[0].place.line == 2


def test_a_failure_wins_over_errors():
    model = "var f: float; interaction a -> a; interaction b -> c; on a begin f = 1 / f; end task T = a [] b;"
    summary = play(model).summary
    assert (summary.verdict, summary.exit()) == ("failed", 1)
    assert summary.scenarios.errored


@pytest.mark.parametrize(
    "payload",
    [b"", b"ok", b"\xff\xfe", b"[1]", b'{"output": 3}', b"[" * 5000, b" " * MAX_OUTPUT_BYTES + b'{"output": "a"}'],
    ids=range(7),
)
def test_a_malformed_output_is_a_finding_that_says_what_came(payload):
    (finding,) = play(
        "interaction a -> a; task T = a;", lambda e, peer: peer.raw(payload), scenarios=2
    ).summary.findings
    assert (finding.property, finding.expected) == ("response", "a JSON object with a text `output`")
    assert len(finding.got) < 300


def test_a_deeply_nested_output_can_be_stored_with_its_finding():
    deep = b'{"output": "b", "x": ' + b"[" * 1000 + b"]" * 1000 + b"}"
    played = play("interaction a -> a; task T = a;", lambda event, peer: peer.raw(deep), scenarios=1)
    assert pickle.loads(pickle.dumps(played.results))[0].verdict == "failed"
    assert "shortened" in played.summary.model_dump_json()


def test_with_no_lingering_outputs_for_an_ended_session_are_counted_and_blame_nobody():
    def react(event, peer):
        echo(event, peer)
        later(0.5, peer.say, "a")

    summary = play("interaction a -> a; user u 2s; task T = a [] u;", react, tables='run.linger = "0s"').summary
    assert summary.verdict == "passed"
    assert summary.stray_outputs > 0
