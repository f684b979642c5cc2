from .injection import Faults as Faults, OFFLINE as OFFLINE, ONLINE as ONLINE
from .script import Script as Script
from .sending import Send as Send
