from .arrivals import DROPPED as DROPPED, LATEST_START_S as LATEST_START_S, Ramp as Ramp, count_before as count_before
from .connections import Wiring as Wiring
from .identities import IdentityPool as IdentityPool
from .messages import (
    Brief as Brief,
    Job as Job,
    Orders as Orders,
    Phase as Phase,
    Report as Report,
    Result as Result,
    Verdict as Verdict,
)
from .simulation import Devices as Devices, Output as Output, Sender as Sender, Simulation as Simulation
from .user_code import Function as Function
from .virtual_time import EPOCH_S as EPOCH_S, VirtualLoop as VirtualLoop
from .worker import ERRAND_ATTEMPT as ERRAND_ATTEMPT, Worker as Worker
