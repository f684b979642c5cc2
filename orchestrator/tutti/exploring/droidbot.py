"""The XML-RPC service that DroidBot's `-humanoid` option asks."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from socketserver import ThreadingMixIn
from typing import Any
from xmlrpc.client import INVALID_METHOD_PARAMS, Fault
from xmlrpc.server import SimpleXMLRPCRequestHandler, SimpleXMLRPCServer

from defusedxml.xmlrpc import monkey_patch
from pydantic import BaseModel, PositiveFloat, ValidationError

from tutti.errors import BadInput
from tutti.learning.weights import read_weights
from tutti.results.showing import say
from tutti_agents.explorer import (
    BACK,
    HISTORY,
    Action,
    Kind,
    Ranking,
    deed_of,
    fingerprint,
    learned,
    read_node,
    read_screen,
    text_for,
    walk,
    weigh,
)

_MOST_BYTES = 32 << 20
_KINDS = {"touch": Kind.TOUCH, "long_touch": Kind.LONG_TOUCH, "set_text": Kind.INPUT_TEXT}


class _Event(BaseModel):
    event_type: str = ""
    view: dict[str, Any] | None = None
    direction: str | None = None
    x: float | None = None
    y: float | None = None

    def action(self, size: tuple[float, float]) -> Action:
        """Keys and intents are not on the screen, and rank as going back does."""
        kind = _KINDS.get(self.event_type)
        with suppress(ValueError):
            kind = kind or Kind(f"{self.event_type}_{(self.direction or 'down').lower()}")
        if kind is not None and self.view:
            node = read_node(self.view)
            return Action(kind, box=node.bounds, fills=node.asks_for())
        if kind is not None and self.x is not None and self.y is not None:
            return Action(kind, box=(self.x, self.y, self.x, self.y))
        return BACK if kind is None or kind in _KINDS.values() else Action(kind, box=(0, 0, *size))


class _Prediction(BaseModel):
    history_view_trees: list[dict[str, Any] | None]
    history_events: list[_Event | None] = []
    possible_events: list[_Event]
    screen_res: tuple[PositiveFloat, PositiveFloat]


class _Rendering(BaseModel):
    view_tree: dict[str, Any] | None


def predict(ranking: Ranking, text: str) -> str:
    request = _Prediction.model_validate_json(text)
    size, trees = request.screen_res, request.history_view_trees[-HISTORY:] or [None]
    *earlier, view = (read_screen(tree or {}, size).view for tree in trees)
    pairs = zip(reversed(earlier), reversed(request.history_events), strict=False)
    history = [deed_of(before, event.action(size) if event else BACK) for before, event in pairs][::-1]
    actions = [event.action(size) for event in request.possible_events]
    scores = weigh(ranking(view, history), view, actions)
    indices = sorted(range(len(actions)), key=lambda number: -scores[number])
    field = next((actions[number].fills for number in indices if actions[number].kind is Kind.INPUT_TEXT), "")
    return json.dumps({"indices": indices, "text": text_for(field, Random(text))})


def render(text: str, *, with_content: bool) -> str:
    views = walk(_Rendering.model_validate_json(text).view_tree or {})
    parts = {repr((len(above), v.kind, v.name, *((v.text, v.enabled, v.bounds) * with_content))) for v, above in views}
    return fingerprint(sorted(parts))


def _answer(method: Callable[[str], str], text: str) -> str:
    try:
        return method(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise Fault(
            INVALID_METHOD_PARAMS, f"`{'.'.join(map(str, first['loc'])) or 'request'}`: {first['msg']}"
        ) from None
    except ValueError as error:
        raise Fault(INVALID_METHOD_PARAMS, str(error)) from None


class _Handler(SimpleXMLRPCRequestHandler):
    timeout = 60

    def do_POST(self) -> None:  # noqa: N802
        length = self.headers.get("content-length", "")
        if length.isdecimal() and int(length) <= _MOST_BYTES:
            super().do_POST()
        else:
            self.send_error(413, f"a request needs a length, of at most {_MOST_BYTES >> 20} MiB")


class Server(ThreadingMixIn, SimpleXMLRPCServer):
    daemon_threads = True

    def __init__(self, host: str, port: int, ranking: Ranking) -> None:
        monkey_patch()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler, logRequests=False)
        methods: dict[str, Callable[[str], str]] = {
            "predict": partial(predict, ranking),
            "render_view_tree": partial(render, with_content=True),
            "render_content_free_view_tree": partial(render, with_content=False),
        }
        for name, method in methods.items():
            self.register_function(partial(_answer, method), name)


def serve_droidbot(host: str, port: int, weights: Path | None) -> None:

    try:
        server = Server(host, port, learned(read_weights(weights)))
    except OSError as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error.strerror}") from None
    with server:
        say(f"Serving. Start DroidBot with -humanoid {host}:{server.socket.getsockname()[1]}")
        server.serve_forever()
