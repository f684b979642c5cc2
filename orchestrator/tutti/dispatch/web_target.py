"""A web page to explore, and all that its browser may contact."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel

from tutti.errors import BadInput

USERNAME, PASSWORD = "TUTTI_HTTP_USERNAME", "TUTTI_HTTP_PASSWORD"
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


def endpoint(url: str) -> str:
    """Its host and port, or nothing for a URL that names none. Raises ValueError."""
    parts = urlsplit(url)
    if parts.scheme not in _PORTS or not parts.hostname:
        return ""
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    return f"{host}:{parts.port or _PORTS[parts.scheme]}"


class Target(BaseModel, frozen=True):
    url: str
    allowed: tuple[str, ...] = ()  # more endpoints, which it may fetch from but not go to
    storage: Path | None = None
    browser: Path | None = None

    def endpoints(self) -> list[str]:
        return [each for each in (endpoint(self.url), *self.allowed) if each]

    def holds(self, url: str) -> bool:
        """For a file, its folder stands for the origin."""
        if own := endpoint(self.url):
            return endpoint(url) == own
        folder = urlsplit(self.url).path.rpartition("/")[0]
        return url.startswith("file:") and urlsplit(url).path.startswith(f"{folder}/")


def _checked(what: str, url: str) -> str:
    try:
        found = endpoint(url)
    except ValueError as error:
        raise BadInput(f"{what} is not a URL: {error}") from None
    if "@" in urlsplit(url).netloc:
        raise BadInput(
            f"credentials do not belong in {what}, which the run's folder keeps; set {USERNAME} and {PASSWORD}"
        )
    if not found or not all(sign.isalnum() or sign in "._-:[]" for sign in found):
        raise BadInput(f"{what} must be like http://localhost:8000")
    return found


def web_target(url: str, allow: Iterable[str] | None, storage: Path | None, browser: Path | None) -> Target:
    if "://" not in url and Path(url).is_file():
        url = Path(url).absolute().as_uri()
    if not url.startswith("file://"):
        _checked("the URL", url)
    if storage is not None and not storage.is_file():
        raise BadInput(f"--storage: there is no file {storage}")
    allowed = tuple(_checked("--allow", each) for each in allow or ())
    return Target(url=url, allowed=allowed, storage=storage and storage.absolute(), browser=browser)
