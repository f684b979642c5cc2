"""Simulated speech, gesture, mouse, GPS and compass, all carried by one body."""

from tutti_simulators.body import Body
from tutti_simulators.gesture import Gesture
from tutti_simulators.gps import Gps
from tutti_simulators.magnetometer import Magnetometer
from tutti_simulators.mouse import Mouse
from tutti_simulators.simulator import Block, Outlet, Sample, Simulator
from tutti_simulators.speech import Speech

__all__ = ["Block", "Body", "Gesture", "Gps", "Magnetometer", "Mouse", "Outlet", "Sample", "Simulator", "Speech"]
