"""An edge node, as a host sees it that reads with PySparkplug and holds it to the specification."""

import pickle

import pysparkplug as peer
import pytest
from hypothesis import given, strategies as st

from tutti_agents.codecs import EdgeNode

NOW_S = 1_700_000_000.25
NCMD = "spBv1.0/plant/NCMD/edge"


class Host:
    def __init__(self):
        self.values, self.datatypes, self.bd_seq, self.seq = {}, {}, None, None

    def connect(self, will):
        assert self.take([will]) == ["NDEATH"]

    def take(self, messages):
        return [self._take(*message) for message in messages]

    def _take(self, topic, payload, qos, retain):
        topic = peer.Topic.from_str(topic)
        kind, device, read = topic.message_type.value, topic.device_id, topic.message_type.payload.decode(payload)
        assert (topic.group_id, topic.edge_node_id, qos, retain) == ("plant", "edge", int(kind == "NDEATH"), False)
        if kind == "NDEATH":
            assert (read.bd_seq_metric.name, read.bd_seq_metric.datatype) == ("bdSeq", peer.DataType.INT64)
            assert not peer._protobuf.Payload.FromString(payload).HasField("seq")
            self.bd_seq, self.seq = read.bd_seq_metric.value, None
            return kind
        values = {each.name: each.value for each in read.metrics}
        datatypes = {each.name: each.datatype for each in read.metrics}
        assert {read.timestamp, *(each.timestamp for each in read.metrics)} == {NOW_S * 1000}
        assert read.seq == (0 if kind == "NBIRTH" else (self.seq + 1) % 256)
        self.seq = read.seq
        if kind == "NBIRTH":
            assert values.pop("bdSeq") == self.bd_seq
            assert values.pop("Node Control/Rebirth") is False
            self.values, self.datatypes = {}, {}
        if kind.endswith("BIRTH"):
            assert device not in self.datatypes
            self.values[device], self.datatypes[device] = {}, datatypes
        assert datatypes.items() <= self.datatypes[device].items()
        self.values[device] |= values
        return kind


def command(name="Node Control/Rebirth", value=True, include_dtypes=True):
    return peer.NCmd(1, [peer.Metric(1, name, peer.DataType.BOOLEAN, value)]).encode(include_dtypes=include_dtypes)


@pytest.fixture
def pair():
    node, host = EdgeNode("plant", "edge"), Host()
    host.connect(node.will(NOW_S))
    assert host.take(node.births(NOW_S)) == ["NBIRTH"]
    return node, host


def test_it_subscribes_to_its_own_commands_and_those_of_its_devices():
    assert EdgeNode("plant", "edge").filters() == [NCMD, "spBv1.0/plant/DCMD/edge/+"]


def test_each_connection_has_the_next_bd_seq_which_wraps():
    node, host = EdgeNode("plant", "edge"), Host()
    for connection in range(258):
        host.connect(node.will(NOW_S))
        host.take(node.births(NOW_S))
        assert host.bd_seq == connection % 256


def test_a_device_is_born_before_its_first_data_and_seq_wraps(pair):
    node, host = pair
    assert host.take(node.data("pump", {"motor": {"rpm": -1}}, NOW_S)) == ["DBIRTH", "DDATA"]
    for rpm in range(300):
        assert host.take(node.data("pump", {"motor": {"rpm": rpm}}, NOW_S)) == ["DDATA"]
    assert host.values["pump"] == {"motor/rpm": 299}


def test_a_new_metric_or_datatype_has_the_node_and_all_devices_born_again(pair):
    node, host = pair
    assert host.take(node.data(None, {"load": 1}, NOW_S)) == ["NBIRTH", "NDATA"]
    host.take(node.data("pump", {"rpm": 1}, NOW_S) + node.data("valve", {"open": True}, NOW_S))
    for metrics in ({"hot": False}, {"rpm": 1.5}):
        assert host.take(node.data("pump", metrics, NOW_S)) == ["NBIRTH", "DBIRTH", "DBIRTH", "DDATA"]
    assert host.values == {None: {"load": 1}, "pump": {"rpm": 1.5, "hot": False}, "valve": {"open": True}}


def test_an_integer_or_null_after_a_float_is_sent_as_that_double(pair):
    node, host = pair
    host.take(node.data(None, {"load": 0.5}, NOW_S))
    for value in (None, 2):
        assert host.take(node.data(None, {"load": value}, NOW_S)) == ["NDATA"]
    assert repr(host.values[None]["load"]) == "2.0"


def test_a_list_of_tables_goes_as_json(pair):
    node, host = pair
    assert host.take(node.data("speech", {"words": [{"word": "é"}]}, NOW_S)) == ["DBIRTH", "DDATA"]
    assert host.values["speech"] == {"words": '[{"word":"é"}]'}
    assert host.take(node.data("speech", {"words": []}, NOW_S)) == ["DDATA"]
    assert host.values["speech"] == {"words": "[]"}


def test_a_list_keeps_its_datatype_when_it_is_empty_or_whole(pair):
    node, _ = pair
    assert [len(node.data(None, {"a": each}, NOW_S)) for each in ([0.5], [], [1], ["x"])] == [2, 1, 1, 2]


@pytest.mark.parametrize("include_dtypes", [True, False])
def test_a_rebirth_is_given_on_command_with_the_same_bd_seq(pair, include_dtypes):
    node, host = pair
    host.take(node.data("pump", {"rpm": 1}, NOW_S))
    assert host.take(node.hear(NCMD, command(include_dtypes=include_dtypes), NOW_S)) == ["NBIRTH", "DBIRTH"]


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        (NCMD, command(value=False)),
        (NCMD, command("Node Control/Reboot")),
        (NCMD, b"\xff\xff"),
        (NCMD, b""),
        (NCMD + "2", command()),
        ("spBv1.0/plant/DCMD/edge/pump", command()),
    ],
)
def test_any_other_message_is_ignored(pair, topic, payload):
    assert pair[0].hear(topic, payload, NOW_S) == []


def test_an_intended_death_matches_the_will_and_is_final():
    node = EdgeNode("plant", "edge")
    node.will(NOW_S)
    will = node.will(NOW_S)
    node.births(NOW_S)
    assert node.death(NOW_S) == [will]
    assert node.hear(NCMD, command(), NOW_S) == []


@pytest.mark.parametrize("name", ["", "a/b", "a+", "#", "a\0", "\ud800", "x" * 30_000, 5], ids=range(8))
def test_an_id_that_sparkplug_forbids_is_refused(pair, name):
    for attempt in (lambda: EdgeNode(name, "e"), lambda: EdgeNode("g", name), lambda: pair[0].data(name, {}, NOW_S)):
        with pytest.raises(ValueError, match=r"a Sparkplug .* id"):
            attempt()


@pytest.mark.parametrize(
    ("device", "metrics", "problem"),
    [
        (None, {"bdSeq": 3}, "Sparkplug's own"),
        (None, {"Node Control": {"Rebirth": True}}, "Sparkplug's own"),
        ("pump", {"good": 1, "bad": object()}, "the metric `bad`"),
        ("pump", {"": 1}, "cannot be empty"),
        ("pump", dict.fromkeys(range(10_001), 1), "more than 10,000"),
    ],
)
def test_data_that_is_refused_changes_nothing(pair, device, metrics, problem):
    node, _ = pair
    before = pickle.dumps(node)
    with pytest.raises(ValueError, match=problem):
        node.data(device, metrics, NOW_S)
    assert pickle.dumps(node) == before


def test_its_devices_are_bounded(pair):
    for device in range(1000):
        pair[0].data(str(device), {}, NOW_S)
    with pytest.raises(ValueError, match="more than 1,000 devices"):
        pair[0].data("last", {}, NOW_S)


METRICS = st.dictionaries(st.sampled_from("ab"), st.sampled_from([None, True, -3, 2**63, 0.5, "x", b"y"]))


@given(st.lists(st.sampled_from(["reconnect", "rebirth"]) | st.tuples(st.sampled_from([None, "p", "q"]), METRICS)))
def test_whatever_happens_the_host_has_the_latest_values_and_no_rule_is_broken(steps):
    node, host, latest = EdgeNode("plant", "edge"), Host(), {None: {}}
    for step in ["reconnect", *steps]:
        if step == "reconnect":
            host.connect(node.will(NOW_S))
            continue
        if step == "rebirth":
            host.take(node.hear(NCMD, command(), NOW_S))
        else:
            host.take(node.data(*step, NOW_S))
            latest.setdefault(step[0], {}).update(step[1])
        assert host.values == latest
