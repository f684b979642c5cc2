"""Channels' addresses as topics, and the parameter that says who a simulated user is."""

import re
from collections.abc import Callable
from typing import Any

from tutti.drafting.asyncapi.document import Unusable
from tutti.drafting.asyncapi.operations import PARAMETER, Api, Channel
from tutti.drafting.asyncapi.payloads import Payloads
from tutti.drafting.asyncapi.shapes import Slot
from tutti.drafting.spelling import is_spellable, word

_LONGEST = 1000
_POOLS = {None: (1, 1_000_000), 100: (1, 100), 9: (1, 9)}  # for each size, its first and last number


def _is_level(value: Any) -> bool:
    return type(value) in (str, int, float) and bool(re.fullmatch(r"[^/+#%${}\t\n\ufdd0-\uffff]{1,200}", str(value)))


def overlap(one: str, other: str) -> bool:
    """Whether a message can be on both. A placeholder is taken to be no level that the document spells out."""
    levels = one.split("/"), other.split("/")
    return len(levels[0]) == len(levels[1]) and all(
        mine == theirs or "+" in (mine, theirs) or ("{" in mine and "{" in theirs and "{session}" not in mine + theirs)
        for mine, theirs in zip(*levels, strict=True)
    )


class Topics:
    def __init__(self, api: Api, payloads: Payloads) -> None:
        self._payloads, self.parameter, self.slot = payloads, "", Slot(())
        self.identity: Any = None  # as the suite has it
        channels = [each for it in api.operations for each in (it.channel, it.reply) if each]
        sent = [each for it in api.operations if (each := it.channel if it.is_input else it.reply)]
        schemas = {name: schema for each in reversed(channels) for name, schema in each.parameters.items()}
        # The application must be able to learn it from what it is sent, or no output would ever be that identity's.
        told = {name for each in sent for name in each.parameters}
        bodies = {it.payload for each in sent for it in each.messages if it.payload}
        told.update(key for each in bodies for flat in payloads.flat(each) for key in flat.get("properties", ()))

        def rank(name: str) -> tuple[int, bool, bool]:
            uses = sum(name in each.parameters for each in channels)
            return -uses, self._is_listed(schemas[name]), not word(name).endswith("id")

        for name in sorted(sorted(told & schemas.keys()), key=rank):
            if self._identify(name, schemas[name]):
                self.parameter = name
                break

    def is_identity(self, channel: Channel, name: str) -> bool:
        fits = (self._payloads.fits(channel.parameters[name], each) for each in self.slot.options)
        return name == self.parameter and all(fits)

    def values(self, name: str, schema: str) -> Slot:
        for _, shape in self._payloads.shapes(schema):
            if isinstance(shape, Slot) and (options := tuple(filter(_is_level, shape.options))):
                return Slot(options, expression=shape.expression)
        raise Unusable(f"Tutti found no value for `{name[:40]}` that can be in a topic")

    def to_send(self, channel: Channel, placeholder: Callable[[str], str]) -> str:
        return PARAMETER.sub(
            lambda it: "{id}" if self.is_identity(channel, it[1]) else placeholder(it[1]), _address(channel)
        )

    def to_receive(self, channel: Channel, *, knows_id: bool) -> str:
        def level(text: str) -> str:
            is_known = all(knows_id and self.is_identity(channel, each) for each in PARAMETER.findall(text))
            return PARAMETER.sub("{id}", text) if is_known else "+"

        return "/".join(map(level, _address(channel).split("/")))

    def _is_listed(self, schema: str) -> bool:
        return any(each.keys() & {"enum", "const"} for each in self._payloads.flat(schema))

    def _identify(self, name: str, schema: str) -> bool:
        """As many as the schema allows, and else those that it names."""
        stem = word(name).removesuffix("_id").replace("_", "-")
        patterns = () if self._is_listed(schema) else (f"{stem}-{{n}}", "{n}", "00000000-0000-4000-8000-00000000000{n}")
        for pool, ends in _POOLS.items():
            kinds = [(it, "{id}", tuple(it.replace("{n}", str(n)) for n in ends)) for it in patterns]
            for pattern, template, samples in [*kinds, *[("{n}", "{id.n}", ends)] * bool(patterns)]:
                if all(self._payloads.fits(schema, each) for each in samples):
                    self.identity = {"name": pattern} | ({"pool": pool} if pool else {})
                    self.slot = Slot(samples, template)
                    return True
        try:
            options = tuple({str(each): each for each in self.values(name, schema).options}.values())
        except Unusable:
            return False
        self.identity = [{"name": each} for each in options]
        self.slot = Slot(options, "{id}" if isinstance(options[0], str) else "{id.name}")
        return True


def _address(channel: Channel) -> str:
    if not channel.address:
        raise Unusable("its channel has no address")
    if re.search(r"[+#{}\t\n\ufdd0-\uffff]|^\$", PARAMETER.sub("x", channel.address)):
        raise Unusable("its address has a wildcard, a stray brace or another sign that a topic cannot have")
    if len(channel.address) > _LONGEST or not is_spellable(channel.address):
        raise Unusable(f"its address has a control character, or more than {_LONGEST:,} characters")
    return channel.address
