"""The shipped Memo, on the bus in memory."""

import runpy

from tests.rig.needs import ROOT
from tests.rig.virtual import Bus

MODEL, SOAK = ((ROOT / f"examples/memo/{name}.ttt").read_text() for name in ("memo", "soak"))
_Memo = runpy.run_path(str(ROOT / "examples/memo/memo.py"))["Memo"]


def memo_bus(fault=None):
    bus = Bus()
    bus.application = _Memo(bus.publish, fault).receive
    return bus
