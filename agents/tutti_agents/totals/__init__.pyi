from .coverage import MOST_ORDERED as MOST_ORDERED, ROW as ROW, TRANSITION as TRANSITION, Zone as Zone
from .histogram import Histogram as Histogram
from .latencies import Timed as Timed
from .sums import Sums as Sums, beat_key as beat_key, check_key as check_key
from .track import Track as Track
