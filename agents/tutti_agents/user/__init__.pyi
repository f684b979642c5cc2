from .injection import OFFLINE as OFFLINE, ONLINE as ONLINE, Faults as Faults
from .script import Script as Script
from .sending import Send as Send
