"""Every modality that an event can have: Tutti's own, and those that other packages add by entry point."""

from importlib.metadata import entry_points

from tutti_simulators.gesture import Gesture
from tutti_simulators.gps import Gps
from tutti_simulators.magnetometer import Magnetometer
from tutti_simulators.mouse import Mouse
from tutti_simulators.simulator import Simulator
from tutti_simulators.speech import Speech
from tutti_simulators.verbatim import Control, Task

ENTRY_POINT = "tutti.simulators"
SIMULATORS: dict[str, type[Simulator]] = {
    simulator.modality: simulator for simulator in (Speech, Gesture, Mouse, Gps, Magnetometer, Task, Control)
}
PLUGGED_IN = entry_points(group=ENTRY_POINT)
for _entry in PLUGGED_IN:
    SIMULATORS.setdefault(_entry.name, _entry.load())
