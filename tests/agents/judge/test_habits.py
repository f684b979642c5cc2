"""What a model can say of an application with habits of its own."""

import json

import pytest

from tests.rig import fusers
from tests.rig.virtual import Bus, by_session, play, play_suite, stall
from tutti_simulators import geodesy

HOME = (45.1934, 5.7680)


def says(*outputs):
    def react(event, peer):
        for number, output in enumerate(outputs):
            peer.say(output, 0.01 * number, n=number)

    return react


@pytest.mark.parametrize(
    ("answers", "outputs", "verdict"),
    [
        ("a, b", "ba", "passed"),
        ("a, b", "a", "failed"),
        ("a, b", "abb", "failed"),
        ("a >> b", "ab", "passed"),
        ("a >> b", "ba", "failed"),
        ("a, no b", "a", "passed"),
        ("a, no b", "ab", "failed"),
        ("a where reply.n = 0, b where reply.n = 1", "ab", "passed"),
        ("a where reply.n = 0, b where reply.n = 1", "ba", "failed"),
        ("a, no b where reply.n = 0", "ab", "passed"),
        ("a, no b where reply.n = 0", "ba", "failed"),
    ],
)
def test_several_outputs_in_order_with_conditions_or_not_at_all(answers, outputs, verdict):
    model = f"interaction go -> {answers}; user rest 1s; task Main = go >> rest;"
    assert play(model, says(*outputs), scenarios=2).summary.verdict == verdict


def test_only_the_changes_of_a_state_count():
    model = "output lamp: state; interaction on_ -> lamp; user rest 1s; task Main = on_ >> rest;"

    def repeats(*levels):
        return lambda event, peer: [peer.say("lamp", 0.1 * n, level=level) for n, level in enumerate(levels)]

    assert play(model, repeats(1, 1, 1)).summary.verdict == "passed"
    assert play(model, repeats(1, 1, 2)).summary.verdict == "failed"


def test_an_unsolicited_output_runs_its_handler_and_is_never_surplus():
    model = """
    output b: unsolicited;
    var alerts: int;
    interaction go -> a;
    interaction hush -> nothing;
    task Main = go >> hush;
    on b begin alerts = alerts + 1; end
    finally expect alerts = 3;
    """
    played = play(model, lambda event, peer: says(*("abb" if event.name == "go" else "b"))(event, peer))
    assert played.summary.verdict == "passed"


FENCE = """
stream Fix = gps("fix", to_lat: 45.1944, to_lon: 5.7680, speed: 20) every 100ms;
user walk 8s;
task Main = walk;
output lit: unsolicited;
function d() returns(m: float) begin m = distance(Fix.lat, Fix.lon, 45.1944, 5.7680); end
whenever d() < 45 expect on_ within 2s;
var on_: bool;
on lit begin on_ = true; expect was(d() < 55, 2s), "lit too far out"; end
"""


def fence(radius_m, after_s=0):
    def react(event, peer):
        if geodesy.course(event.data["lat"], event.data["lon"], 45.1944, 5.7680)[0] < radius_m and not peer.memory:
            peer.memory["lit"] = True
            peer.say("lit", after_s)

    return react


@pytest.mark.parametrize(
    ("application", "properties"),
    [
        (fence(50), set()),
        (fence(50, 1.5), set()),
        (fence(50, 2.6), {"response"}),
        (fence(0), {"response"}),
        (fence(70), {"expectation"}),
    ],
)
def test_two_rules_leave_a_tolerance_between_them(application, properties):
    played = play(FENCE, application, scenarios=5)
    assert played.properties == properties
    assert properties or played.checked["whenever d() < 45", "response"] >= 5


def test_a_rule_is_timed_from_the_real_send_and_is_not_blamed_for_a_stall():
    def react(event, peer):
        fence(45, 1.0)(event, peer)
        if peer.memory and not peer.memory.get("stalled"):
            peer.memory["stalled"] = True
            stall(3)

    assert play(FENCE.replace("2s), ", "9s), "), react, scenarios=1).summary.findings == []


def test_a_stream_keeps_its_period_beside_the_tasks_and_takes_no_steps():
    played = play(FENCE, fence(50), scenarios=1, max_steps=1)
    (events,) = played.sessions()
    assert len(events) == pytest.approx(80, abs=1)
    assert events[-1]["t"] - events[0]["t"] == pytest.approx((len(events) - 1) * 100_000, abs=1000)
    assert (played.results[0].tasks, played.summary.truncated) == (["walk"], 0)


def test_the_body_is_the_truth_and_an_event_is_what_was_sent():
    model = """
    event Walk = gps("fix", to_lat: 45.2, to_lon: 5.77);
    event Point = gesture("point", bearing: 270);
    interaction walk = Walk -> fix;
    interaction point = Point -> point;
    task Main = walk >> point;
    before walk begin expect Walk.lat is null; end
    finally begin
        expect body.lat = 45.2 and body.heading = 270 and Walk.truth.lat = 45.2;
        expect Walk.lat <> 45.2 and distance(Walk.lat, Walk.lon, body.lat, body.lon) < 15;
    end
    """
    assert play(model, scenarios=5).summary.verdict == "passed"


@pytest.mark.parametrize(
    ("deaf_to", "properties"), [(None, set()), ("off", {"equivalence"}), ("flip", {"equivalence"})]
)
def test_an_operand_may_be_a_task(deaf_to, properties):
    model = """
    interaction switch = equivalent(Gesture_flip, ByVoice) -> light;
    task Main = switch(2);
    task ByVoice = wake >> off;
    interaction wake = Speech_wake -> listening;
    interaction off = Speech_off;
    """

    def react(event, peer):
        if event.name != deaf_to:
            peer.say("listening" if event.name == "wake" else "light")

    assert play(model, react).properties == properties


def test_each_role_has_a_session_and_a_body_of_its_own():
    model = """
    role ann, bob;
    event Walk = gps("fix", walk: 500);
    event Stay = gps("fix");
    interaction go = ann.Walk -> ann.fix;
    interaction stay = bob.Stay -> bob.fix;
    task Main = go >> stay;
    """
    played = play(model, scenarios=1)
    away_m = [geodesy.course(*HOME, fix["data"]["lat"], fix["data"]["lon"])[0] for (fix,) in played.sessions()]
    assert (played.summary.verdict, away_m) == ("passed", pytest.approx([500, 0], abs=10))


PUT = """
interaction put = complementary(Speech_put, Gesture_circle) -> put;
task Main = put(3);
"""


def test_at_task_level_one_fused_event_stands_for_its_parts(tmp_path):
    played = play_suite(tmp_path, PUT, 'simulators.speech.level = "task"', scenarios=1)
    (events,) = played.sessions()
    assert (played.summary.verdict, {(event["modality"], event["name"]) for event in events}) == (
        "passed",
        {("task", "put")},
    )
    assert {"text", "x"} <= events[0]["data"].keys()


def test_at_device_level_raw_samples_lead_up_to_each_event_and_the_gaps_hold(tmp_path):
    bus, fuse = Bus(), fusers.all_parts()
    bus.application = by_session(bus, lambda event, peer: event.name == "sample" or fuse(event, peer))
    played = play_suite(
        tmp_path, "probe 0.5;" + PUT.replace("-> put", "-> done"), 'simulators.gesture.level = "device"', bus=bus
    )
    assert (played.summary.verdict, played.summary.scenarios.retried) == ("passed", 0)
    hand = [event for event in played.sessions()[0] if event["modality"] == "gesture"]
    assert (hand[0]["data"]["phase"], hand[-2]["data"]["phase"], hand[-1]["name"]) == ("start", "end", "circle")


@pytest.mark.parametrize(
    ("event", "settings"),
    [("Speech_open_the_door", "speech.word_error_rate = 0.3"), ("Gesture_tap", "gesture.confusion.tap.circle = 0.3")],
)
def test_an_injected_recognition_error_never_counts_against_the_application(tmp_path, event, settings):
    model = f"interaction go = {event} -> done; task Main = go(2);"

    def judge(understands):
        bus = Bus()
        bus.application = by_session(bus, lambda event, peer: understands(event) and peer.say("done"))
        return play_suite(tmp_path, model, f"simulators.{settings}", bus=bus, scenarios=60).summary

    literal = judge(lambda event: event.data.get("text", event.name) in ("open the door", "tap"))
    assert (literal.verdict, literal.excused > 10) == ("passed", True)
    assert judge(lambda event: False).verdict == "failed"


def test_a_csv_file_is_a_read_only_table(tmp_path):
    (tmp_path / "rooms.csv").write_text("room;floor\nhall;0\nattic;2\n")
    model = """
    event Say = speech("say", text: (select room from rooms where floor > 0));
    interaction say = Say -> say;
    task Main = say;
    """
    played = play_suite(tmp_path, model, 'tables.rooms = "rooms.csv"', scenarios=2)
    assert json.dumps(played.events).count('"text": "attic"') >= 2
