from .arrivals import DROPPED as DROPPED, LATEST_START_S as LATEST_START_S, Ramp as Ramp
from .collector import Collector as Collector
from .connections import Wiring as Wiring
from .identities import IdentityPool as IdentityPool
from .masking import MASK as MASK, Mask as Mask, secret_pattern as secret_pattern
from .messages import Brief as Brief, Orders as Orders, Phase as Phase, Report as Report
from .rivals import Claim as Claim
from .remarks import MALFORMED as MALFORMED, REFUSED as REFUSED, RIVALS as RIVALS, STRANGERS as STRANGERS
from .remarks import field_key as field_key, receive_key as receive_key
from .user_code import Function as Function, OwnCodec as OwnCodec, is_unfinished as is_unfinished
from .casting import ERRAND_ATTEMPT as ERRAND_ATTEMPT
from .worker import Worker as Worker
