import re
import subprocess
import sys

import pytest

from tests.rig.mutations import READERS
from tests.rig.needs import ROOT


@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_within_the_caps_on_time_and_memory(tmp_path, reader, count):
    command = [sys.executable, "-m", "tests.rig.mutations", reader, tmp_path, str(count), str(count)]
    said = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.fullmatch(r"[1-9]\d* read, \d+ refused, 0 neither\n", said), said
