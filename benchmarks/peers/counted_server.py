"""Serves a site, counts the functions of its package that have run, and answers 500 at a defect.

`prepare SITE FOLDER` makes its data. `serve SITE FOLDER DEFECTS` prints its port, and ends when its input is closed.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Iterable
from importlib import import_module
from inspect import CO_OPTIMIZED
from pathlib import Path
from socketserver import ThreadingMixIn
from types import CodeType, FrameType
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

COUNT, DEFECT_HEADER = "/.functions-run", "seeded-defect"


class Counted:
    def __init__(self, application: WSGIApplication, package: str, defects: dict[str, str]) -> None:
        self._application, self._defects = application, defects
        self._folder = f"{import_module(package).__path__[0]}{os.sep}"
        self._codes: dict[int, CodeType] = {}  # by id, as a code's own hash is slow
        self._tripped: list[str] = []
        self._turn = threading.Lock()

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        with self._turn:
            address = f"{request['PATH_INFO']}?{request['QUERY_STRING']}"  # before the application changes them
            status, headers, body = self._count() if request["PATH_INFO"] == COUNT else self._answer(request)
            named = {name.lower(): value for name, value in headers}
            line = f"{request['REQUEST_METHOD']} {address} {status[:3]} {named.get('location', '')}"
            self._tripped += [marker for marker, pattern in self._defects.items() if re.match(pattern, line)]
            # A redirect must still be followed, so the page that it leads to carries the error.
            if self._tripped and status.startswith("200") and "html" in named.get("content-type", ""):
                status, headers = "500 Internal Server Error", [*headers, (DEFECT_HEADER, " ".join(self._tripped))]
                self._tripped.clear()
        respond(status, headers)
        return [body]

    def _count(self) -> tuple[str, list[tuple[str, str]], bytes]:
        # Neither modules, the bodies of classes, comprehensions nor lambdas.
        functions = (code for code in self._codes.values() if code.co_flags & CO_OPTIMIZED and code.co_name[0] != "<")
        return "200 OK", [], b"%d" % sum(code.co_filename.startswith(self._folder) for code in functions)

    def _answer(self, request: WSGIEnvironment) -> tuple[str, list[tuple[str, str]], bytes]:
        codes, head, parts = self._codes, [], list[bytes]()

        def on_call(frame: FrameType, event: str, argument: object) -> None:
            codes[id(frame.f_code)] = frame.f_code

        def respond(status: str, headers: list[tuple[str, str]], error: object = None) -> Any:
            head.append((status, headers))
            return parts.append

        sys.settrace(on_call)
        try:
            parts.extend(body := self._application(request, respond))
            getattr(body, "close", lambda: None)()
        finally:
            sys.settrace(None)
        return *head[-1], b"".join(parts)


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128


class Quiet(WSGIRequestHandler):
    def log_message(self, *_: object, **__: object) -> None: ...


def main(verb: str, name: str, folder: str, defects: str = "{}") -> None:
    site = import_module(f"benchmarks.peers.{name}")
    if verb == "prepare":
        site.prepare(Path(folder))
        return
    server = make_server("127.0.0.1", 0, lambda request, respond: [], Server, Quiet)
    application = site.application(Path(folder), f"http://127.0.0.1:{server.server_port}/")
    server.set_app(Counted(application, site.PACKAGE, json.loads(defects)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
