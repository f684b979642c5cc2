"""Reads a broker's URL."""

from urllib.parse import unquote, unquote_plus, urlsplit

from tutti_agents.transport import Endpoint

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_SYNONYMS = {"tcp": "mqtt", "ssl": "mqtts", "tls": "mqtts"}
_SIGNATURE = 20  # characters, at least


def tokens_of(endpoint: Endpoint) -> list[str]:
    """What in its query string is long enough to be a secret."""
    values = (unquote_plus(each.partition("=")[2].rstrip("=") or each) for each in endpoint.query.split("&"))
    return [each for each in values if len(each) >= _SIGNATURE]


def parse_broker(url: str) -> Endpoint:
    """Errors do not repeat the URL, which may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        port = parts.port
    except ValueError:
        raise ValueError("a broker's URL looks like mqtt://host:1883, with a port up to 65535") from None
    scheme = _SYNONYMS.get(parts.scheme, parts.scheme)
    if scheme not in _DEFAULT_PORTS:
        raise ValueError("a broker's URL begins with mqtt://, mqtts://, ws:// or wss://")
    if not parts.hostname:
        raise ValueError("the broker's URL names no host")
    if (parts.query and not scheme.startswith("ws")) or parts.fragment or "@" in parts.path + parts.query:
        raise ValueError("in a broker's URL, write `/`, `?` and `#` in a password as %2F, %3F and %23")
    username, password = (part and unquote(part) for part in (parts.username, parts.password))
    path = (parts.path or "/mqtt") if scheme.startswith("ws") else ""
    return Endpoint(parts.hostname, port or _DEFAULT_PORTS[scheme], scheme, path, username, password, query=parts.query)
