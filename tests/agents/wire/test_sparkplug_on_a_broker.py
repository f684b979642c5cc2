"""The preset `sparkplug`, as a host application sees it that reads and writes with PySparkplug."""

import threading
from collections import defaultdict
from contextlib import contextmanager

import paho.mqtt.client as paho
import pysparkplug as peer
import pytest

from tests.rig import needs
from tutti.suite.brokers import parse_broker

MODEL = """
deadline 20s;
think 5ms..10ms;
event Light = speech("light", text: "light");
event Forget = speech("forget", text: "forget");
interaction light = Light -> command where reply.metrics.Lamp = "light" and reply.metrics.Level = -3;
interaction forget = Forget -> command where reply.metrics.Lamp = "reborn";
interaction drop = Control_drop;
interaction come_back = Control_reconnect -> command where reply.metrics.Lamp = "back";
task Main = light >> forget >> drop >> come_back >> light;
"""


class Node:
    def __init__(self):
        self.story, self.bd_seq, self.seq, self.metrics, self.owed = [], None, None, {}, None


class Host:
    """Answers speech with a DCMD, asks for a rebirth when told to forget, and greets a node that is back."""

    def __init__(self):
        self.nodes, self.breaches = defaultdict(Node), []

    def hear(self, client, _, raw):
        try:
            message = peer.Message.from_mqtt_message(raw)
            if not (kind := message.topic.message_type.value).endswith("CMD"):
                assert (raw.qos, raw.retain) == (int(kind == "NDEATH"), False)
                self._take(client, kind, message.topic, message.payload)
        except Exception as error:
            self.breaches.append((raw.topic, error))

    def _take(self, client, kind, topic, payload):
        node = self.nodes[topic.edge_node_id]
        if kind == "NDEATH":
            assert payload.bd_seq_metric.value == node.bd_seq
            node.story.append(f"NDEATH {node.bd_seq}")
            node.seq, node.owed = None, "back"
            return
        values = {each.name: each.value for each in payload.metrics}
        types = {each.name: each.datatype for each in payload.metrics}
        assert payload.seq == (0 if kind == "NBIRTH" else (node.seq + 1) % 256)
        node.seq = payload.seq
        node.story.append(f"NBIRTH {values['bdSeq']}" if kind == "NBIRTH" else kind)
        if kind == "NBIRTH":
            assert values["Node Control/Rebirth"] is False
            node.bd_seq, node.metrics = values["bdSeq"], {}
        elif kind == "DBIRTH":
            node.metrics[topic.device_id] = types
            if node.owed:
                self._command(client, topic, node.owed)
        else:
            assert types.items() <= node.metrics[topic.device_id].items()
            if values.get("text") == "forget":
                node.owed, rebirth = "reborn", peer.Metric(1, "Node Control/Rebirth", peer.DataType.BOOLEAN, True)
                to = peer.Topic(topic.group_id, peer.MessageType.NCMD, topic.edge_node_id)
                client.publish(str(to), peer.NCmd(1, (rebirth,)).encode(include_dtypes=True))
            elif values.get("text") == "light":
                self._command(client, topic, values["text"])

    @staticmethod
    def _command(client, topic, word):
        metrics = peer.Metric(1, "Lamp", peer.DataType.STRING, word), peer.Metric(1, "Level", peer.DataType.INT32, -3)
        to = peer.Topic(topic.group_id, peer.MessageType.DCMD, topic.edge_node_id, topic.device_id)
        client.publish(str(to), peer.DCmd(1, metrics).encode(include_dtypes=True))


@contextmanager
def hosting(broker):
    host, client, subscribed = Host(), paho.Client(paho.CallbackAPIVersion.VERSION2), threading.Event()
    client.on_message, client.on_subscribe = host.hear, lambda *_: subscribed.set()
    client.connect("127.0.0.1", parse_broker(broker.url).port)
    client.subscribe("spBv1.0/plant/#", qos=1)
    client.loop_start()
    try:
        assert subscribed.wait(60)
        yield host
    finally:
        client.disconnect()
        client.loop_stop()


@pytest.mark.parametrize(("client", "login"), [("aiomqtt", ""), ("mqttium", 'mqtt.client_id = "{id}"')])
def test_a_node_is_born_commanded_reborn_and_dies_as_a_host_expects(tutti, mosquitto, client, login):
    tables = f'wire = {{ preset = "sparkplug", sparkplug_group = "plant" }}\nmqtt.client = "{client}"\n{login}'
    first, back = ["NBIRTH 0", "DBIRTH", "DDATA", "DDATA"], ["NDEATH 0", "NBIRTH 1", "DBIRTH", "DDATA", "NDEATH 1"]
    with hosting(mosquitto) as host:
        suite = tutti.suite(MODEL, tables, app=None)
        run = tutti("run", suite, "--broker", mosquitto.url, "--local", "--scenarios", 3, "--json")
        assert (run.status, run.json["scenarios"]["passed"]) == (0, 3), (host.breaches, run.stdout)
        needs.eventually(lambda: all(each.seq is None for each in list(host.nodes.values())), 20)
    stories = [each.story for each in host.nodes.values() if "DDATA" in each.story]
    assert (host.breaches, stories) == ([], [[*first, "NBIRTH 0", "DBIRTH", *back]] * 3)


def test_each_modality_is_a_device_whose_metrics_a_host_can_read(tutti, mosquitto):
    model = """
        think 5ms..10ms;
        event Point = gesture("point", bearing: 90);
        interaction point = Point;
        interaction pinch = Gesture_pinch;
        interaction click = Mouse_click;
        interaction speak = Speech_hello;
        interaction locate = Gps_fix;
        interaction orient = Magnetometer_heading;
        task Main = point >> pinch >> click >> speak >> locate >> orient;
    """
    with hosting(mosquitto) as host:
        suite = tutti.suite(model, 'wire = { preset = "sparkplug", sparkplug_group = "plant" }', app=None)
        run = tutti("run", suite, "--broker", mosquitto.url, "--local", "--scenarios", 1, "--json")
        assert run.json["scenarios"]["passed"] == 1, run.stderr
        needs.eventually(lambda: all(each.seq is None for each in list(host.nodes.values())), 20)
    (node,) = (each for each in host.nodes.values() if "DDATA" in each.story)
    assert (host.breaches, list(node.metrics)) == ([], ["gesture", "mouse", "speech", "gps", "magnetometer"])
    assert (node.metrics["gesture"]["name"], node.metrics["gps"]["lat"]) == (peer.DataType.STRING, peer.DataType.DOUBLE)
