"""Serves an application on the loopback, with fresh data and its defects."""

import json
import mimetypes
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchmarks.peers.counted_server import COUNT
from benchmarks.web.applications import Application, Patch
from benchmarks.web.installing import DATA, MODULES, PYTHON, ROOT

# No function is added, so none is counted. Nothing catches a promise that nobody holds.
_THROW = "void Promise.reject(new Error('{}'))"


@dataclass(frozen=True)
class Served:
    url: str
    functions_run: Callable[[], int] = lambda: 0  # of the server's own


@cache
def _content(application: Application, path: str) -> bytes:
    folder = Path(__file__).parent if path.startswith("/pages/") else MODULES
    content = (folder / os.path.normpath(path).lstrip("/")).read_bytes()
    for defect in application.defects:
        if isinstance(patch := defect.cause, Patch) and patch.file == path:
            after, throw = patch.after.encode(), patch.glue.format(_THROW.format(defect.marker)).encode()
            if content.count(after) != 1:
                raise ValueError(f"{defect.marker} fits {content.count(after)} places of {path}")
            content = content.replace(after, after + throw)
    return content


@contextmanager
def _files(application: Application) -> Iterator[Served]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = unquote(urlsplit(self.path).path)
            try:
                content = _content(application, path)
            except OSError:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "application/octet-stream")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "max-age=3600")
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(content)
            return None

        def do_OPTIONS(self) -> None:
            self.send_error(405)  # the default, 501, would be a finding

        do_HEAD = do_POST = do_PUT = do_OPTIONS  # noqa: N815

        def log_message(self, *_: object, **__: object) -> None: ...

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # with the default of 5, a burst of icons waits a second for TCP to try again

    for defect in application.defects:  # so that a patch that does not fit ends the run
        if isinstance(defect.cause, Patch):
            _content(application, defect.cause.file)
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Served(f"http://127.0.0.1:{server.server_port}{application.start}")
        finally:
            server.shutdown()


@contextmanager
def _site(application: Application, folder: Path) -> Iterator[Served]:
    def functions_run() -> int:
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", COUNT)
        with connection.getresponse() as response:
            return int(response.read())

    data = shutil.copytree(DATA / application.site, folder / "data")
    defects = json.dumps({each.marker: each.cause for each in application.defects if isinstance(each.cause, str)})
    command = [str(PYTHON), "-m", "benchmarks.peers.counted_server", "serve", application.site, str(data), defects]
    # It ends when its input is closed.
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        if not (port := int((server.stdout and server.stdout.readline()) or 0)):
            raise RuntimeError(f"the server of {application.name} did not start")
        yield Served(f"http://127.0.0.1:{port}{application.start}", functions_run)


def served(application: Application, folder: Path) -> AbstractContextManager[Served]:
    return _site(application, folder) if application.site else _files(application)
