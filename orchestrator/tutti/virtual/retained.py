"""The retained messages of the broker in memory, indexed so that a device's subscription does not search them all."""

from itertools import accumulate, takewhile

from paho.mqtt.client import topic_matches_sub

from tutti_agents.transport import Properties

_Message = tuple[str, bytes, Properties | None]


class Retained:
    def __init__(self) -> None:
        self._below: dict[tuple[str, ...], dict[str, _Message]] = {}  # by the first levels of a topic, from none to all

    def keep(self, topic: str, payload: bytes, properties: Properties | None) -> None:
        """An empty payload clears the topic."""
        message = topic, payload, properties
        for levels in accumulate(zip(topic.split("/")), initial=()):
            (messages := self._below.setdefault(levels, {}))[topic] = message
            if not payload:
                del messages[topic]
            if not messages:
                del self._below[levels]

    def matching(self, pattern: str) -> list[_Message]:
        levels = tuple(takewhile(lambda level: level not in ("+", "#"), pattern.split("/")))
        return [each for each in self._below.get(levels, {}).values() if topic_matches_sub(pattern, each[0])]
