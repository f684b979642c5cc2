from .fusion import EDGE_MARGINS as EDGE_MARGINS, Shape as Shape, Trial as Trial
from .injection import OFFLINE as OFFLINE, ONLINE as ONLINE, Faults as Faults
from .script import Script as Script
