"""Reads a suite and its model, and reports all that is wrong with either."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tutti.errors import BadInput, did_you_mean, nearest
from tutti.files import parse_toml, read_text
from tutti.language.compiler import Compiled, Surroundings, compile_file
from tutti.language.source import printable
from tutti.suite.csv_tables import read_csv
from tutti.suite.encodings import Problem
from tutti.suite.formats import compile_formats
from tutti.suite.presets import with_presets
from tutti.suite.profiles import Profiles
from tutti.suite.schema import Suite
from tutti.suite.simulators import simulator_settings
from tutti.suite.speech import with_studio
from tutti.suite.thresholds import unknown_tasks
from tutti_agents.choices import Row
from tutti_agents.wire import Formats
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings

SUITE_FILE = "tutti.toml"
NO_TASKS = Path(__file__).with_name("no-tasks.ttt")
_PLAINER = {
    "missing": "this key is required",
    "too_short": "this must not be empty",
    "model_type": "this must be a table",
    "dict_type": "this must be a table",
    "path_type": "this must be a file's name, in quotes",
}


@dataclass(frozen=True, slots=True)
class Loaded:
    path: Path
    text: str
    suite: Suite
    model: Compiled
    formats: Formats | None  # None for the native protocol
    simulators: dict[str, Settings]
    cases: Path | None = None  # the folder of saved cases, which need not exist
    rows: tuple[Row, ...] = ()  # of its design
    notes: tuple[str, ...] = ()  # warnings
    profiles: dict[str, str] = field(default_factory=dict)  # the text of each file, by the name of its copy

    def body(self) -> Body:
        return Body(*self.suite.body.start, self.suite.body.heading % 360)


def load_suite(path: Path, copies: Path | None = None, *, needs_code: bool = True) -> Loaded:
    """With `copies`, a run's folder, the suite, the model and profiles are read from there, and the rest as usual.

    Without `needs_code`, the Python modules that the suite names may be missing.
    """
    if path.is_dir():
        path = path / SUITE_FILE
        if not path.exists():
            raise BadInput(f"{path.parent} has no {SUITE_FILE}; `tutti init DIR` writes one to start from")
    elif path.suffix.lower() == ".ttt":
        raise BadInput(
            f'{path} is a model, and a run needs a suite: a {SUITE_FILE} with the line model = "{path.name}"'
        )
    text = read_text(copies / SUITE_FILE if copies else path)
    try:
        tables = parse_toml(text)
    except BadInput as error:
        raise BadInput(f"{path}: error: {error}") from None
    cases = path.parent / f"{str(tables.get('model')).removesuffix('.ttt')}.cases"
    if "explore" in tables:
        tables.setdefault("model", str(NO_TASKS))
    if copies:
        tables["model"] = str(copies.absolute() / Path(tables["model"]).name)
    try:
        context = {"folder": path.parent, "needs_code": needs_code}
        suite = Suite.model_validate(with_presets(tables, path), context=context)
    except ValidationError as error:
        problems = [_describe(path, text, each) for each in error.errors()[:100]]
        raise BadInput("\n".join([*problems, *_model_errors(path.parent, tables)])) from None
    model = compile_file(suite.model, surroundings_of(suite))
    wrong: list[Problem] = [
        (("run", "thresholds"), each) for each in unknown_tasks(suite.run.thresholds, model.program)
    ]
    profiles = Profiles(path.parent, copies)
    simulators = simulator_settings(suite, profiles, wrong)
    formats = compile_formats(suite, model.program, set(tables.get("receive", ())), simulators, wrong)
    rows, notes = tuple[Row, ...](), list[str]()
    if suite.design is not None:
        from tutti.suite.design import design_rows  # which takes as long to import as all the rest

        rows = design_rows(suite, model.program, profiles, wrong, notes)
    simulators = with_studio(simulators, rows, path.parent, wrong)
    if wrong:
        raise BadInput("\n".join(_at(path, text, keys, problem) for keys, problem in dict.fromkeys(wrong)))
    model = _with_hearable_beats(model, formats)
    return Loaded(path, text, suite, model, formats, simulators, cases, rows, tuple(notes), profiles.texts)


def _with_hearable_beats(model: Compiled, formats: Formats | None) -> Compiled:
    """A heartbeat that names no identity reaches only the first role, so it is owed to no other."""
    program = model.program
    if formats is None or not (program.roles and program.beats):
        return model
    of_each = {rule.output for rule in formats.receives if rule.names_identity()}
    first = f"{program.roles[0]}."
    beats = tuple(
        it for it in program.beats if it.expected.startswith(first) or program.without_role(it.expected) in of_each
    )
    return replace(model, program=replace(program, beats=beats))


def surroundings_of(suite: Suite) -> Surroundings:
    phases = (suite.wire.setup, suite.wire.ready, suite.wire.reset, suite.wire.teardown) if suite.wire else ()
    tables = {name: read_csv(file) for name, file in suite.tables.items()}
    return Surroundings(tables, tuple(name for phase in phases for name in phase.tasks))


def _model_errors(folder: Path, tables: dict[str, Any]) -> Iterator[str]:
    model = tables.get("model")
    if isinstance(model, str) and os.path.isfile(folder / model) and "tables" not in tables:  # noqa: PTH113
        try:
            compile_file(folder / model)
        except BadInput as error:
            yield f"\n{error}"


def _describe(path: Path, text: str, error: ErrorDetails) -> str:
    """Never with the value, which may be a secret that was put in the wrong place."""
    keys = [part for part in error["loc"] if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        problem = f"unknown key `{'.'.join(keys)}`; {_suggestion(keys)}"
    else:
        said = error["msg"].removeprefix("Value error, ").replace("Input should be", "this must be")
        problem = f"`{'.'.join(keys)}`: {_PLAINER.get(error['type'], said)}"
    return _at(path, text, keys, problem)


def _at(path: Path, text: str, keys: Sequence[str], problem: str) -> str:
    line = _line_of(text, keys)
    return printable(f"{path}{f':{line}' if line else ''}: error: {problem}")


def _tables(model: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each table with its keys. `*` stands for a name that the user chooses."""
    yield path, [each.alias or name for name, each in model.model_fields.items()]
    for name, each in model.model_fields.items():
        kind: Any = each.annotation
        inner = (*path, name)
        while get_origin(kind) is dict:
            kind, inner = get_args(kind)[1], (*inner, "*")
        kind = get_args(kind)[0] if get_origin(kind) in (UnionType, list) else kind
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from _tables(kind, inner)


def _suggestion(keys: list[str]) -> str:
    *table, key = keys
    if key.lower() in ("password", "username", "user") and "properties" not in table:
        return "credentials come from the environment: see `mqtt.username_env` and `mqtt.password_env`"
    tables = dict(_tables(Suite))
    known = next(
        known
        for path, known in tables.items()
        if len(path) == len(table) and all(want in ("*", got) for want, got in zip(path, table, strict=True))
    )
    for path, others in tables.items():
        if key in others and not nearest(key, known, cutoff=0.8):
            return (
                f"it belongs under [{'.'.join(path).replace('*', 'NAME')}]" if path else "it belongs above every table"
            )
    return did_you_mean(key, known) or f"the nearest known key is `{nearest(key, known, cutoff=0)}`"


def _line_of(text: str, keys: Sequence[str]) -> int | None:
    """tomllib keeps no places, so this follows the keys down the text."""
    at = None
    for key in keys:
        pattern = re.compile(rf"^[^#\n]*?(?<![\w-])(?P<key>{re.escape(key)})[\"']?[ \t]*[=.\]]", re.MULTILINE)
        if found := pattern.search(text, text.rfind("\n", 0, at or 0) + 1):
            at = found.start("key")
    return None if at is None else text.count("\n", 0, at) + 1
