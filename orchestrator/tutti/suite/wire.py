"""The tables of a suite that describe an application's own formats. `docs/formats.md` says what each key means."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    JsonValue,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from tutti import limits
from tutti.errors import did_you_mean
from tutti.language.words import seconds
from tutti.suite.values import File, Seconds, Table, function_named
from tutti_agents.runtime import Function

Scalar = str | int | float | bool
_WHOLE = (
    "give a `topic` and one of `json`, `text`, `binary`, `cbor`, `msgpack`, `protobuf` and `encoding`; or `skip = true`"
)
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


def _encoding(name: Any, info: ValidationInfo) -> Any:
    return function_named(name, info) if ":" in str(name) else name


def _expiry(value: Any) -> Any:
    if isinstance(value, str) and "{" not in value:
        return math.ceil(seconds(value))
    if not isinstance(value, str) and (type(value) is not int or not 0 <= value < 2**32):
        raise ValueError("this is a whole number of seconds, a duration or a template")
    return value


def _property(path: str) -> str:
    if (name := path.partition(".")[0]) not in Properties.model_fields:
        fix = did_you_mean(name, Properties.model_fields) or f"there are {', '.join(Properties.model_fields)}"
        raise ValueError(f"unknown property `{name}`; {fix}")
    return f"user.{json.dumps(path[5:].strip(chr(34)))}" if path.startswith("user.") else _path(path)


Topic = Annotated[str, AfterValidator(_publishable)]
Encoding = Annotated[str | InstanceOf[Function], BeforeValidator(_encoding)]
CODECS = ("cbor", "msgpack")


class Properties(Table):
    response_topic: Topic | None = None
    correlation_data: str | None = None
    content_type: str | None = None
    message_expiry: Annotated[int | str, BeforeValidator(_expiry)] | None = None
    user: dict[str, Scalar] | None = None


class Message(Table):
    file: File
    message: str


class FilledMessage(Message):
    fields: JsonValue = {}


class Metrics(Table):
    device: str | None = None  # with none, they are the edge node's own
    metrics: JsonValue = "{event}"


class Send(Table):
    topic: Topic | None = None
    json_: JsonValue = Field(default=None, alias="json")
    text: str | None = None
    binary: str | None = None
    cbor: JsonValue = None
    msgpack: JsonValue = None
    protobuf: FilledMessage | None = None
    sparkplug: Metrics | None = None
    encoding: Encoding | None = None
    skip: bool = False
    qos: Literal[0, 1, 2] | None = None
    retain: bool = False
    properties: Properties | None = None

    def payload(self) -> tuple[str, Any]:
        """Its kind, and what the suite gives for it. A codec of the user's may be given its document as `json`."""
        kinds = ("encoding", "json_", "text", "binary", *CODECS, "protobuf", "sparkplug")
        given = [(kind.rstrip("_"), getattr(self, kind)) for kind in kinds if getattr(self, kind) is not None]
        is_coded = isinstance(self.encoding, Function) or self.encoding in CODECS
        if self.skip or len(given) == 1 + (is_coded and self.json_ is not None):
            return ("skip", None) if self.skip else given[0]
        raise ValueError(_WHOLE)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.payload()[0] not in ("skip", "sparkplug") and not self.topic:
            raise ValueError(_WHOLE)
        if self.payload()[0] == "sparkplug" and self.model_fields_set - {"sparkplug"}:
            raise ValueError("Sparkplug settles a message's topic, QoS and the rest, so `sparkplug` stands alone")
        return self


class Receive(Table):
    topic: Annotated[str, AfterValidator(_subscribable)]
    match: Match | None = None
    match_properties: Annotated[dict[Annotated[str, AfterValidator(_property)], Scalar], BeforeValidator(_flat)] = {}
    fields: dict[str, Path] = {}
    name: Path | None = None
    text: str | None = None
    encoding: Encoding | None = None
    protobuf: Message | None = None
    schema_: File | None = Field(default=None, alias="schema")
    shared: bool = False
    retained: bool = False

    @model_validator(mode="after")
    def _is_read_in_one_way(self) -> Self:
        if sum(each is not None for each in (self.text, self.encoding, self.protobuf)) > 1:
            raise ValueError("give at most one of `text`, `encoding` and `protobuf`")
        if self.name and self.retained:
            raise ValueError("a topic retains only one message, so `retained` does not go with `name`")
        return self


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
    will: Send | None = None
    sparkplug_group: str | None = None
    setup: Phase = Phase()
    ready: Ready = Ready()
    reset: Phase = Phase()
    teardown: Phase = Phase()


class Identities(Table):
    name: str = "tutti-{n}"
    pool: StrictInt | None = Field(default=None, ge=1, le=limits.CONCURRENCY)
    username: str | None = None  # these four are templates, for those that have none of their own
    password_env: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    listed: list[dict[str, Scalar]] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [str(each.get("name", number)) for number, each in enumerate(self.listed or ())]
        if len(set(names)) < len(names) or (not self.listed and self.pool != 1 and "{n}" not in self.name):
            raise ValueError("identities must have different names; put `{n}` in `name`")
        if re.search(r"[+#\0]", "".join((self.name, *names))):
            raise ValueError("an identity goes into topics, so it has no `+` or `#`")
        return self
