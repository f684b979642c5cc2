from .course import Course as Course
from .machine import Scenario as Scenario
from .terms import Shared as Shared, Terms as Terms
