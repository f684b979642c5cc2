"""Makes an event of each kind of input: on a preset if one fits, on a simulator if one does, and else as it is."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

from tutti.drafting.learner.evidence import PAYLOAD, Kind, Path, Role, is_number, last_key, leaves, quantile, some
from tutti.drafting.learner.values import Copied, Drawn, Filled, Fixed, Form, Source, Trait, types_of
from tutti.drafting.spelling import Names, literal, word
from tutti.suite.presets import presets
from tutti_agents.wire import ANY_NAME, Template
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.geodesy import distance

_ARGUMENTS = {"text": "text", "confidence": "confidence", "lat": "to_lat", "lon": "to_lon"}  # by a simulator's field
_FIELDS = {"utterance": "text", "transcript": "text", "latitude": "lat", "longitude": "lon", "lng": "lon"}
_NEEDS = {"gps": {"lat", "lon"}, "speech": {"text"}}
_SPECIAL_NAMES = ("wake", "sample", "partial")  # to a preset, or to a simulator
_SECONDS_A_WORD = 0.35
ANSWER = "answer"  # the variable that says how a device last answered


@dataclass
class Event:
    form: Form
    modality: str = "task"
    wire_name: str = ""
    preset: str | None = None
    arguments: dict[str, str] = field(default_factory=dict)
    templates: dict[Path, Any] = field(default_factory=dict)  # for each value of the message
    subjects: dict[str, Path] = field(default_factory=dict)  # the values that a model can read back
    acting_s: float = 0.0  # that the simulator takes before it sends


class Vocabulary:
    """The names that events share."""

    def __init__(self) -> None:
        self.variable_names, self._events, self._on_wire = Names([ANSWER]), Names(), Names(keywords=_SPECIAL_NAMES)
        self.variables: dict[Copied, tuple[str, str]] = {}  # each with its name and its type
        self.traits: dict[str, dict[str, Any]] = {}  # by field, each identity's value
        self._traits = Names(("name", "n", "number", "username", "password_env", "cert_file", "key_file"), keywords=())

    def variable(self, source: Copied, wish: str = "") -> str:
        if source not in self.variables:
            name = self.variable_names.new(wish or last_key(source.path))
            self.variables[source] = name, types_of(source.kind, source.path)
        return self.variables[source][0]

    def event(self, kind: Kind, form: Form, *, is_ambiguous: bool) -> Event:
        kind.name = self._events.new(*kind.hints[is_ambiguous:]).capitalize()
        event = Event(form)
        fields = self._on_preset(kind, event) or _on_simulator(kind, event)
        event.wire_name = event.wire_name or self._on_wire.new(kind.name, f"{kind.name}_event")
        names = Names()
        for path, source in form.sources.items():
            if path in fields:
                _pass_to_simulator(kind, event, path, source, fields[path])
            elif isinstance(source, Drawn) or (isinstance(source, Copied) and kind.role is Role.ANSWER):
                name = names.new(last_key(path), "_".join(map(str, path[-2:])))
                event.arguments[name] = source.expression if isinstance(source, Drawn) else self.variable(source)
                event.templates[path], event.subjects[f"{kind.name}.{name}"] = f"{{event.{name}}}", path
            else:
                event.templates[path] = self._template(path, source)
        if event.modality == "gps" and kind.role is Role.STREAM:
            event.arguments["speed"] = literal(
                _speed_m_s(kind, *(event.subjects[f"{kind.name}.{it}"] for it in ("lat", "lon")))
            )
        return event

    def _template(self, path: Path, source: Fixed | Filled | Copied | Trait) -> Any:
        if isinstance(source, Trait):
            name = next((name for name, values in self.traits.items() if values == source.values), None)
            self.traits[name := name or self._traits.new(last_key(path))] = source.values
            return f"{{id.{name}}}"
        if isinstance(source, Copied):
            return f"{{var.{self.variable(source)}}}"
        return source.value if isinstance(source, Fixed) else source.template

    def _on_preset(self, kind: Kind, event: Event) -> dict[Path, str]:
        """Returns the simulator's field for each value that it gives."""
        sources = event.form.sources
        for preset, modality, name, table in _preset_tables():
            shape = leaves(table["json"], (PAYLOAD,))
            is_alike = table["topic"] == kind.channel.topic() and shape.keys() == sources.keys()
            if not is_alike or kind.channel.encoding != "json" or kind.channel.is_retained or kind.role is Role.ANSWER:
                continue
            if not all(self._fits(shape[path], source) for path, source in sources.items()):
                continue
            event.preset, event.modality, event.wire_name, fields = preset, modality, name * (name != ANY_NAME), {}
            for path, source in sources.items():
                for each in Template(str(shape[path])).placeholders:
                    if each.root == "var" and isinstance(source, Copied):
                        self.variable(source, each.path[0])
                    elif each.root == "name" and isinstance(source, Fixed):
                        event.wire_name = source.value
                    elif each.root == "event":
                        fields[path] = each.path[0]
            return fields or {(): ""}
        return {}

    def _fits(self, wanted: Any, source: Source) -> bool:
        if not isinstance(wanted, str) or not (found := Template(wanted).placeholders):
            return source == Fixed(wanted)
        root, path = found[0].root, found[0].path
        if root == "var":
            users = [each for each, (name, _) in self.variables.items() if name == path[0]]
            return isinstance(source, Copied) and (users == [source] or not (users or source in self.variables))
        if root == "event" and isinstance(source, Fixed) and isinstance(source.value, str):
            return bool(Template(wanted).value(lambda _: source.value) == source.value)
        if root == "id":
            return source == Filled(wanted)
        return type(source) in {"event": (Fixed, Drawn), "name": (Fixed,)}.get(root, (Filled,))


@cache
def _preset_tables() -> list[tuple[str, str, str, dict[str, Any]]]:
    def tables() -> Iterator[tuple[str, str, str, dict[str, Any]]]:
        for preset, path in presets().items():
            for modality, named in tomllib.loads(path.read_text(encoding="utf-8")).get("send", {}).items():
                yield from ((preset, modality, name, table) for name, table in named.items() if "json" in table)

    return list(tables())


def preset_outputs() -> list[str]:
    """An output of one of these names would take on the preset's table."""
    return [
        name
        for path in presets().values()
        for name in tomllib.loads(path.read_text(encoding="utf-8")).get("receive", {})
    ]


def _on_simulator(kind: Kind, event: Event) -> dict[Path, str]:
    """One fits if it gives every value that varies."""
    sources = {
        path: it
        for path, it in event.form.sources.items()
        if path[0] == PAYLOAD and not any(type(key) is int for key in path)
    }
    named = {path: _FIELDS.get(key := word(last_key(path)), key) for path in sources}
    for modality, needed in _NEEDS.items() if kind.role is not Role.ANSWER else ():
        known, sample = SIMULATORS[modality].fields, some(kind.seen, 600)
        fields = {
            path: name
            for path, name in named.items()
            if (name in known and isinstance(sources[path], Drawn)) or name in needed
        }
        is_whole = all(path in fields for path, source in event.form.sources.items() if isinstance(source, Drawn))
        is_typed = all(
            all(_is_valid(name, it.value(path)) for it in sample) and isinstance(sources[path], Fixed | Drawn)
            for path, name in fields.items()
        )
        if is_whole and is_typed and needed <= set(fields.values()) and len(set(fields.values())) == len(fields):
            event.modality = modality
            return fields
    return {}


def _is_valid(name: str, value: Any) -> bool:
    limits = {"lat": (-89, 89), "lon": (-180, 180), "confidence": (0, 1)}.get(name, (-1e18, 1e18))
    return (
        isinstance(value, str) and 0 < len(value) < 200
        if name == "text"
        else is_number(value) and limits[0] <= value <= limits[1]
    )


def _pass_to_simulator(kind: Kind, event: Event, path: Path, source: Source, name: str) -> None:
    event.templates[path] = f"{{event.{name}}}"
    if name in _ARGUMENTS and _ARGUMENTS[name] in (SIMULATORS[event.modality].arguments or ()):
        value = source.value if isinstance(source, Fixed) else None
        event.arguments[_ARGUMENTS[name]] = source.expression if isinstance(source, Drawn) else literal(value)
        event.subjects[f"{kind.name}.{name}"] = path
        words = len(str(kind.seen[0].value(path)).split())
        event.acting_s = max(event.acting_s, _SECONDS_A_WORD * words * (name == "text"))


def _speed_m_s(kind: Kind, lat: Path, lon: Path) -> int:
    sample = sorted(some(kind.seen[:5000], 5000), key=lambda each: (each.who or "", each.at_s))
    steps = [(one, two) for one, two in pairwise(sample) if one.who == two.who and two.at_s > one.at_s]
    places = [[each.value(path) for each in pair for path in (lat, lon)] for pair in steps]
    moves_m = [
        distance(*each) for each in places if all(_is_valid(*it) for it in zip(("lat", "lon") * 2, each, strict=True))
    ]
    return max(1, round(quantile(moves_m, 0.95) / (kind.channel.period_s or 1)))
