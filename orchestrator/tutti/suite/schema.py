"""The keys of a suite. `docs/suite.md` says what each one means."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    field_validator,
    model_validator,
)

from tutti import limits
from tutti.errors import did_you_mean
from tutti.suite.brokers import parse_broker, tokens_of
from tutti.suite.hardware import HardwareFaults
from tutti.suite.thresholds import read_threshold
from tutti.suite.values import Code, File, Seconds, SecondsOrNone, Table
from tutti.suite.wire import Identities, Receive, Send, Wire
from tutti_agents.explorer import Name, Pointer
from tutti_agents.user import Faults

EMBEDDED = "embedded"
PLACEHOLDERS = ("broker.host", "broker.port", "broker.url", "python")
PLACEHOLDER = re.compile(r"\{(python|broker\.\w+)\}")


def _words(command: Any) -> Any:
    try:
        return shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        raise ValueError("a quote in the command is not closed") from None


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _threshold(text: str) -> str:
    return read_threshold(text).text


def _range(value: Any) -> Any:
    return (str(value).split("..") * 2)[:2]


Rate = Annotated[float, Field(ge=0, le=limits.RATE)]
Share = Annotated[float, Field(ge=0, le=1)]


class Stage(Table):
    duration: Seconds
    rate: Rate


class Run(Table):
    scenarios: StrictInt = Field(default=100, ge=1, le=limits.SCENARIOS)
    concurrency: StrictInt = Field(default=100, ge=1, le=limits.CONCURRENCY)
    workers: StrictInt | None = Field(default=None, ge=1, le=limits.WORKERS)
    seed: StrictInt | None = Field(default=None, ge=0, le=limits.SEED)
    max_steps: StrictInt = Field(default=limits.DEFAULT_STEPS, ge=1, le=limits.STEPS)
    retries: StrictInt = Field(default=1, ge=0, le=100)
    linger: SecondsOrNone = 5.0
    fuses_by: Literal["arrival", "timestamp"] = "arrival"
    ready_timeout: Seconds = 12.0
    reconnect_timeout: Seconds = 60.0
    duration: Seconds | None = None
    scenario_duration: Seconds | None = None
    keep_going: bool = False
    until: Literal["coverage"] | None = None
    virtual: bool = False
    shrink: bool = True
    shrink_for: Seconds = 20.0
    require: Annotated[list[Literal["every task"]], BeforeValidator(_as_list)] = []
    rate: Rate | None = None
    stages: list[Stage] = []
    thresholds: Annotated[list[Annotated[str, AfterValidator(_threshold)]], BeforeValidator(_as_list)] = []

    @model_validator(mode="after")
    def _ends_in_one_way(self) -> Self:
        if "scenarios" in self.model_fields_set and (self.duration or self.stages):
            raise ValueError("`scenarios` does not go with `duration` or `stages`, which also say when to end")
        if (self.rate is not None or self.stages) and not any([self.rate, *(stage.rate for stage in self.stages)]):
            raise ValueError("at a rate of 0 no scenario would start")
        return self


class ModalityFaults(HardwareFaults):
    loss: Share = 0
    duplicate: Share = 0
    delay: Share = 0
    delay_by: Annotated[tuple[Seconds, Seconds], BeforeValidator(_range)] = (0.05, 0.3)
    reorder: Share = 0
    clock_skew: Seconds = 0
    disconnect: Share = 0
    offline_for: Seconds = 2.0

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        for share, length in (("delay", "delay_by"), ("disconnect", "offline_for")):
            if length in self.model_fields_set and share not in self.model_fields_set:
                raise ValueError(f"`{length}` does nothing without `{share}`, the share of events that it befalls")
        return self

    def for_workers(self) -> Faults:
        shares = self.model_dump(include={"loss", "duplicate", "delay", "reorder", "disconnect"})
        return Faults(
            **shares,
            delay_s=self.delay_by,
            skew_s=self.clock_skew,
            offline_s=self.offline_for,
            hardware=self.hardware(),
        )


class Mqtt(Table):
    broker: Annotated[list[str], BeforeValidator(_as_list)] = []
    client: Literal["auto", "aiomqtt", "mqttium"] = "auto"
    connection: Literal["pooled", "per-scenario"] = "pooled"
    connections: StrictInt = Field(default=1, ge=1, le=64)
    qos: Literal[0, 1, 2] = 0
    version: Annotated[Literal["3.1.1", "5"], BeforeValidator(str)] = "3.1.1"
    username_env: str = "TUTTI_BROKER_USERNAME"
    password_env: str = "TUTTI_BROKER_PASSWORD"
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    echo_topic: str | Literal[False] = "tutti-echo"
    client_id: str | None = None
    username: str | None = None
    alpn: Annotated[list[Annotated[str, Field(pattern=r"^[!-~]{1,255}$")]], BeforeValidator(_as_list)] = []
    max_rate: float | None = Field(default=None, ge=10)

    @field_validator("broker")
    @classmethod
    def _holds_no_secret(cls, urls: list[str]) -> list[str]:
        if any(url != EMBEDDED and parse_broker(url).username is not None for url in urls):
            raise ValueError("credentials do not belong in a file; set TUTTI_BROKER_USERNAME and TUTTI_BROKER_PASSWORD")
        if any(url != EMBEDDED and tokens_of(parse_broker(url)) for url in urls):
            raise ValueError("a token in a query string does not belong in a file; give this URL with --broker")
        return urls

    @field_validator("username_env", "password_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError("this takes the name of an environment variable, not its value")
        return name

    @field_validator("echo_topic")
    @classmethod
    def _is_a_topic(cls, topic: str | Literal[False]) -> str | Literal[False]:
        if topic is not False and not re.fullmatch(r"[^#+$\0][^#+\0]{0,200}", topic):
            raise ValueError("this is a topic, with no `#` or `+`, and no `$` at its start")
        return topic

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        return self


class Application(Table):
    command: Annotated[list[str], BeforeValidator(_words), Field(min_length=1)] = []
    serve: Code | None = None
    arguments: dict[str, Any] = {}
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str | StrictInt] = {}
    restarts: StrictInt = Field(default=3, ge=0, le=1_000_000)

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if not self.command and self.serve is None:
            raise ValueError("an application needs a `command`, or a `serve` function for virtual time")
        if self.env and not self.command:
            raise ValueError("`env` is for a `command`")
        self._placeholders_are_known(list(map(str, self.env.values())))
        if self.arguments and self.serve is None:
            raise ValueError("`arguments` are for `serve`; those of a `command` are a part of it")
        return self

    @field_validator("command")
    @classmethod
    def _placeholders_are_known(cls, words: list[str]) -> list[str]:
        for name in (name for word in words for name in PLACEHOLDER.findall(word)):
            if name not in PLACEHOLDERS:
                raise ValueError(
                    f"unknown placeholder `{{{name}}}`; {did_you_mean(name, PLACEHOLDERS) or 'see the manual'}"
                )
        return words


class Hooks(Table):
    setup: Code | None = None
    teardown: Code | None = None
    oracles: Annotated[list[Code], BeforeValidator(_as_list)] = []


class Design(Table):
    file: File
    method: str | None = None
    strength: StrictInt | None = Field(default=None, ge=1)
    format: Literal["tsl", "pict", "toml"] | None = None
    seed_rows: File | None = None
    bind: dict[str, str] = {}
    expect: dict[str, str] = {}


class Explore(Table):
    ranking: Name = "learned"
    search: Literal[1, 2] = 1
    pointer: Pointer = "mouse"
    weights: File | None = None


class BodyStart(Table):
    start: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]] = (45.1934, 5.7680)
    heading: float = 0.0


class Suite(Table):
    model: File
    run: Run = Run()
    mqtt: Mqtt = Mqtt()
    app: dict[str, Application] = {}
    design: Design | None = None
    explore: Explore | None = None
    hooks: Hooks = Hooks()
    body: BodyStart = BodyStart()
    simulators: dict[str, dict[str, Any]] = {}  # each is checked by its simulator
    faults: dict[str, ModalityFaults] = {}
    routes: dict[str, File] = {}
    tables: dict[str, File] = {}
    identity: Identities | None = None
    wire: Wire | None = None
    send: dict[str, dict[str, Send]] = {}
    receive: dict[str, Receive] = {}

    @field_validator("identity", mode="before")
    @classmethod
    def _a_list_is_the_pool(cls, identity: Any) -> Any:
        return {"listed": identity} if isinstance(identity, list) else identity

    @field_validator("app", mode="before")
    @classmethod
    def _one_application_needs_no_name(cls, tables: Any) -> Any:
        unnamed = isinstance(tables, dict) and any(not isinstance(value, dict) for value in tables.values())
        return {"app": tables} if unnamed else tables
