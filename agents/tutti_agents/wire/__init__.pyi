from .dialect import Dialect as Dialect, Identity as Identity, Line as Line, Outgoing as Outgoing
from .filters import covering_filters as covering_filters
from .mapped import Mapped as Mapped, MappedLine as MappedLine, Message as Message
from .presence import Present as Present
from .writing import as_fields as as_fields
from .native import CONTROL as CONTROL, Native as Native, READY as READY, START as START, STOP as STOP
from .native import to_json as to_json, topic_of as topic_of
from .rules import ANY_NAME as ANY_NAME, Errand as Errand, Errands as Errands, Formats as Formats
from .rules import DROP as DROP, Presence as Presence, RECONNECT as RECONNECT
from .rules import Identities as Identities, Receive as Receive, Send as Send
from .schemas import Schema as Schema
from .templates import FILTERS as FILTERS, Placeholder as Placeholder, Template as Template
from .templates import as_text as as_text, placeholders_in as placeholders_in
from .traffic import Traffic as Traffic
from .reading import Reader as Reader, Unreadable as Unreadable, topic_pattern as topic_pattern
