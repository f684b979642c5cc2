"""A ticket kiosk that publishes its UI tree after each event. It takes taps, clicks and dictation."""

import argparse
import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from mqttium.api import AsyncClient

WIDTH, HEIGHT, ROW = 600, 800, 100
FAULTS = {"group": "fails to print a group's ticket", "crash": "ends when a payment is cancelled"}
FIELD = "Email for the receipt"
SCREENS = {  # each button, and where it leads
    "Welcome": {"Buy a ticket": "Journey", "Timetable": "Timetable", "Help": "Help"},
    "Timetable": {"Home": "Welcome"},
    "Help": {"Timetable": "Timetable", "Home": "Welcome"},
    "Journey": {"Airport": "Fare", "Harbour": "Fare", "Home": "Welcome"},
    "Fare": {"Single": "Receipt", "Group": "Receipt", "Back": "Journey"},
    "Receipt": {FIELD: "Receipt", "Go on": "Payment", "Back": "Fare"},
    "Payment": {"Pay": "Ticket", "Cancel": "Welcome"},
    "Ticket": {"Done": "Welcome"},
}

Fields = dict[str, Any]


class Session:
    def __init__(self, fault: str | None) -> None:
        self.fault = fault
        self.screen = "Welcome"
        self.pressed = self.fare = self.email = ""

    def hear(self, event: Fields) -> None:
        data = event["data"]
        if event["name"] == "dictate" and self.pressed == FIELD:
            self.email = data["text"]
        elif event["name"] in ("tap", "click"):
            y = data["y"] * HEIGHT if event["name"] == "tap" else data["clientY"]
            if label := dict(enumerate(SCREENS[self.screen], 1)).get(int(y // ROW)):
                self.press(label)

    def press(self, label: str) -> None:
        self.pressed = label
        self.fare = label if self.screen == "Fare" else self.fare
        if (self.fault, label) == ("crash", "Cancel"):
            os._exit(1)
        if (self.fault, label, self.fare) == ("group", "Pay", "Group"):
            raise LookupError("no template for a group's ticket")
        if label != "Go on" or "@" in self.email:
            self.screen = SCREENS[self.screen][label]

    def tree(self) -> Fields:
        views: list[Fields] = [{"role": "heading", "text": self.screen}]
        for label in SCREENS[self.screen]:
            field = {"role": "textbox", "hint": label, "text": self.email, "editable": True}
            views.append(field if label == FIELD else {"role": "button", "text": label, "clickable": True})
        for row, view in enumerate(views):
            view["bounds"] = [50, row * ROW + 10, WIDTH - 50, (row + 1) * ROW - 10]
        return {"bounds": [0, 0, WIDTH, HEIGHT], "children": views}


class Kiosk:
    def __init__(self, publish: Callable[[str, bytes], object], fault: str | None = None) -> None:
        self.publish = publish
        self.fault = fault
        self.sessions: dict[str, Session] = {}  # by the topic of their replies

    def say(self, topic: str, **fields: object) -> None:
        self.publish(topic, json.dumps(fields).encode())

    def receive(self, topic: str, payload: bytes) -> None:
        event, out = json.loads(payload), topic.rsplit("/", 2)[0] + "/out"
        if (event["modality"], event["name"]) == ("control", "start"):
            self.sessions[out] = Session(self.fault)
            self.say(out, output="ready")
        elif (event["modality"], event["name"]) == ("control", "stop"):
            self.sessions.pop(out, None)
        if session := self.sessions.get(out):
            try:
                session.hear(event)
            except LookupError as error:
                self.say(out, output="error", message=str(error))
            self.say(out, output="screen", tree=session.tree())


async def main(host: str, port: int, fault: str | None) -> None:
    client = AsyncClient(f"kiosk-{os.getpid()}", message_delivery="callback")
    kiosk = Kiosk(client.publish_nowait, fault)
    client.on_message = lambda message: kiosk.receive(message.topic, message.payload)
    await client.connect(host, port)
    await client.subscribe("tutti/+/+/in/+")
    await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--fault", choices=FAULTS, help="; ".join(f"{name} {what}" for name, what in FAULTS.items()))
    arguments = parser.parse_args()
    asyncio.run(main(arguments.host, arguments.port, arguments.fault))
