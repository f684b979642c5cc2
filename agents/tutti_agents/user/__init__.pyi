from .injection import Faults as Faults, Injector as Injector, OFFLINE as OFFLINE, ONLINE as ONLINE
from .making import Make as Make
from .person import Person as Person, ideal as ideal, prepare_simulators as prepare_simulators
from .player import Player as Player
from .script import Action as Action, Script as Script, TASKS_KEPT as TASKS_KEPT
from .sending import ACT as ACT, NOTICE as NOTICE, Play as Play, RAW as RAW, READING as READING, STAMP as STAMP
from .sending import Send as Send, Sender as Sender
from .visitor import Visitor as Visitor
from .injection import Sensors as Sensors
