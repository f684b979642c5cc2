"""How a suite's identities connect: whether each has a connection of its own, and under what login."""

import os
import ssl
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.suite.schema import Suite
from tutti_agents.transport import Endpoint, Login
from tutti_agents.wire import Identities, Identity, Placeholder, Template, as_text

SECRETS = ("password_env", "cert_file", "key_file")
KEYS = ("username", *SECRETS)


def pem(path: Path) -> str:
    """OpenSSL takes only ASCII, and the rest can only be comments."""
    return read_text(path).encode("ascii", "ignore").decode() or "empty"


def templates(suite: Suite) -> dict[str, Template]:
    """Those of `[mqtt]` that differ between devices."""
    given = {"client_id": suite.mqtt.client_id, "username": suite.mqtt.username}
    return {key: Template(text) for key, text in given.items() if text and Template(text).placeholders}


def logs_in(suite: Suite, people: Sequence[Identity], used: Iterable[Placeholder]) -> bool:
    """A field `username` that a message uses, with nothing else of a login, is only a field, as it was in 0.1.0."""
    keys = KEYS[any(each.path == ("username",) for each in used if each.root == "id") :]
    return bool(templates(suite)) or any(key in each.fields for each in people for key in keys)


def filled(identity: Identity, text: object) -> str:
    def lookup(placeholder: Placeholder) -> object:
        if placeholder.root == "n":
            return identity.fields["n"]
        return identity.fields.get(placeholder.path[0], "") if placeholder.path else identity.name

    try:
        return as_text(Template(str(text)).value(lookup))
    except (KeyError, ValueError):
        raise BadInput(f"`{text}` cannot be filled in for the identity `{identity.name}`") from None


def with_secrets(pool: Iterable[Identities], folder: Path, endpoint: Endpoint) -> tuple[Identities, ...]:
    return tuple(tuple(_with_secrets(each, folder, endpoint) for each in identities) for identities in pool)


def _with_secrets(identity: Identity, folder: Path, endpoint: Endpoint) -> Identity:
    variable, *files = (filled(identity, identity.fields.get(key, "")) for key in SECRETS)
    if variable and not os.environ.get(variable):  # its name is not shown, as it may be a password in the wrong place
        raise BadInput(f"the environment variable that `password_env` names for `{identity.name}` is not set")
    certificate = "\n".join(pem(folder / Path(each).expanduser()) for each in files if each) or None
    try:
        replace(endpoint, scheme="mqtts").under(Login(certificate=certificate)).ssl_context() if certificate else None
    except ssl.SSLError:
        problem = "must be PEM files that belong together, with no pass phrase"
        raise BadInput(f"`cert_file` and `key_file` of `{identity.name}` {problem}") from None
    return replace(identity, password=os.environ.get(variable) if variable else None, certificate=certificate)
