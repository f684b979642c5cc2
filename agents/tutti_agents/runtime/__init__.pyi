from .arrivals import DROPPED as DROPPED, LATEST_START_S as LATEST_START_S, Ramp as Ramp
from .collector import Collector as Collector
from .connections import Wiring as Wiring
from .identities import IdentityPool as IdentityPool
from .messages import Brief as Brief, Orders as Orders, Phase as Phase, Report as Report
from .user_code import Function as Function
from .worker import ERRAND_ATTEMPT as ERRAND_ATTEMPT, Worker as Worker
