"""Decides which events and outputs stand for a document's operations, and how a reply finds its request."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tutti.drafting.asyncapi.document import Unusable
from tutti.drafting.asyncapi.draft import Draft, Event, Output
from tutti.drafting.asyncapi.events import Events, Given
from tutti.drafting.asyncapi.operations import Api, Channel, Location, Message, Operation
from tutti.drafting.asyncapi.payloads import Payloads
from tutti.drafting.asyncapi.shapes import UUID, Slot
from tutti.drafting.asyncapi.topics import Topics, overlap
from tutti.drafting.spelling import Names, in_reply, is_spellable, jmespath, word
from tutti_agents.wire import READY

_REQUESTS = {  # the variables that can hold a request's correlation id. The first that fits is taken
    "request": UUID,
    "request_digits": Slot(("10000000", "99999999"), expression='"" + randint(10000000, 99999999)'),
    "request_number": Slot((1, 2**31 - 1), expression=f"randint(1, {2**31 - 1})"),
}


def plan(api: Api) -> Draft:
    return _Planner(api).draft


def _steps(location: Location) -> list[str | int]:
    return [int(each) if each.isascii() and each.isdigit() else each for each in location.path]


def _in_reply(location: Location, header: str) -> str:
    if not all(map(is_spellable, location.path)):
        raise Unusable("a `location` has a control character")
    return in_reply((_steps(location) or ["value"]) if location.in_payload else ["properties", header])


class _Planner:
    def __init__(self, api: Api) -> None:
        self._api, self._payloads = api, Payloads(api)
        self._topics = Topics(api, self._payloads)
        self._events, self._names = Events(api, self._payloads, self._topics), Names([READY])
        self.draft = draft = Draft(self._topics.identity)
        self._heard = [each for it in api.operations if (each := it.reply if it.is_input else it.channel)]
        for operation in api.operations:
            try:
                (self._input if operation.is_input else self._output)(operation)
            except Unusable as reason:
                api.leave_out(operation.name, reason)
        self._settle_outputs()
        for output in (each for each in draft.outputs if each.is_anyones() and not each.is_shared()):
            api.note(f"nothing in `{output.name}` says whose it is, so scenarios run one at a time")

    def _each(self, operation: Operation, channel: Channel, message: Message, given: Given) -> list[Event]:
        try:
            return list(self._events.of(operation, channel, message, given))
        except Unusable as reason:
            self._api.leave_out(message.name, reason)
            return []

    def _input(self, operation: Operation) -> None:
        for message in operation.channel.messages:
            given: Given = {}
            request = self._correlate(message, given, _REQUESTS) if operation.reply else None
            own_topic = None
            if operation.reply and operation.reply_to:
                own_topic = f"replies/{{session}}/{word(operation.name)}"
                slot = Slot((own_topic.replace("{session}", "r0123abcd-s0-a0"),), own_topic)
                given["response_topic"] = operation.reply_to, slot
            events = self._each(operation, operation.channel, message, given)
            self.draft.inputs += events
            for event in events:
                event.request = request
            try:
                for event in events:
                    if operation.reply:
                        event.output = self._reply(operation, operation.reply, event, own_topic)
            except Unusable as reason:
                self._api.leave_out(f"{operation.name[:50]}.reply", reason)

    def _correlate(self, message: Message, given: Given, variables: dict[str, Slot]) -> str | None:
        """The variable that the message's correlation id is taken from."""
        if message.correlation is None:
            return None
        for name, slot in variables.items():
            if self._events.takes(message, message.correlation, slot):
                given["correlation_data"] = message.correlation, Slot(slot.options, f"{{var.{name}}}")
                self.draft.variables[name] = slot
                return name
        self._api.note(f"the correlation id of `{message.name[:60]}` is not used: no id of Tutti's fits its schema")
        return None

    def _reply(self, operation: Operation, reply: Channel, event: Event, own_topic: str | None) -> str:
        topic = own_topic or self._topics.to_receive(reply, knows_id="{id" in str(event.table))
        match, properties, first = {} if own_topic else self._kind(reply), {}, reply.messages[0]
        places = {(it := each.correlation) and (it.path if it.in_payload else "header") for each in reply.messages}
        if event.request and first.correlation and len(places) == 1:
            if first.correlation.in_payload:
                match[jmespath(_steps(first.correlation))] = f"{{var.{event.request}}}"
            else:
                properties["correlation_data"] = f"{{var.{event.request}}}"
        elif event.request and not own_topic:
            self._api.note(f"the replies to `{event.name}` do not agree on a `correlationId`, so it is not checked")
        is_named = len(reply.messages) == 1 and first.name != "reply"
        wishes = [first.name] * is_named + [f"{operation.name[:30]} reply"]
        output = self._known(Output("", topic, match, properties), reply, wishes, operation.qos)
        output.is_awaited = True
        return output.name

    def _kind(self, reply: Channel) -> dict[str, Any]:
        """The field that tells a reply's one message from the others on its channel."""
        own, channels = reply.messages[0], (each for each in self._heard if each.address == reply.address)
        others = {it.payload for each in channels for it in each.messages} - {own.payload}
        theirs = list(map(self._payloads.constants, others))
        for key, value in self._payloads.constants(own.payload).items() if others and len(reply.messages) == 1 else ():
            if "{" not in str(value) and all(each.get(key, value) != value for each in theirs):
                return {jmespath([key]): value}
        return {}

    def _known(self, wanted: Output, channel: Channel, wishes: list[str], qos: int) -> Output:
        """Messages that nothing tells apart are one output."""
        outputs, key = self.draft.outputs, (wanted.topic, wanted.match, wanted.match_properties)
        self._api.document.spend(len(outputs) // 20)
        if (output := next((it for it in outputs if (it.topic, it.match, it.match_properties) == key), None)) is None:
            outputs.append(output := replace(wanted, name=self._names.new(*wishes)))
        output.messages += (each for each in channel.messages if each not in output.messages)
        self.draft.qos = max(self.draft.qos, qos)
        return output

    def _output(self, operation: Operation) -> None:
        topic = self._topics.to_receive(operation.channel, knows_id=True)
        output = self._known(Output("", topic, {}, {}), operation.channel, [operation.name], operation.qos)
        output.is_unsolicited, output.is_retained = True, output.is_retained or operation.retain
        try:
            if operation.reply and output.answers:
                raise Unusable("another operation's reply answers the same topic")
            output.answers += self._answers(operation, operation.reply, output) if operation.reply else ()
        except Unusable as reason:
            self._api.leave_out(f"{operation.name[:50]}.reply", reason)

    def _answers(self, operation: Operation, reply: Channel, output: Output) -> Iterator[Event]:
        """The application asks, and Tutti plays the device that replies."""
        asked, variables = (question := operation.channel.messages[0]).correlation, {}
        if asked:
            slot = self._events.sample(question, asked)
            variables["asked" if isinstance(slot.options[0], str) else "asked_number"] = slot
        if operation.reply_to:
            output.copies["reply_to"] = _in_reply(operation.reply_to, "response_topic")
            self.draft.variables["reply_to"] = Slot(("replies",))
            reply = replace(reply, address="replies", parameters={})
        for message in reply.messages:
            given: Given = {}
            if asked and (name := self._correlate(message, given, variables)):
                output.copies[name] = _in_reply(asked, "correlation_data")
            for event in self._each(operation, reply, message, given):
                event.table["topic"] = "{var.reply_to|topic}" if operation.reply_to else event.table["topic"]
                yield event

    def _settle_outputs(self) -> None:
        draft, own = self.draft, {each.name: list(each.messages) for each in self.draft.outputs}
        events = (*draft.inputs, *(each for output in draft.outputs for each in output.answers))
        sent, all_outputs = (
            {each.table["topic"] for each in events if "|topic" not in each.table["topic"]},
            draft.outputs[:],
        )
        for output in all_outputs:
            self._api.document.spend((len(all_outputs) + len(sent)) // 20)
            wanted = (output.match | output.match_properties).items()
            for other in (it for it in all_outputs if it is not output and overlap(output.topic, it.topic)):
                if wanted <= (other.match | other.match_properties).items():  # so it gets the other's messages too
                    output.messages += (each for each in own[other.name] if each not in output.messages)
                    output.is_unsolicited = True
            encodings = {self._events.encoding(each) for each in output.messages}
            if any(overlap(output.topic, each) for each in sent):
                self._drop(
                    output, "Tutti sends on its topic too, and would take its own messages for the application's"
                )
            elif len(encodings) > 1:
                self._drop(output, "the messages on its topic have different content types")
            else:
                output.encoding = encodings.pop()

    def _drop(self, output: Output, reason: str) -> None:
        self._api.leave_out(output.name, reason)
        self.draft.outputs.remove(output)
        for event in (each for each in self.draft.inputs if each.output == output.name):
            event.output = None
