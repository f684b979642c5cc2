"""The tables of a suite that describe an application's own formats. `docs/formats.md` says what each key means."""

import re
from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictInt, model_validator

from tutti import limits
from tutti.suite.values import Seconds, Table

Scalar = str | int | float | bool
_LONGEST_PATH = 10_000
_DEEPEST = 100


def _depth(node: object) -> int:
    return 1 + max(map(_depth, node["children"]), default=0) if isinstance(node, dict) else 0


def _path(expression: str) -> str:
    if len(expression) > _LONGEST_PATH:
        raise ValueError(f"a JMESPath has at most {_LONGEST_PATH:,} characters")
    try:
        if _depth(jmespath.compile(expression).parsed) > _DEEPEST:
            raise RecursionError
    except RecursionError:
        raise ValueError(f"a JMESPath is nested at most {_DEEPEST} deep") from None
    except (JMESPathError, ValueError):
        raise ValueError("this is not a JMESPath; a key with `-` or a space goes in quotes, as in '\"a-b\"'") from None
    return expression


def _publishable(topic: str) -> str:
    if not topic or re.search(r"[+#\0]", topic):
        raise ValueError("a topic to send on is not empty, and has no `+` or `#`")
    return topic


def _subscribable(topic: str) -> str:
    if not topic or not re.fullmatch(r"((\+|[^+#/\0]*)/)*(#|\+|[^+#/\0]*)", topic):
        raise ValueError("`+` stands for one whole level of a topic, and `#` for all the rest")
    return topic


def _flat(match: Any) -> Any:
    """TOML reads `a.b = 1` as a table, and JMESPath wants it as it was written."""
    if not isinstance(match, dict):
        return match
    nested = {key: _flat(value) if isinstance(value, dict) else {"": value} for key, value in match.items()}
    return {f"{key}.{inner}".rstrip("."): value for key, inside in nested.items() for inner, value in inside.items()}


Path = Annotated[str, AfterValidator(_path)]
Match = Annotated[dict[Path, Scalar], BeforeValidator(_flat)]


class Send(Table):
    topic: Annotated[str, AfterValidator(_publishable)] | None = None
    json_: JsonValue = Field(default=None, alias="json")
    text: str | None = None
    binary: str | None = None
    encoding: str | None = None
    skip: bool = False
    qos: Literal[0, 1, 2] | None = None
    retain: bool = False

    def payloads(self) -> dict[str, Any]:
        given = {"json": self.json_, "text": self.text, "binary": self.binary, "encoding": self.encoding}
        return {"skip": None} if self.skip else {kind: value for kind, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.payloads()) != 1 or not (self.topic or self.skip):
            raise ValueError("give a `topic` and one of `json`, `text`, `binary` and `encoding`; or `skip = true`")
        return self


class Receive(Table):
    topic: Annotated[str, AfterValidator(_subscribable)]
    match: Match | None = None
    fields: dict[str, Path] = {}
    text: str | None = None


class Phase(Table):
    send: list[str] = []
    tasks: list[str] = []


class Ready(Phase):
    every: Seconds = 1.0
    timeout: Seconds | None = None


class Wire(Table):
    preset: str | list[str] = []
    match: Match = {}
    unreadable: Literal["fail", "count"] = "fail"
    setup: Phase = Phase()
    ready: Ready = Ready()
    reset: Phase = Phase()
    teardown: Phase = Phase()


class Identities(Table):
    name: str = "tutti-{n}"
    pool: StrictInt | None = Field(default=None, ge=1, le=limits.CONCURRENCY)
    listed: list[dict[str, Scalar]] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [str(each.get("name", number)) for number, each in enumerate(self.listed or ())]
        if len(set(names)) < len(names) or (not self.listed and self.pool != 1 and "{n}" not in self.name):
            raise ValueError("identities must have different names; put `{n}` in `name`")
        if re.search(r"[+#\0]", "".join((self.name, *names))):
            raise ValueError("an identity goes into topics, so it has no `+` or `#`")
        return self
