import gzip
import json

import pytest

from tests.rig import traces
from tutti.errors import BadInput
from tutti.learning.traces import read_steps

LINE = next(traces.lines())


def test_a_step_has_those_before_it_in_its_episode_however_the_file_was_saved(tmp_path):
    plain = traces.write(tmp_path / "a.jsonl", 2)
    (tmp_path / "b.jsonl.gz").write_bytes(
        gzip.compress(plain.read_text().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    )
    steps = list(read_steps([plain]))
    assert [len(step.history) for step in steps] == [0, 1, 2, 0, 1, 2]
    assert list(read_steps([tmp_path / "b.jsonl.gz"])) == steps


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", b"\n{", "a:2: Invalid JSON"),
        ("a", json.dumps(LINE | {"target": 9}).encode(), "a:1: `target` is 9, and there are 4 elements"),
        ("a", json.dumps(LINE | {"viewport": [0, 5]}).encode(), "a:1: `viewport.0`"),
        ("a", b" " * (2 << 20), "limit of 1 MiB"),
        ("a", gzip.compress(b"{}"), "must end in .gz"),
        ("a.gz", gzip.compress(json.dumps(LINE).encode())[:-9], "ended before"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=message):
        list(read_steps([tmp_path / name]))
