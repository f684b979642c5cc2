"""Binds the cases of a suite's design to the model's params, to simulators' settings and to outputs."""

import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from tutti import design
from tutti.errors import did_you_mean
from tutti.suite.encodings import Problem
from tutti.suite.profiles import Profiles
from tutti.suite.schema import Design, Suite
from tutti.suite.simulators import settings_of
from tutti_agents.choices import Expectation, Row
from tutti_agents.program import Program, fold
from tutti_simulators.catalogue import SIMULATORS

_MOST_ROWS = 50_000
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def design_rows(
    suite: Suite, program: Program, profiles: Profiles, wrong: list[Problem], notes: list[str]
) -> tuple[Row, ...]:
    if (given := suite.design) is None:
        return ()
    with warnings.catch_warnings(record=True, action="always") as caught:
        cases = design.load(given.file, given.method, given.strength, given.format, seed_rows=given.seed_rows)
    cases = [case for case in cases if case.values]
    notes += [str(each.message) for each in caught]
    try:
        if not 0 < len(cases) <= _MOST_ROWS:
            raise ValueError(f"it has {len(cases):,} cases, and a run takes 1 to {_MOST_ROWS:,}; give a `strength`")
        targets, outputs = _targets(given, cases[0], program), _outputs(given, cases, program)
        return tuple(_row(case, targets, outputs, suite, program, profiles) for case in cases)
    except ValueError as error:
        wrong.append((("design",), f"`design`: {error}"))
    return ()


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _results(case: design.Case) -> dict[str, Any]:
    return {"valid": case.valid} | (case.expected if isinstance(case.expected, dict) else {"expected": case.expected})


def _param(name: str) -> str:
    return fold(re.sub(r"\W+", "_", name))


def _targets(given: Design, case: design.Case, program: Program) -> dict[str, str]:
    """By the design's name. Each goes to the param of that name, unless `bind` says otherwise."""
    names, results = list(dict(_flat(case.values or {}))), _results(case)
    for name in given.bind.keys() - {*names, *results}:
        raise ValueError(f"`bind` has `{name}`; {did_you_mean(name, names) or 'the design has ' + ', '.join(names)}")
    targets = {
        name: name for name in (*names, *results) if name in names or _param(name) in program.params
    } | given.bind
    for name, target in targets.items():
        if (
            target
            and not re.fullmatch(rf"simulators\.({'|'.join(SIMULATORS)})\.\w+", target)
            and _param(target) not in program.params
        ):
            fix = did_you_mean(_param(target), program.params) or f"declare `param {_param(target)}: ...;`"
            raise ValueError(
                f'`{name}` goes to `{target}`, which is no param or simulator setting; {fix}, or bind it to ""'
            )
    return {name: target for name, target in targets.items() if target}


def _outputs(given: Design, cases: list[design.Case], program: Program) -> dict[str, str]:
    """By expected result. One that is named after an output says whether that must come."""
    known = {name for case in cases for name, value in _results(case).items() if value is not None}
    for name in given.expect.keys() - known:
        raise ValueError(f"`expect` has `{name}`, and the design's results are {', '.join(sorted(known))}")
    outputs = {name: name for name in sorted(known - {"valid"}) if name in program.outputs} | given.expect
    for name in sorted(known - {"valid", *outputs, *given.bind}):
        if _param(name) not in program.params:
            raise ValueError(
                f'nothing would check the result `{name}`; add `expect = {{ {name} = "output.field" }}`, or a param'
            )
    return outputs


def _converted(value: Any, kind: str) -> Any:
    """TSL and PICT give text. An invalid value of another type stays as it is."""
    if not isinstance(value, str) or kind == "string":
        return value
    if kind == "bool":
        return _TRUTHS.get(value.casefold(), value)
    is_number = re.fullmatch(r"[+-]?\d{1,18}(\.\d+)?", value)
    return value if not is_number else float(value) if is_number[1] else int(value)


def _fits(value: Any, kind: str) -> bool:
    element, _, size = kind.removesuffix("]").partition("[")
    if size and value is not None:
        return isinstance(value, list) and all(_fits(each, element) for each in value)
    return (
        value is None
        or type(value) in {"int": (int,), "float": (int, float), "bool": (bool,), "string": (str,)}[element]
    )


def _row(
    case: design.Case,
    targets: Mapping[str, str],
    outputs: Mapping[str, str],
    suite: Suite,
    program: Program,
    profiles: Profiles,
) -> Row:
    values, params, settings = dict(_flat(case.values or {})), {}, dict[str, dict[str, Any]]()
    shown = ", ".join(f"{name} = {str(value)[:30]}" for name, value in values.items() if value is not None)
    title, values = f"{case.name} ({shown[:200]})".replace("\t", " "), _results(case) | values
    for name, target in targets.items():
        if target.startswith("simulators."):
            _, modality, key = target.split(".")
            settings.setdefault(modality, {}).update({} if values[name] is None else {key: values[name]})
            continue
        kind = program.params[_param(target)]
        params[_param(target)] = value = _converted(values[name], kind)
        if case.valid and not _fits(value, kind):
            raise ValueError(f"the param `{target}` is {kind}, and {title} gives it {value!r}")
    for modality, changes in settings.items():
        problems: list[Problem] = []
        if (checked := settings_of(modality, suite.simulators.get(modality, {}) | changes, profiles, problems)) is None:
            raise ValueError(f"for {title}, {problems[0][1]}")
        settings[modality] = {key: getattr(checked, key) for key in changes}
    expectations = []
    for name, place in outputs.items():
        output, *path = place.split(".")
        if (value := _results(case)[name]) is not None:
            if not path and not isinstance(value, bool):
                raise ValueError(
                    f"the result `{name}` is not true or false, so it needs a field, as in `{output}.field`"
                )
            expectations.append(Expectation(name, output, tuple(path), value))
    return Row(title, params, settings, tuple(expectations))
