from .decisions import Evaluation as Evaluation, MOST_DECISIONS as MOST_DECISIONS, PER_LEAF as PER_LEAF, SIGNS as SIGNS
from .definitions import AbstractTask as AbstractTask, ApplicationTask as ApplicationTask, Assertion as Assertion
from .definitions import Decision as Decision, Event as Event, Form as Form, Interaction as Interaction, Logic as Logic
from .definitions import Number as Number, Operator as Operator, Program as Program, Property as Property
from .definitions import Query as Query, Routine as Routine, Rule as Rule, Settings as Settings, Stream as Stream
from .definitions import Table as Table, Task as Task, Timing as Timing, Tree as Tree, UserTask as UserTask
from .definitions import Verb as Verb, fold as fold
from .library import BUILTINS as BUILTINS, Builtin as Builtin
from .operations import MAX_INT as MAX_INT, equal as equal, join as join, member as member, show as show
from .operations import WrongType as WrongType
from .places import Numbering as Numbering, numbering_of as numbering_of
from .requests import Check as Check, Wait as Wait, evaluate as evaluate
from .routines import MODEL_FAULTS as MODEL_FAULTS, ModelError as ModelError, Routines as Routines
from .runnable import LONG_WAIT_S as LONG_WAIT_S, Runnable as Runnable, first_tasks as first_tasks
from .state import AssertionBroken as AssertionBroken, Entry as Entry, FUEL as FUEL, State as State
from .stepping import Code as Code, Node as Node, awaited as awaited
from .tables import EVERYONE as EVERYONE, MAX_ROWS as MAX_ROWS, RECEIVED as RECEIVED, SENT as SENT, TRACE as TRACE
from .tables import TRACE_COLUMNS as TRACE_COLUMNS
from .trials import EDGE_MARGINS as EDGE_MARGINS, Shape as Shape, Trial as Trial
