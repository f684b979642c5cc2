from .dialect import Dialect as Dialect, Identity as Identity, Line as Line, Nobody as Nobody, Outgoing as Outgoing
from .mapped import Mapped as Mapped
from .native import CONTROL as CONTROL, Native as Native, READY as READY, to_json as to_json, topic_of as topic_of
from .native import undated_events as undated_events
from .rules import ANY_NAME as ANY_NAME, Errand as Errand, Errands as Errands, Formats as Formats
from .rules import Identities as Identities, Receive as Receive, Send as Send
from .templates import FILTERS as FILTERS, Placeholder as Placeholder, Template as Template
from .templates import placeholders_in as placeholders_in
