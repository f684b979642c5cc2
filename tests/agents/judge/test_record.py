import pickle

import pytest

from tutti_agents.judge.record import SHOWN_BYTES, Began, Primer, Received, Record, Sent, Steered, Woke, unpack

SHOWN = 10


def event(at_s, name="a", *, in_stream=False):
    return "S", at_s, "gps", name, b'{"n":%d}' % at_s, "task", 1, at_s - 0.5, in_stream


def output(at_s, content=b"{}"):
    return "R", at_s, 0, "done", content, "task", 1, "", True


def filled(messages, most_bytes=10**6, compress_every=None, primer=None):
    record = Record(SHOWN, most_bytes, primer)
    record.add(("B", 0.0))
    for count, message in enumerate(messages, 1):
        record.add(("W", message[1]))
        record.add(message)
        if compress_every and count % compress_every == 0:
            record.compress()
    return record


def size(record):
    return len(pickle.dumps(record))


def test_a_whole_record_gives_back_every_entry_and_the_draws_that_no_seed_gives():
    record = filled([event(1.0), output(2.0)])
    entries = [Began(0), Woke(1), Sent(*event(1.0)[1:]), Woke(2), Received(*output(2.0)[1:])]
    assert [(type(each), each) for each in unpack(record.packed(None))] == [(type(each), each) for each in entries]
    assert list(unpack(record.packed({"tasks": [1.0]}))) == [Steered({"tasks": [1.0]}), *entries]


def test_a_trace_has_only_the_messages_of_tasks_with_times_since_the_beginning():
    record = filled([event(101.0), output(102.0)])
    record.add((*output(103.0)[:5], None, *output(103.0)[6:]))
    trace = [(each.at_s, each.sent, each.name, each.planned_s) for each in record.trace(100)]
    assert trace == [(1, True, "a", 0.5), (2, False, "done", None)]


@pytest.mark.parametrize("every", [1, 20, 100])
def test_compressing_saves_room_and_changes_nothing(every):
    messages = [event(float(at_s)) for at_s in range(100)]
    plain, compressed = filled(messages), filled(messages, compress_every=every)
    assert (compressed.packed(None), compressed.trace(0)) == (plain.packed(None), plain.trace(0))
    assert size(compressed) < size(plain) / 2


def test_records_that_share_a_primer_each_give_back_their_own_entries_however_it_has_grown_since():
    primer, lists = Primer(), [[event(float(at_s), f"e{length}") for at_s in range(length)] for length in (10, 90, 30)]
    records = [filled(messages, compress_every=5, primer=primer) for messages in lists]
    assert [each.packed(None) for each in records] == [filled(messages).packed(None) for messages in lists]


@pytest.mark.parametrize("every", [None, 1, 7])
def test_it_is_whole_up_to_its_limit_whether_compressed_or_not(every):
    messages = [event(float(at_s)) for at_s in range(50)]
    length = len(filled(messages).packed(None))
    assert filled(messages, length + 1, every).whole
    assert filled(messages, length, every).packed(None) is None


@pytest.mark.parametrize("every", [None, 3])
@pytest.mark.parametrize("most_bytes", [1, 400, 3000, 10**6])
def test_at_any_length_the_trace_has_the_last_messages_and_the_last_of_a_run_of_readings(most_bytes, every):
    messages, kept = [], []
    for number in range(120):
        at_s, is_reading = float(number), number % 7 > 2
        messages.append(event(at_s, "fix", in_stream=True) if is_reading else (event, output)[number % 2](at_s))
        kept[len(kept) - (number % 7 > 3) :] = [at_s]
        assert [each.at_s for each in filled(messages, most_bytes, every).trace(0)] == kept[-SHOWN:]


@pytest.mark.parametrize(
    "message",
    [event, lambda at_s: event(at_s, in_stream=True), lambda at_s: output(at_s, b"x" * 50_000)],
    ids=["events", "readings", "long outputs"],
)
def test_one_that_is_no_longer_whole_stops_growing(message):
    record = filled((message(float(at_s)) for at_s in range(2000)), 3000)
    assert size(record) < 3000 + 2 * SHOWN * min(len(pickle.dumps(message(0.0))), SHOWN_BYTES + 100)
    assert (record.whole, record.trace(0)[-1].at_s) == (False, 1999)


def test_a_long_message_is_whole_in_the_record_and_cut_short_in_the_trace():
    record = filled([output(1.0, content := b'{"text":"%s"}' % (b"x" * 5000))])
    assert list(unpack(record.packed(None)))[-1].content == content
    assert record.trace(0)[0].fields() == {"shortened": content[:SHOWN_BYTES].decode()}
