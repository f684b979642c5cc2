"""Simulated speech, gesture, mouse, GPS and compass, all carried by one body."""

from tutti_simulators.body import Body
from tutti_simulators.gesture import Gesture
from tutti_simulators.gps import Gps
from tutti_simulators.magnetometer import Magnetometer
from tutti_simulators.mouse import Mouse
from tutti_simulators.simulator import Argument, Block, Field, Outlet, Sample, Settings, Simulator
from tutti_simulators.speech import Speech

__all__ = [
    "Argument",
    "Block",
    "Body",
    "Field",
    "Gesture",
    "Gps",
    "Magnetometer",
    "Mouse",
    "Outlet",
    "Sample",
    "Settings",
    "Simulator",
    "Speech",
]
