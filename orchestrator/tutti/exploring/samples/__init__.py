"""Small files to upload."""

from pathlib import Path

from playwright.async_api import FilePayload

from tutti_agents.explorer import words_of

# The first that fits is taken.
_TYPES = {
    "txt": "text/plain",
    "png": "image/png",
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "json": "application/json",
    "csv": "text/csv",
    "xml": "application/xml",
    "html": "text/html",
    "md": "text/markdown",
    "pdf": "application/pdf",
}
_PICTURES = {"image", "picture", "photo", "avatar", "logo", "icon"}


def sample_for(accept: str, label: str) -> str:
    """The name of one that a field accepts, and of those the one that its label names."""
    accepted, words = accept.lower().replace(".jpeg", ".jpg").replace(" ", "").split(","), set(words_of(label).split())
    fitting = [
        suffix for suffix, mime in _TYPES.items() if {f".{suffix}", mime, f"{mime.split('/')[0]}/*"} & set(accepted)
    ] or list(_TYPES)
    named = [each for each in fitting if each in words] + ["png"] * bool(words & _PICTURES and "png" in fitting)
    return f"sample.{(named or fitting)[0]}"


def sample_file(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()


def payload_of(name: str) -> FilePayload:
    return FilePayload(name=name, mimeType=_TYPES[name.removeprefix("sample.")], buffer=sample_file(name))
