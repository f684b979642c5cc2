"""What the words of a model mean: names, numbers, durations and texts."""

import re

DECLARATION_WORDS = frozenset(
    {"testctt", "window", "deadline", "margin", "think", "probe", "tick", "var", "init", "set", "alias", "event"}
    | {"interaction", "application", "user", "task", "on", "before", "invar", "finally", "function"}
    | {"role", "output", "whenever", "stream", "param"}
)
STATEMENT_WORDS = frozenset(
    {"begin", "end", "if", "then", "else", "while", "do", "expect", "wait", "perform"}
    | {"create", "drop", "insert", "update", "delete", "select"}
)
VALUE_WORDS = frozenset({"true", "false", "null", "not", "and", "or", "xor", "reply", "body"})
NOT_VARIABLES = DECLARATION_WORDS | STATEMENT_WORDS | VALUE_WORDS

_UNITS_S = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION = re.compile(r"([0-9]*\.?[0-9]+) ?(ms|s|m|h)")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'"}


def seconds(duration: str) -> float:
    if not (match := _DURATION.fullmatch(duration.strip().lower())):
        raise ValueError("a duration is a number and a unit, such as 500ms, 30s, 5m or 2h")
    return round(float(match[1]) * _UNITS_S[match[2]], 9)


def unquote(text: str) -> str:
    if text[0] not in "'\"":
        return text[1:-1]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text[1:-1])
