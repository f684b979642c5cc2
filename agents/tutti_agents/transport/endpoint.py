"""Where a broker is, and what it takes to be let in."""

import os
import ssl
from dataclasses import dataclass, field, replace
from functools import lru_cache


@dataclass(frozen=True, slots=True)
class Tls:
    """As PEM text, since a worker may not have the files. With no `authority`, the system's are trusted."""

    authority: str | None = None
    identity: str | None = field(default=None, repr=False)  # a certificate and its key
    alpn: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Login:
    """A device's own. Where it has none of something, the run's serves."""

    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)  # with its key
    will: tuple[str, bytes, int | None, bool] | None = None  # topic, payload, QoS and whether to retain it


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    port: int
    scheme: str = "mqtt"
    path: str = ""
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls: Tls = Tls()
    version: str = "3.1.1"
    qos: int = 0
    query: str = field(default="", repr=False)  # of a WebSocket's URL, where it may be a signature

    def under(self, login: Login) -> "Endpoint":
        tls = replace(self.tls, identity=login.certificate or self.tls.identity)
        return replace(
            self, username=login.username or self.username, password=login.password or self.password, tls=tls
        )

    @property
    def url(self) -> str:
        """Without credentials."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.path}"

    @property
    def websocket(self) -> bool:
        return self.scheme in ("ws", "wss")

    def ssl_context(self) -> ssl.SSLContext | None:
        return _ssl_context(self.tls) if self.scheme in ("mqtts", "wss") else None


@lru_cache(maxsize=1024)
def _ssl_context(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=tls.authority)
    if tls.alpn:
        context.set_alpn_protocols(tls.alpn)
    if tls.identity:
        # OpenSSL reads a key only from a path, and this one is on no disk.
        with os.fdopen(os.memfd_create("identity"), "w") as file:
            print(tls.identity, file=file, flush=True)
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
    return context
