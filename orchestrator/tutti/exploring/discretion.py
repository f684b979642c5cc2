"""Masks secrets as they come from a page, so that nothing that is made of its screens or its errors holds one."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from playwright.async_api import Browser
from pydantic import BaseModel, TypeAdapter, ValidationError

from tutti.dispatch.web_target import PASSWORD, USERNAME, Target
from tutti.errors import BadInput
from tutti.exploring.tab import Tab
from tutti_agents.explorer import Move
from tutti_agents.runtime import Mask, secret_pattern

_COOKIE = re.compile(r"(?=.*\d).{8,}|.{16,}")  # one such as `dark` or `accepted` is a setting, and a word of the page
_TOKEN = re.compile(r"[\w.+/=%-]{20,}")
_TELLING = 16  # characters, by which a value is known that has been cut short
_MOVES = TypeAdapter(list[Move])


class _Item(BaseModel):
    value: str


class _Origin(BaseModel):
    localStorage: list[_Item] = []  # noqa: N815


class _Storage(BaseModel):
    cookies: list[_Item] = []
    origins: list[_Origin] = []


def _stored_secrets(path: Path) -> Iterator[str]:
    try:
        storage = _Storage.model_validate_json(path.read_bytes())
    except OSError as error:
        raise BadInput(f"--storage: cannot read {path}: {error.strerror}") from None
    except ValidationError:
        raise BadInput(f"--storage: {path} does not hold cookies and storage as Playwright saves them") from None
    for cookie in storage.cookies:
        yield from filter(_COOKIE.fullmatch, (cookie.value, unquote(cookie.value)))
    for item in (item for origin in storage.origins for item in origin.localStorage):
        yield from _TOKEN.findall(item.value)


def mask_for(target: Target) -> Mask:
    """Of the HTTP password, and of what looks like a token in the cookies and storage that the page starts with."""
    values = sorted(set(_stored_secrets(target.storage)) if target.storage else (), key=len, reverse=True)
    patterns = [*map(re.escape, values), *(rf"{re.escape(each[:_TELLING])}\S*" for each in values if each[_TELLING:])]
    if password := os.environ.get(PASSWORD):
        patterns.append(secret_pattern(password, os.environ.get(USERNAME)))
    return Mask("|".join(patterns))


def _masked(seen: Any, mask: Mask, key: str = "") -> Any:
    match seen:
        case str() if key == "fills":  # which begins with the field's type, such as `password`
            kind, gap, rest = seen.partition(" ")
            return kind + gap + mask.text(rest)
        case str() if key not in ("kind", "role"):
            return mask.text(seen)
        case list():
            return [_masked(each, mask) for each in seen]
        case dict():
            return {key: _masked(each, mask, key) for key, each in seen.items()}
    return seen


class DiscreetTab(Tab):
    def __init__(self, browser: Browser, target: Target) -> None:
        super().__init__(browser, target)
        self.mask = mask_for(target)

    def masked(self, path: list[Move]) -> list[Move]:
        """Tutti 0.1.0 kept labels as they were."""
        return _MOVES.validate_python(_masked(_MOVES.dump_python(path, mode="json"), self.mask))

    async def look(self) -> object:
        return _masked(await super().look(), self.mask)

    def note(self, kind: str, message: str, detail: str = "") -> None:
        super().note(kind, self.mask.text(message), self.mask.text(detail))
