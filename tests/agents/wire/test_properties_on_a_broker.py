"""MQTT 5's properties, from a suite to `mosquitto_sub`, and from `mosquitto_pub` to a model."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.rig import needs
from tutti.suite.brokers import parse_broker

MODEL = """
deadline 20s;
think 5ms..10ms;
var token: string;
event Ask = speech("ask", text: "é?");
event Return = control("return", token: token);
interaction ask = Ask -> answer;
interaction give_back = Return -> receipt;
on answer begin
    expect reply.properties.content_type = "text/x-answer", "the content type";
    expect reply.properties.response_topic = "desk/next", "the response topic";
    expect reply.properties.message_expiry > 500 and reply.properties.message_expiry <= 600, "the expiry";
    expect reply.properties.user["by-whom"] = "désk", "a user property";
    token = reply.properties.correlation_data;
end
task Main = ask >> give_back;
"""
TABLES = """
wire.ready.tasks = ["ask"]
mqtt.version = "5"

[send.speech.ask]
topic = "desk/ask"
text = "{event.text}"
properties.response_topic = "answers"
properties.correlation_data = "{session}"
properties.content_type = "text/x-question"
properties.message_expiry = "10m"
properties.user = { from = "{id}", n = 7 }

[send.control.return]
topic = "desk/return"
text = "thanks"
properties = { correlation_data = "{event.token}", user = { from = "{id}" } }

[receive.answer]
topic = "answers"
match_properties = { user.to = "{id}" }

[receive.receipt]
topic = "receipts"
match_properties = { correlation_data = "{id}" }
"""
TOKEN = b"\xfe\x01\xff"  # which is no text


@contextmanager
def desk(broker):
    """Gives the messages that it has heard. Only their properties say whose its answers are."""
    where, heard = ["-V", "5", "-h", "127.0.0.1", "-p", str(parse_broker(broker.url).port)], []
    publisher, subscriber = needs.program("mosquitto_pub"), needs.program("mosquitto_sub")

    def publish(topic, *properties):
        options = [word for each in properties for word in ("-D", "publish", *each)]
        subprocess.run([publisher, *where, "-t", topic, "-m", "{}", *options], check=True)

    def serve(lines):
        for line in lines:
            heard.append(message := line.rstrip(b"\n").split(b"|"))
            topic, _, response_topic, _, _, _, user = message
            sender = dict(each.split(b":") for each in user.split())[b"from"]
            if topic == b"desk/return":
                publish("receipts", ("correlation-data", sender))
                continue
            publish(response_topic, ("user-property", "to", "somebody else"), ("content-type", "text/x-wrong"))
            publish(
                *(response_topic, ("user-property", "to", sender), ("user-property", "by-whom", "désk")),
                *(("content-type", "text/x-answer"), ("response-topic", "desk/next")),
                *(("message-expiry-interval", "600"), ("correlation-data", TOKEN)),
            )

    command = [subscriber, *where, "-t", "desk/+", "-F", "%t|%p|%R|%D|%C|%E|%P"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as listener, ThreadPoolExecutor() as threads:
        serving = threads.submit(serve, listener.stdout)
        try:
            yield heard
        finally:
            listener.kill()
            serving.result()


@pytest.mark.parametrize("client", ["aiomqtt", "mqttium"])
def test_properties_are_sent_read_matched_and_sent_back(tutti, mosquitto, client):
    suite = tutti.suite(MODEL, f'mqtt.client = "{client}"\n{TABLES}', app=None)
    with desk(mosquitto) as heard:
        run = tutti("run", suite, "--broker", mosquitto.url, "--local", "--scenarios", 4, "--json")
    assert (run.status, run.json["scenarios"]["passed"], run.json["warnings"]) == (0, 4, []), run.stdout
    asked = [each for each in heard if each[0] == b"desk/ask" and b"-ready" not in each[-1]]
    assert len({session for _, _, _, session, *_ in asked}) == 4
    for _, text, response_topic, session, content_type, expiry, user in asked:
        assert (text.decode(), response_topic, content_type) == ("é?", b"answers", b"text/x-question")
        assert (500 < int(expiry) <= 600, user) == (True, b"from:%b n:7" % session)
    assert [each[1:6] for each in heard if each[0] == b"desk/return"] == [[b"thanks", b"", TOKEN, b"", b""]] * 4
