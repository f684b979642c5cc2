"""Applications with formats of their own."""

import asyncio
import json

import pytest

from tests.rig.virtual import Bus, later, play_suite
from tutti_agents.wire.filters import covering_filters
from tutti_agents.wire.templates import Template

LAMP = """
think 10ms..50ms;
event Say = speech("say", text: one_of("on", "off"));
interaction say = Say -> lamp where reply.state = Say.text;
task Main = say(2..3);
"""
SEND = """
[send.speech.say]
topic = "in/{id}"
json = { text = "{event.text}", who = "{id}" }
"""
BY_TOPIC = SEND + '[receive.lamp]\ntopic = "out/{id}"\ntext = "state"\n'
BY_FIELD = SEND + '[receive.lamp]\ntopic = "out"\nmatch = { to.who = "{id}" }\nfields = { state = "to.words[0]" }\n'


def by_topic(topic, payload, bus, after_s=0.01):
    if topic.startswith("in/"):
        later(after_s, bus.publish, "out/" + topic[3:], json.loads(payload)["text"].encode())


def by_field(topic, payload, bus):
    said = json.loads(payload)
    bus.publish("out", json.dumps({"to": {"who": "someone else", "words": ["boo"]}}).encode())
    bus.publish("out", json.dumps({"to": {"who": said["who"], "words": [said["text"]]}}).encode())


@pytest.mark.parametrize(("tables", "application"), [(BY_TOPIC, by_topic), (BY_FIELD, by_field)])
def test_each_reply_finds_its_scenario_and_other_traffic_is_ignored(tmp_path, tables, application):
    played = play_suite(tmp_path, LAMP, tables, application, scenarios=30, workers=2)
    assert (played.summary.verdict, played.summary.peak_concurrency) == ("passed", 30)
    assert played.checked == {("say", "response"): len(played.sent)}
    assert all(json.loads(payload).keys() == {"text", "who"} for _, payload in played.sent)


def test_a_reply_that_says_nothing_of_its_owner_makes_scenarios_take_turns(tmp_path):
    tables = SEND + '[receive.lamp]\ntopic = "out"\ntext = "state"\n'
    summary = play_suite(
        tmp_path, LAMP, tables, lambda t, p, bus: bus.publish("out", json.loads(p)["text"].encode())
    ).summary
    assert (summary.verdict, summary.peak_concurrency) == ("passed", 1)


def test_a_missing_reply_fails_soon_after_others_passed_however_long_the_machine_has_been_up(tmp_path):
    def deaf_to_one(topic, payload, bus):
        if "-s9-" not in topic:
            by_topic(topic, payload, bus)

    summary = play_suite(tmp_path, LAMP, BY_TOPIC, deaf_to_one, concurrency=3, uptime_s=86_400).summary
    assert (summary.scenarios.passed, summary.scenarios.failed, summary.held_back_s) == (9, 1, 0)
    assert summary.wall_s < 60


@pytest.mark.parametrize("window_s", [0.4, 0.6])
@pytest.mark.parametrize(("starved", "verdict"), [(1, "inconclusive"), (0.01, "failed")])
def test_a_gap_that_a_wait_for_a_cpu_may_have_changed_is_not_held_against_it(tmp_path, window_s, starved, verdict):
    def fuse_on_arrival(topic, payload, bus):
        first, first_s = pending.pop(topic, (payload, 0))
        if first != payload and now() - first_s < window_s:
            bus.publish("out/" + topic[3:], b"on")
        else:
            pending[topic] = payload, now()

    def now():
        return asyncio.get_running_loop().time()

    model, pending = "probe 0.5; interaction it = complementary(Speech_a, Speech_b) -> lamp; task Main = it;", {}
    tables = 'send.speech."*" = { topic = "in/{id}", text = "{name}" }\n' + BY_TOPIC.removeprefix(SEND)
    played = play_suite(tmp_path, model, tables, fuse_on_arrival, scenarios=60, cpu_wait=lambda: now() * starved)
    assert played.summary.verdict == verdict


def test_a_wrong_reply_fails_its_condition(tmp_path):
    played = play_suite(tmp_path, LAMP, BY_TOPIC, lambda topic, _, bus: bus.publish("out/" + topic[3:], b"on"))
    assert played.broken == {("response", "say")}
    assert played.summary.findings[0].got == 'reply.state = "on", Say.text = "off"'


def test_a_value_of_a_reply_goes_into_a_later_message_with_its_type(tmp_path):
    model = """
    var ticket: int;
    interaction open = Control_open -> opened;
    interaction close = Control_close -> closed;
    task Main = open >> close;
    on opened begin ticket = reply.ticket; end
    """
    tables = """
    send.control.open = { topic = "open/{id}", text = "" }
    send.control.close = { topic = "close", json = { ticket = "{var.ticket}", note = "no. {var.ticket}" } }
    receive.opened.topic = "opened/{id}"
    receive.closed = { topic = "closed", match = { ticket = "{var.ticket}" } }
    """
    tickets = iter(range(100, 200))

    def desk(topic, payload, bus):
        bus.publish(
            *(("closed", payload) if topic == "close" else ("opened" + topic[4:], b'{"ticket":%d}' % next(tickets)))
        )

    played = play_suite(tmp_path, model, tables, desk)
    assert played.summary.verdict == "passed"
    assert ("close", b'{"ticket":100,"note":"no. 100"}') in played.sent


def test_a_phrase_stays_text_in_a_payload_and_cannot_change_a_topic(tmp_path):
    phrase = 'say "a/b" + # {id} \\ % \x85\uffff'
    text = json.dumps(phrase, ensure_ascii=False)
    model = f"event Say = speech('say', text: {text}); interaction say = Say; task Main = say;"
    tables = '[send.speech.say]\ntopic = "in/{event.text}/end"\njson = { text = "I {event.text}" }'
    ((topic, payload),) = play_suite(tmp_path, model, tables, lambda *_, bus: None, scenarios=1).sent
    assert topic == 'in/say "a%2Fb" %2B %23 {id} \\ %25 %C2%85%EF%BF%BF/end'
    assert json.loads(payload) == {"text": f"I {phrase}"}


def test_an_identity_is_held_by_one_scenario_across_all_workers_and_leaves_nothing_retained(tmp_path):
    tables = f"""
    identity = {{ name = "site-{{n}}", pool = 4 }}
    wire = {{ setup.send = ["hello"], reset.send = ["reset"], teardown.send = ["forget"] }}
    send.control.hello = {{ topic = "config/{{id}}", text = "here", retain = true }}
    send.control.forget = {{ topic = "config/{{id}}", text = "", retain = true }}
    send.control.reset = {{ topic = "reset/{{id}}", text = "{{session}}" }}
    {BY_TOPIC.replace('who = "{id}"', 'session = "{session}"')}
    """
    bus, holders, clashes = Bus(), {}, []

    def application(topic, payload, bus):
        kind, site = topic.split("/")
        if kind == "in":
            session = json.loads(payload)["session"]
            clashes.append(holders.setdefault(site, session) != session or f"config/{site}" not in bus.retained)
        elif kind == "reset":
            holders.pop(site, None)
        by_topic(topic, payload, bus)

    played = play_suite(tmp_path, LAMP, tables, application, bus=bus, scenarios=40, workers=2)
    assert (played.summary.verdict, played.summary.peak_concurrency) == ("passed", 4)
    assert {topic for topic, _ in played.sent if topic.startswith("in/")} == {f"in/site-{n}" for n in (1, 2, 3, 4)}
    assert (any(clashes), holders, bus.retained) == (False, {}, {})


def test_listed_identities_give_their_fields_and_may_span_levels(tmp_path):
    tables = 'identity = [{ light = "hall/top" }, { light = "den" }]\n' + BY_TOPIC.replace("/{id}", "/{id.light}")
    played = play_suite(tmp_path, LAMP, tables, by_topic)
    assert (played.summary.verdict, {topic for topic, _ in played.sent}) == ("passed", {"in/hall/top", "in/den"})


def test_a_retained_message_satisfies_nothing(tmp_path):
    bus = Bus()
    bus.retained = {"out/only": b"on"}
    tables = 'identity = { name = "only", pool = 1 }\n' + BY_TOPIC
    played = play_suite(tmp_path, LAMP.replace('"off"', '"on"'), tables, lambda *_, bus: None, bus=bus, scenarios=2)
    assert played.summary.scenarios.failed == 2


def test_an_earlier_scenarios_late_reply_satisfies_nothing(tmp_path):
    delays_s = iter([2.4])

    def slow_then_dead(topic, payload, bus):
        for after_s in delays_s:
            by_topic(topic, payload, bus, after_s)

    tables = 'identity = { name = "only", pool = 1 }\n' + BY_TOPIC
    model = LAMP.replace('"off"', '"on"').replace("(2..3)", "")
    assert play_suite(tmp_path, model, tables, slow_then_dead, scenarios=2).summary.scenarios.failed == 2


def test_the_readiness_probe_is_repeated_until_it_is_answered(tmp_path):
    ignored = iter(range(3))

    def slow_to_start(topic, payload, bus):
        if next(ignored, None) is None:
            by_topic(topic, payload, bus)

    tables = 'wire.ready = { tasks = ["say"], timeout = "30s" }\n' + BY_TOPIC
    assert play_suite(tmp_path, LAMP, tables, slow_to_start).summary.verdict == "passed"
    summary = play_suite(tmp_path, LAMP, tables, lambda *_, bus: None).summary
    assert (summary.verdict, summary.findings) == ("inconclusive", [])
    assert summary.reason.startswith("the application never became ready: `say` expected one `lamp`")


@pytest.mark.parametrize(
    ("tables", "reply", "shown"),
    [
        (BY_TOPIC, lambda who: (f"outs/{who}", b"on"), "outs/"),
        (BY_FIELD, lambda who: ("out", json.dumps({"To": {"who": who}}).encode()), 'out {"To"'),
    ],
)
def test_a_missing_reply_shows_the_nearest_traffic(tmp_path, tables, reply, shown):
    def mistaken(topic, payload, bus):
        bus.publish("weather/today", b"rain")
        bus.publish(*reply(topic[3:]))

    (finding,) = play_suite(tmp_path, LAMP, tables, mistaken, scenarios=1).summary.findings
    assert [message[: len(shown)] for message in finding.nearby] == [shown]


def test_overlapping_topics_deliver_a_reply_once(tmp_path):
    tables = BY_TOPIC + '[receive.anything]\ntopic = "+/{id}/#"\nmatch = {}\n'
    assert play_suite(tmp_path, LAMP, tables, by_topic).summary.verdict == "passed"


def test_a_topic_that_begins_with_a_dollar_is_not_left_to_a_wildcard():
    assert covering_filters(map(Template, ["$aws/lamp", "{id}/lamp", "a/lamp"]), False) == ["$aws/lamp", "+/lamp"]


def test_a_suite_can_have_messages_in_another_format_only_counted(tmp_path):
    def noisy(topic, payload, bus):
        for junk in (b"\xff", b"[" * 100_000, b" " * (2 << 20), b""):
            bus.publish("out", junk)
        by_field(topic, payload, bus)

    played = play_suite(tmp_path, LAMP, f'wire.unreadable = "count"\n{BY_FIELD}', noisy, scenarios=1)
    assert (played.summary.verdict, played.summary.unreadable_outputs) == ("passed", 3 * len(played.sent))


def test_echoes_have_the_highest_qos_of_any_event_and_client_ids_suit_any_broker(tmp_path):
    class Watched(Bus):
        def publish(self, topic, payload, qos=None, *more, **rest):
            levels[topic.split("/")[0]] = qos
            super().publish(topic, payload, qos, *more, **rest)

        def connect(self, client_id, *calls):
            names.append(client_id)
            return super().connect(client_id, *calls)

    levels, names = {}, []
    play_suite(tmp_path, LAMP, BY_TOPIC.replace("json =", "qos = 1\njson ="), by_topic, bus=Watched(), scenarios=1)
    assert (levels["in"], levels["tutti-echo"]) == (1, 1)
    assert len(set(filter(str.isalnum, names))) == len(names) > 2


def test_silence_from_an_application_that_never_spoke_is_no_pass(tmp_path):
    model = "interaction say = Speech_say -> no lamp; task Main = say;"
    summary = play_suite(tmp_path, model, BY_TOPIC, lambda *_, bus: None).summary
    assert (summary.verdict, summary.reason[:19]) == ("inconclusive", "nothing was checked")


def test_an_identity_that_is_being_set_up_when_the_broker_is_lost_does_not_hold_up_the_reconnection(tmp_path):
    def application(topic, payload, bus):
        if topic.startswith("hello/") and "-s3-a0" in topic:
            bus.restart(0.1)
            lost_s.append(asyncio.get_running_loop().time())
        by_topic(topic, payload, bus)

    lost_s = []
    tables = f'wire.setup.send = ["hello"]\nsend.control.hello = {{ topic = "hello/{{id}}", text = "" }}\n{BY_TOPIC}'
    summary = play_suite(tmp_path, LAMP, tables, application, scenarios=4, concurrency=1).summary
    assert (summary.scenarios.passed, [each.at_s < lost_s[0] + 1 for each in summary.incidents]) == (4, [True])
