"""A design in a file: TSL, a PICT model, or TOML."""

import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tutti.design import partitions as partitioning
from tutti.design.boundaries import boundaries
from tutti.design.cases import Case
from tutti.design.cause_effect import LETTERS, Graph
from tutti.design.pict import pict_cases
from tutti.design.predicates import predicate_tests
from tutti.design.tsl import frames
from tutti.errors import BadInput, did_you_mean
from tutti.files import parse_toml, read_text

FORMATS = ("tsl", "pict", "toml")
T = TypeVar("T", bound=BaseModel)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")
    method: str | None = None


class _Domains(_Table):
    variables: dict[str, Any]
    strength: int | None = None
    constraints: list[str] = []
    relations: list[str] = []
    expected: str | dict[str, str] | None = None


class _Graph(_Table):
    causes: list[str] | dict[str, str]
    effects: dict[str, str]
    nodes: dict[str, str] = {}
    exclusive: list[list[str]] = []
    inclusive: list[list[str]] = []
    one: list[list[str]] = []
    requires: list[list[str]] = []
    masks: list[list[str]] = []


class _Predicate(_Table):
    predicate: str
    epsilon: float | None = None


def format_of(path: Path, given: str | None) -> str:
    if (form := given or path.suffix[1:].lower()) not in FORMATS:
        raise BadInput(f"{path}: a design is a .tsl, .pict or .toml file; for another name, give its `format`")
    return form


def load(
    path: str | os.PathLike[str],
    method: str | None = None,
    strength: int | None = None,
    form: str | None = None,
    *,
    seed_rows: str | os.PathLike[str] | None = None,
    strict: bool = False,
) -> list[Case]:
    """The method and the strength override those in the file.

    For a PICT model, `seed_rows` is a file, and `strict` refuses what PICT refuses.
    """
    form, text = format_of(Path(path), form), read_text(Path(path))
    if seed_rows is not None and form != "pict":
        raise BadInput(f"{path}: only a PICT model takes seed rows")
    if strict and form != "pict":
        raise BadInput(f"{path}: `strict` refuses what PICT refuses, so it is for a PICT model; leave it out")
    if form != "toml":
        if method is not None:
            raise BadInput(f"{path}: a {form.upper()} file has no methods to choose from; it takes a strength")
        if form == "tsl":
            return frames(text, strength, where=str(path))
        seeds = None if seed_rows is None else (read_text(Path(seed_rows)), str(seed_rows))
        return pict_cases(text, strength, str(path), seeds, strict)
    try:
        return _of_toml(parse_toml(text), method, strength)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def graph_in(path: Path) -> Graph:
    if "causes" not in (tables := parse_toml(read_text(path)) if path.suffix.lower() not in (".tsl", ".pict") else {}):
        raise BadInput(f"{path}: only a cause-effect graph can be drawn")
    return _graph(_checked(_Graph, tables))


def _checked(kind: type[T], tables: dict[str, Any]) -> T:
    try:
        return kind.model_validate(tables)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = str(error["loc"][0])
        fix = (
            did_you_mean(key, [*kind.model_fields, "causes", "predicate"])
            or f"there are {', '.join(kind.model_fields)}"
        )
        raise BadInput(
            f"unknown key `{key}`; {fix}" if error["type"] == "extra_forbidden" else f"`{key}`: {error['msg']}"
        ) from None


def _graph(given: _Graph) -> Graph:
    return Graph(list(given.causes), given.effects, given.nodes, {kind: getattr(given, kind) for kind in LETTERS})


def _method(chosen: str | None, *known: str) -> str:
    """The first is the usual one."""
    if chosen is not None and chosen not in known:
        raise BadInput(f"unknown method `{chosen}`; for this design there are {', '.join(known)}")
    return chosen or known[0]


def _of_toml(tables: dict[str, Any], method: str | None, strength: int | None) -> list[Case]:
    if strength is not None and tables.keys() & {"causes", "predicate"}:
        raise BadInput("a strength is for variables, and not for a graph or a predicate")
    if "causes" in tables:
        graph = _checked(_Graph, tables)
        return _graph(graph).cases(simplify=_method(method or graph.method, "simplified", "full") == "simplified")
    if "predicate" in tables:
        one = _checked(_Predicate, tables)
        return predicate_tests(one.predicate, _method(method or one.method, "bro", "bor", "bre"), one.epsilon)
    given = _checked(_Domains, tables)
    shared: dict[str, Any] = {"constraints": given.constraints, "expected": given.expected}
    shared["strength"] = given.strength if strength is None else strength
    usual = "weak-robust" if shared["strength"] is None else "weak-normal"
    if (
        method := _method(method or given.method, *dict.fromkeys([usual, *partitioning.METHODS, "boundary"]))
    ) == "boundary":
        return boundaries(given.variables, relations=given.relations, **shared)
    return partitioning.partitions(given.variables, method, **shared)
