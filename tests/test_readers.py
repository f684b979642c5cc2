import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.rig.mutations import READERS, feed


@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_within_the_caps_on_time_and_memory(tmp_path, reader, count):
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload([feed.__module__])
    with ProcessPoolExecutor(1, context) as process:
        said = process.submit(feed, reader, tmp_path, count, count).result()
    assert re.fullmatch(r"[1-9]\d* read, \d+ refused, 0 neither", said), said
