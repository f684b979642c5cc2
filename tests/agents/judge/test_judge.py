"""What a finding says of a wrong reply, and whose fault it is."""

import json

import pytest

from tests.rig import fusers
from tests.rig.virtual import Bus, echo, later, play, play_suite, stall

GO = "interaction go = Speech_go -> go; task T = go;"
TWO = "interaction ask = Speech_ask -> ask; interaction no = Speech_no -> refused; task T = ask >> no;"
SEND = '[send.speech."*"]\ntopic = "in/{id}"\njson = { name = "{name}" }\n'
OWN = SEND + '[receive.ask]\ntopic = "out/{id}/ask"\n[receive.refused]\ntopic = "out/{id}/refused"\n'


def answering(replies):
    """By the event's name, the topic under `out/` and the payload."""

    def application(topic, payload, bus):
        where, reply = replies[json.loads(payload)["name"]]
        bus.publish(f"out/{topic[3:]}/{where}", reply)

    return application


def said(played):
    return [(each.property, each.task, each.got) for each in played.summary.findings]


@pytest.mark.parametrize(
    ("handler", "level", "defect"),
    [
        ("expect reply.level >= 0;", True, "untrue"),
        ("expect reply.level <= 1;", False, "untrue"),
        ("expect reply.level >= 0;", "high", "untrue"),
        ("n = reply.level;", "high", "malformed"),
        ("n = reply.level + 1;", "high", "malformed"),
        ("n = reply.level;", True, "malformed"),
        ("expect reply.level * 2 > 0;", [1], "malformed"),
        ("expect abs(reply.level) > 0;", {}, "malformed"),
        ("word = reply.level;", 3, "malformed"),
        ("mode = reply.level;", "third", "malformed"),
    ],
)
def test_a_field_of_the_wrong_type_is_the_application_s_fault(handler, level, defect):
    model = f'set Mode = {{"first", "second"}}; var n: int; word: string; mode: Mode; {GO} on go begin {handler} end'
    summary = play(model, lambda event, peer: peer.say("go", level=level)).summary
    assert ([each.defect for each in summary.findings], summary.errors) == ([defect], [])


def test_arithmetic_on_a_field_that_never_came_is_the_model_s_error_and_the_field_is_named():
    summary = play(f"{GO} on go begin expect reply.a.levl * 2 > 0; end", lambda _, peer: peer.say("go", a={})).summary
    assert (summary.findings, len(summary.errors), len(summary.warnings)) == ([], 1, 1)
    assert "`a.levl`" in summary.warnings[0]


def test_a_wrong_output_is_named_beside_the_one_that_was_owed(tmp_path):
    wanted = [("response", "no", "`ask` came instead")]
    assert said(play(TWO, lambda event, peer: peer.say("ask"))) == wanted
    assert said(play_suite(tmp_path, TWO, OWN, answering(dict.fromkeys(("ask", "no"), ("ask", b"{}"))))) == wanted


def test_a_repeat_that_comes_ahead_of_the_next_answer_is_not_taken_for_it():
    def react(event, peer):
        peer.say("ask")
        return event.name == "no" and peer.say("refused", 0.1)

    ((_, task, got),) = said(play(TWO, react))
    assert (task, got.startswith("another `ask` came")) == ("ask", True)


def test_an_output_that_came_in_vain_is_not_said_to_be_missing(tmp_path):
    twice = "output go: state; interaction go = Speech_go -> go; task T = go >> go;"
    assert said(play(twice, lambda _, peer: peer.say("go"))) == [("response", "go", "it came, but repeated the state")]
    garbled = answering({"ask": ("ask", b"{}"), "no": ("refused", b"no!")})
    played = play_suite(tmp_path, TWO, f'wire.unreadable = "count"\n{OWN}', garbled)
    assert said(played) == [("response", "no", "it came, but could not be decoded")]


def test_a_wrong_order_of_outputs_is_no_failure_of_fusion():
    def react(event, peer):
        if event.modality == "speech":
            later(0.01, lambda: (peer.say("b"), peer.say("a", 0.001)))

    model = "interaction x = assigned(Speech_x, not Mouse_x) -> a >> b; task T = x;"
    assert said(play(model, react)) == [("response", "x", "`b` came before `a`")]


@pytest.mark.parametrize(
    ("receive", "payload", "first_index"),
    [
        ('topic = "out"\nmatch.who = "{id}"', '{"who": "ID", "le', 0),
        ('topic = "out"\nmatch.who = "{id}"', "oops", None),
        ('topic = "out"\nmatch.who = "{id}"\nfields.n = "ceil(to_number(n))"', '{"who": "ID", "n": "inf"}', 0),
    ],
    ids=["it names its owner", "it is nobody's", "a field overflows"],
)
def test_what_cannot_be_decoded_on_a_shared_topic_is_one_finding(tmp_path, receive, payload, first_index):
    def application(topic, _, bus):
        bus.publish("out", payload.replace("ID", topic[3:]).encode())

    (finding,) = play_suite(tmp_path, GO, f"{SEND}[receive.go]\n{receive}", application).summary.findings
    assert (finding.defect, finding.first_index) == ("malformed", first_index)


@pytest.mark.parametrize(("topic", "other"), [("out/{id}/+", "out/ID/status"), ("out/{id}/go", "out/another/go")])
def test_what_cannot_be_decoded_and_may_be_another_s_is_only_counted(tmp_path, topic, other):
    def application(sent_on, _, bus):
        bus.publish(other.replace("ID", sent_on[3:]), b"online")
        bus.publish(f"out/{sent_on[3:]}/go", b"{}")

    summary = play_suite(tmp_path, GO, f'{SEND}[receive.go]\ntopic = "{topic}"', application).summary
    assert (summary.verdict, summary.unreadable_outputs, summary.warnings) == ("passed", 10, [])


@pytest.mark.parametrize("errand", ["reset", "teardown"])
def test_a_failed_errand_is_counted_and_shown(tmp_path, errand):
    model = "interaction ask = Speech_ask -> ask; interaction no = Speech_no -> refused; task T = ask;"
    tables, deaf = f'identity.pool = 2\nwire.{errand}.tasks = ["no"]\n{OWN}', {"ask": ("ask", b"{}"), "no": ("x", b"")}
    summary = play_suite(tmp_path, model, tables, answering(deaf), scenarios=2).summary
    assert (summary.verdict, summary.warnings[0].startswith(f"2 {errand}s failed: `no` expected")) == ("passed", True)


PAIR = "probe 0; interaction x = complementary(Speech_a, Mouse_a) -> done; task T = x;"


@pytest.mark.parametrize(("fuses_by", "verdict"), [("arrival", "inconclusive"), ("timestamp", "failed")])
def test_a_slow_broker_puts_a_gap_in_doubt_only_if_the_application_goes_by_arrival(fuses_by, verdict):
    def react(event, peer):
        peer.bus.freeze(0.6)

    summary = play(PAIR, react, scenarios=1, tables=f'run.fuses_by = "{fuses_by}"').summary
    assert summary.verdict == verdict


def test_a_check_that_no_attempt_decided_leaves_no_verdict_unless_a_retry_does():
    def played(retries):
        bus, fuse = Bus(), fusers.all_parts()

        def react(event, peer):
            if event.name == "a" and "-a0" in event.session:
                bus.freeze(0.6)
            (fuse if event.name == "a" else echo)(event, peer)

        model = f"interaction b -> b; {PAIR}".replace("T = x", "T = b >> x")
        return play(model, react, bus=bus, scenarios=1, retries=retries).summary

    assert played(0).reason == "complementarity of `x` was tried and never decided, as each attempt was in doubt"
    assert (played(1).verdict, played(1).scenarios.retried) == ("passed", 1)


def test_gaps_keep_as_far_from_the_edge_as_the_worker_lags():
    def gaps_ms(lag_s):
        def ready(peer):
            peer.say("ready")
            if "-s0-" in peer._topic:
                later(0.001, stall, lag_s)

        played = play(PAIR, fusers.all_parts(), ready=ready, scenarios=60, concurrency=30)
        return [(second["t"] - first["t"]) / 1000 for first, second in played.sessions()[30:]]

    assert max(gaps_ms(0)) > 450
    assert max(gaps_ms(0.15)) < 355
