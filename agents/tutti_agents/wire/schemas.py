"""Holds a payload against a JSON Schema. Only `Schema` needs jsonschema, which is slow to import."""

import re
from collections.abc import Iterator
from datetime import datetime
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import Any

from tutti_agents.program import show

_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")  # a fixed list, so that no verdict depends on what is installed
_DATE_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d):([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)", re.ASCII)
_PATTERN_S = 0.25
_ERRORS_WEIGHED = 20
_SELF_EXPLAINING = ("required", "additionalProperties", "dependencies", "dependentRequired")


def _is_date_time(text: object) -> bool:
    if not isinstance(text, str):
        return True
    return bool((found := _DATE_TIME.fullmatch(text.upper())) and datetime.fromisoformat(found[1]))


def _pattern(validator: Any, pattern: str, value: object, schema: object) -> Iterator[Exception]:
    """`regex` knows `\\p{L}` as JSON Schema does, and can be stopped."""
    import regex
    from jsonschema import ValidationError

    if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_S):
        yield ValidationError("")


def _multiple_of(validator: Any, step: float, value: object, schema: object) -> Iterator[Exception]:
    """In decimal, where 0.3 is a multiple of 0.1."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("")


@cache
def _extended(draft: Any) -> tuple[Any, Any]:
    import jsonschema

    formats = jsonschema.FormatChecker(_FORMATS)
    formats.checks("date-time", ValueError)(_is_date_time)
    formats.checks("time", ValueError)(lambda it: not isinstance(it, str) or _is_date_time(f"2000-01-01T{it}"))
    extend: Any = jsonschema.validators.extend
    return extend(draft, {"pattern": _pattern, "multipleOf": _multiple_of}), formats


def _telling(errors: list[Any]) -> Any:
    """Of alternatives that all fail, the one that the payload seems meant for: its constants fit, and most else."""
    error = min(errors, key=lambda each: bool(each.context))
    branches: dict[int, list[Any]] = {}
    for each in error.context:
        branches.setdefault(each.relative_schema_path[0], []).append(each)

    def is_other_kind(each: Any) -> bool:
        is_constant = each.validator == "const" or (each.validator == "enum" and len(each.validator_value) == 1)
        return is_constant or (each.validator == "type" and not each.relative_path)

    meant = min(branches.values(), key=lambda them: (sum(map(is_other_kind, them)), len(them)), default=None)
    return error if meant is None else _telling(meant)


class Schema:
    def __init__(self, document: Any) -> None:
        from jsonschema.validators import Draft202012Validator, validator_for
        from referencing import Registry

        kind, formats = _extended(validator_for(document, Draft202012Validator))
        if isinstance(document, dict):  # or a `$ref` to the root would go back to the library's own rules
            document = {key: value for key, value in document.items() if key != "$schema"}
        self._validator = kind(document, format_checker=formats, registry=Registry())  # which fetches nothing

    def breach(self, value: Any, part: Any = None) -> str | None:
        """Which rule the value breaks, and where. `part` is a schema to use instead, whose `$ref`s lead into this."""
        validator = self._validator if part is None else self._validator.evolve(schema=part)
        try:
            if not (errors := list(islice(validator.iter_errors(value), _ERRORS_WEIGHED))):
                return None
        except RecursionError:
            return "is nested too deeply to be held against its schema"
        except TimeoutError:
            return f"has a text on which a `pattern` of its schema takes over {_PATTERN_S} s"
        error = _telling(errors)
        steps = (f".{key}" if str(key).isidentifier() else f"[{show(key, 40)}]" for key in error.absolute_path)
        said = f"{show(error.instance, 80)} came, and the schema says {show(error.validator_value, 80)}"
        said = error.message[:200] if error.validator in _SELF_EXPLAINING else said
        return f"breaks `{error.validator or 'false'}` of its schema at `payload{''.join(steps)[:200]}`: {said}"
