"""From a value to a protobuf message. A suite is checked by the same walk, so the check and the run cannot disagree."""

from collections.abc import Callable
from typing import Any

from tutti_agents.codecs import protobuf_types as known
from tutti_agents.codecs.documents import MAX_DEPTH, TOO_DEEP, plain
from tutti_agents.codecs.misfits import Misfit, Pending
from tutti_agents.codecs.protobuf_scalars import Unsuitable, duration, is_a, map_key, raw, scalar, timestamp
from tutti_agents.codecs.protobuf_types import Field, Message

Keys = tuple[str, ...]
_MAX_MISFITS = 100
_KINDS_OF_VALUE: dict[str, tuple[type, ...]] = {
    "bool_value": (bool,),
    "number_value": (int, float),
    "string_value": (str,),
    "struct_value": (dict,),
    "list_value": (list, tuple),
}


def fill(message: Message, value: Any) -> list[Misfit]:
    writer = _Writer()
    writer.attempt(writer.message, (), message, value)
    return writer.misfits


def _named(keys: Keys) -> str:
    return f"`{'.'.join(keys)[-100:]}`" if keys else "the message"


def _is_unknown(value: Any, *kinds: type) -> bool:
    """Whether it is pending, and may turn out to be of one of these kinds."""
    return isinstance(value, Pending) and value.kind in (None, *kinds)


class _Writer:
    def __init__(self) -> None:
        self.misfits: list[Misfit] = []
        self._depth = 0

    def attempt(self, step: Callable[..., None], keys: Keys, *arguments: Any) -> None:
        """Goes on after a misfit, so that all are reported at once."""
        try:
            step(keys, *arguments)
        except Unsuitable as error:
            self._note(Misfit(keys, f"{_named(keys)} {error.problem}", error.word, error.known))

    def _note(self, misfit: Misfit) -> None:
        if len(self.misfits) < _MAX_MISFITS:
            self.misfits.append(misfit)

    def message(self, keys: Keys, target: Message, value: Any) -> None:
        if self._depth >= MAX_DEPTH:
            self._note(Misfit(keys, TOO_DEEP))
        elif not _is_unknown(value, dict):
            target.SetInParent()
            self._depth += 1
            try:
                (self._well_known if known.has_own_form(target.DESCRIPTOR) else self._fields)(keys, target, value)
            finally:
                self._depth -= 1

    def _fields(self, keys: Keys, target: Message, value: Any) -> None:
        descriptor = target.DESCRIPTOR
        if not isinstance(value, dict):
            raise Unsuitable(f"a table of the fields of `{descriptor.full_name}`", value)
        chosen: dict[str, str] = {}
        for key, each in value.items():
            here = (*keys, str(key))
            field = known.field_named(descriptor, here[-1])
            if field is None:
                self._note(known.no_field(descriptor, here))
            elif each is not None:
                if (oneof := field.containing_oneof) and (rival := chosen.setdefault(oneof.name, key)) != key:
                    problem = (
                        f"{_named(here)} and `{rival}` are both of the oneof `{oneof.name}`, so only one can be set"
                    )
                    self._note(Misfit(here, problem))
                self.attempt(self._field, here, target, field, each)
        for field in descriptor.fields:
            if field.is_required and value.get(field.name) is None:
                self._note(Misfit(keys, f"{_named(keys)} lacks the required field `{field.name}`"))

    def _field(self, keys: Keys, target: Message, field: Field, value: Any) -> None:
        if _is_unknown(value):
            return
        if not field.is_repeated and not field.message_type:
            if field.is_extension:
                target.Extensions[field] = scalar(field, value)
            else:
                setattr(target, field.name, scalar(field, value))
            return
        inner = target.Extensions[field] if field.is_extension else getattr(target, field.name)
        if not field.is_repeated:
            self.message(keys, inner, value)
        elif known.is_map(field):
            if not is_a(value, dict):
                raise Unsuitable("a table", value)
            for key, each in () if isinstance(value, Pending) else value.items():
                self.attempt(self._entry, (*keys, str(key)), inner, field.message_type.fields_by_name, key, each)
        else:
            if not is_a(value, list, tuple):
                raise Unsuitable("a list", value)
            for index, each in enumerate(() if isinstance(value, Pending) else value):
                self.attempt(self._item, (*keys, str(index)), inner, field, each)

    def _item(self, keys: Keys, items: Any, field: Field, value: Any) -> None:
        if field.message_type:
            self.message(keys, items.add(), value)
        elif not _is_unknown(value):
            items.append(scalar(field, value))

    def _entry(self, keys: Keys, entries: Any, fields: dict[str, Field], key: Any, value: Any) -> None:
        try:
            key = map_key(fields["key"], key)
        except Unsuitable as error:
            self._note(Misfit(keys, f"the key of {_named(keys)} {error.problem}"))
            return
        inner = fields["value"].message_type
        if inner and (value is not None or inner.full_name == known.VALUE):
            self.message(keys, entries[key], value)
        elif value is not None and not _is_unknown(value):
            entries[key] = scalar(fields["value"], value)

    def _well_known(self, keys: Keys, target: Message, value: Any) -> None:
        name, fields = target.DESCRIPTOR.full_name, target.DESCRIPTOR.fields_by_name
        if name == known.VALUE:
            self._any_value(keys, target, value)
        elif name == known.ANY:
            self._packed(keys, target, value)
        elif isinstance(value, dict) and name not in (known.STRUCT, known.LIST):
            self._fields(keys, target, value)
        elif name in known.SOLE_FIELDS:
            self._field(keys, target, fields[known.SOLE_FIELDS[name]], value)
        else:
            target.seconds, target.nanos = timestamp(value) if name == known.TIMESTAMP else duration(value)

    def _any_value(self, keys: Keys, target: Message, value: Any) -> None:
        if value is None or isinstance(value, Pending):
            target.null_value = 0
        elif kind := next((name for name, kinds in _KINDS_OF_VALUE.items() if is_a(value, *kinds)), None):
            self._field(keys, target, target.DESCRIPTOR.fields_by_name[kind], value)
        else:
            try:
                self._any_value(keys, target, plain(value))
            except ValueError:
                raise Unsuitable("what JSON holds", value) from None

    def _packed(self, keys: Keys, target: Message, value: Any) -> None:
        url = value.get("@type") if isinstance(value, dict) else None
        if isinstance(url, Pending):
            return
        if not isinstance(url, str) or not url.isascii():
            raise Unsuitable("a table whose `@type` names a message", value)
        rest = {key: each for key, each in value.items() if key != "@type"}
        inner = known.packed_in(target, url)
        target.type_url = url if "/" in url or not url else f"type.googleapis.com/{url}"
        if inner is not None:
            self.message(keys, inner, rest.get("value") if known.has_own_form(inner.DESCRIPTOR) else rest)
            target.value = inner.SerializePartialToString(deterministic=True)
        elif rest.keys() != {"value"}:
            raise Unsuitable("the `@type` of a message that the .proto file defines or imports", url)
        elif not _is_unknown(rest["value"]):
            target.value = raw(rest["value"])
