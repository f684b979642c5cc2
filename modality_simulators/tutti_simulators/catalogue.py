"""Every modality that an event can have."""

from tutti_simulators.gesture import Gesture
from tutti_simulators.gps import Gps
from tutti_simulators.magnetometer import Magnetometer
from tutti_simulators.mouse import Mouse
from tutti_simulators.simulator import Simulator
from tutti_simulators.speech import Speech
from tutti_simulators.verbatim import Control, Task

SIMULATORS: dict[str, type[Simulator]] = {
    simulator.modality: simulator for simulator in (Speech, Gesture, Mouse, Gps, Magnetometer, Task, Control)
}
