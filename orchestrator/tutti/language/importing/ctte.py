"""Reads the XML that the ConcurTaskTrees Environment exports."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from tutti.errors import BadInput, did_you_mean
from tutti.language.source import printable

MAX_BYTES = 16 << 20
MAX_DEPTH = 100
# From the loosest to the tightest.
OPERATORS = {
    "SequentialEnabling": ">>",
    "SequentialEnablingInfo": "[]>>",
    "SuspendResume": "|>",
    "Disabling": "[>",
    "Synchronization": "|[]|",
    "Interleaving": "|||",
    "OrderIndependence": "|=|",
    "Choice": "[]",
}
_CATEGORIES = ("abstract", "interaction", "application", "user", "cooperation")


@dataclass(frozen=True, slots=True)
class CtteTask:
    identifier: str
    category: str  # one of `_CATEGORIES`, or empty
    iterative: bool
    optional: bool
    precondition: str
    operator: str  # between it and its next sibling; empty if the file names none
    children: tuple["CtteTask", ...]


def read_ctte(path: Path) -> tuple[CtteTask, ...]:
    """The top tasks. A DOCTYPE is accepted and never fetched, and one that declares an entity is refused."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"this file is larger than the limit of {MAX_BYTES >> 20} MiB")
        root = ElementTree.fromstring(content)
        models = list(root.iter("TaskModel"))
        if len(models) != 1 or models[0].find("Task") is None:
            raise ValueError(f"expected one <TaskModel> with a <Task> in it, as CTTE exports, but found <{root.tag}>")
        return _siblings(models[0].findall("Task"), 0)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except DefusedXmlException:
        raise BadInput(f"{path}: this file declares XML entities, which are never expanded; CTTE writes none") from None
    except ParseError as error:
        hint = "; if that is an accented letter, save the file as UTF-8" * ("invalid token" in str(error))
        raise BadInput(f"{path}: this is not well-formed XML: {error}{hint}") from None
    except (ValueError, LookupError) as error:
        raise BadInput(printable(f"{path}: {error}")) from None


def _words(text: str | None) -> str:
    words = " ".join(printable(text or "").split())
    return "" if words == "null" else words


def _siblings(elements: list[Element], depth: int) -> tuple[CtteTask, ...]:
    if elements and depth >= MAX_DEPTH:
        raise ValueError(f"tasks are nested more than {MAX_DEPTH} deep")
    return tuple(_task(element, depth, is_last=element is elements[-1]) for element in elements)


def _task(element: Element, depth: int, *, is_last: bool) -> CtteTask:
    identifier = _words(element.get("Identifier"))
    operator = element.find("TemporalOperator")
    name = "" if operator is None or is_last else _words(operator.get("name"))
    signs = {known.casefold(): sign for known, sign in OPERATORS.items()}
    if name and name.casefold() not in signs:
        fix = did_you_mean(name, OPERATORS) or f"the known ones are {', '.join(OPERATORS)}"
        raise ValueError(f'task "{identifier}" has the unknown temporal operator "{name}"; {fix}')
    category = _words(element.get("Category")).casefold()
    return CtteTask(
        identifier,
        next((known for known in _CATEGORIES if category.startswith(known)), ""),
        _words(element.get("Iterative")).casefold() == "true",
        _words(element.get("Optional")).casefold() == "true",
        _words(element.findtext("Precondition")),
        signs.get(name.casefold(), ""),
        _siblings(element.findall("SubTask/Task"), depth + 1),
    )
