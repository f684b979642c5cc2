"""Against PySparkplug, which has Eclipse's own message definitions, and the specification's examples of arrays."""

from datetime import UTC, datetime
from random import Random

import pysparkplug as peer
import pytest
from hypothesis import given, strategies as st
from pysparkplug._protobuf import Payload

from tests.rig.documents import assert_read_or_refused, damaged
from tutti_agents.codecs import Sparkplug

CODEC = Sparkplug()
VALUES = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e300, 1e300) | st.text()
ARRAYS = [
    (23, "d08a3075", [-30000, 30000]),
    (24, "fffffffffaafcb12", [-1, 315338746]),
    (25, "ce0672ac189cbac4c4ba9c18ac7206ce", [-4270929666821191986, -3601064768563266876]),
    (26, "17fa", [23, 250]),
    (29, "3400000000000000d99e02d1b27637e4", [52, 16444743074749521625]),
    (30, "a4709d3f", [1.23]),
    (31, "d7a205685bb52840", [12.354213]),
    (32, "0c00000034d0", [bit == "1" for bit in "001101001101"]),
    (33, "4142430068656c6c6f00", ["ABC", "hello"]),
]


def raw(*metrics):
    return Payload(metrics=metrics).SerializeToString()


def read(**metric):
    return CODEC.decode(raw({"name": "m", **metric}))["metrics"]["m"]


@given(st.dictionaries(st.text(min_size=1), VALUES | st.binary()))
def test_another_library_reads_what_is_written(metrics):
    theirs = peer.NData.decode(CODEC.encode({"timestamp": 5, "seq": 255, "metrics": metrics}))
    assert (theirs.timestamp, theirs.seq) == (5, 255)
    assert repr({each.name: each.value for each in theirs.metrics}) == repr(metrics)


@pytest.mark.parametrize(
    ("datatype", "value", "document"),
    [
        *((f"INT{bits}", it, it) for bits in (8, 16, 32, 64) for it in (-(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1)),
        *((f"UINT{bits}", 2**bits - 1, 2**bits - 1) for bits in (8, 16, 32, 64)),
        ("FLOAT", 12.1, 12.1),
        ("DOUBLE", float("nan"), "NaN"),
        ("BOOLEAN", False, False),
        ("TEXT", "é", "é"),
        ("BYTES", b"\x00\xff", "AP8="),
        ("DATETIME", datetime(1970, 1, 2, tzinfo=UTC), 86_400_000),
        ("INT32", None, None),
    ],
)
def test_what_another_library_writes_is_read(datatype, value, document):
    payload = peer.DCmd(7, [peer.Metric(7, "a/b", peer.DataType[datatype], value)]).encode(include_dtypes=True)
    assert repr(CODEC.decode(payload)) == repr({"timestamp": 7, "seq": None, "metrics": {"a/b": document}})


def test_a_negative_integer_is_read_with_an_extended_sign_or_with_no_datatype():
    assert read(datatype=1, int_value=2**32 - 5) == read(int_value=2**32 - 5) == read(long_value=2**64 - 5) == -5


def test_a_metric_with_only_an_alias_goes_by_its_number():
    assert CODEC.decode(raw({"alias": 9, "boolean_value": True}))["metrics"] == {"9": True}


def test_a_data_set_is_a_list_of_rows_and_a_template_a_table():
    rows = [{"elements": [{"int_value": 255}, {"string_value": "a"}]}]
    assert read(datatype=16, dataset_value={"columns": ["n", "s"], "types": [1, 12], "rows": rows}) == [
        {"n": -1, "s": "a"}
    ]
    assert read(datatype=19, template_value={"metrics": [{"name": "rpm", "double_value": 2.5}]}) == {"rpm": 2.5}


@pytest.mark.parametrize(("datatype", "packed", "values"), ARRAYS)
def test_arrays_are_packed_as_the_specification_says(datatype, packed, values):
    assert read(datatype=datatype, bytes_value=bytes.fromhex(packed)) == values
    if datatype in (25, 29, 31, 32, 33):
        [sent] = Payload.FromString(CODEC.encode({"metrics": {"m": values}})).metrics
        assert (sent.datatype, sent.bytes_value.hex()) == (datatype, packed)


@pytest.mark.parametrize("values", [[], [""], [1, 2.5], [True] * 8])
def test_a_list_goes_both_ways(values):
    assert CODEC.decode(CODEC.encode({"metrics": {"m": values}}))["metrics"] == {"m": values}


@pytest.mark.parametrize("value", [2**64, [1, "a"], [None], [[1]], [{}], [-1, 2**63], ["a\0"], [b"a"], [True, 1]])
def test_a_value_with_no_datatype_is_refused_by_its_name(value):
    with pytest.raises(ValueError, match="the metric `a/b` takes"):
        CODEC.encode({"metrics": {"a": {"b": value}}})


@pytest.mark.parametrize("value", [[], {"speed": 1}, {"seq": 256}, {"timestamp": "now"}, {"metrics": [1]}])
def test_a_document_of_another_shape_is_refused(value):
    with pytest.raises(ValueError, match="cannot be written as Sparkplug B"):
        CODEC.encode(value)


def test_hostile_payloads_are_refused_with_their_cause():
    deep = Payload()
    inner = deep.metrics.add()
    for _ in range(80):
        inner = inner.template_value.metrics.add()
    for payload, cause in [
        (b'{"online": true}', "damaged"),
        (deep.SerializeToString(), "nested more than 100 deep"),
        (raw({"datatype": 32, "bytes_value": b"\xff\xff\xff\xff\x00"}), "shorter than it says"),
        (raw({"datatype": 32, "bytes_value": (2**22).to_bytes(4, "little") + bytes(2**19)}), "stands for more than"),
        (raw({"datatype": 24, "bytes_value": b"abc"}), "middle of a number"),
    ]:
        with pytest.raises(ValueError, match=f"cannot be read as Sparkplug B: .*{cause}"):
            CODEC.decode(payload)


def test_a_damaged_payload_is_read_or_refused():
    table = {"columns": ["n"], "types": [1], "rows": [{"elements": [{"int_value": 255}]}]}
    arrays = ({"name": "a", "datatype": kind, "bytes_value": bytes.fromhex(packed)} for kind, packed, _ in ARRAYS)
    payload, random = raw(*arrays, {"name": "t", "dataset_value": table}, {"string_value": "é"}), Random(1)
    for _ in range(3000):
        assert_read_or_refused(CODEC, damaged(payload, random))
