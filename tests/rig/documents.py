"""What every codec promises of what it decodes."""

import marshal
import tracemalloc
from contextlib import contextmanager

import orjson
from hypothesis import strategies as st

SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e300, 1e300) | st.text(max_size=8)
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=4), inner), max_leaves=12
)


def assert_storable(document):
    assert repr(orjson.loads(orjson.dumps(document))) == repr(marshal.loads(marshal.dumps(document))) == repr(document)


def assert_read_or_refused(codec, payload):
    try:
        document = codec.decode(payload)
    except ValueError as error:
        refusal = error
    else:
        assert_storable(document)
        return
    assert type(refusal) is ValueError
    assert codec.name in str(refusal)
    assert "\n" not in str(refusal)
    assert not str(refusal).endswith(": ")


def damaged(payload, random):
    changed = bytearray(payload)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(changed) + 1)
        changed[at : at + random.randint(0, 1)] = random.randbytes(random.choice((0, 1, 1, 1, 2)))
    return bytes(changed)


@contextmanager
def within_memory(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()
