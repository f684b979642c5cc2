"""What a saved test does, and its text in each language."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from playwright.async_api import FilePayload

from tutti.dispatch.web_target import PASSWORD, USERNAME, Target
from tutti.exploring.exporting.calls import Chain, Language, literal, written
from tutti_agents.explorer import CRASH, Trouble
from tutti_agents.runtime import MASK

_FILES: dict[Language, str] = {"python": "test_{}.py", "javascript": "{}.spec.js"}
_LONGEST_NAME = 60
_TELLING = 200  # characters of a message


@dataclass(slots=True)
class Step:
    """A move."""

    calls: list[Chain] = field(default_factory=list)
    chosen: FilePayload | None = None  # in the dialog that it opens


@dataclass(slots=True)
class Script:
    target: Target
    trouble: Trouble
    patience_s: float  # for a step to be done, and for the page or its server to answer
    late_s: float = 3.0  # how long after the last step an error is still waited for
    steps: list[Step] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # to prompts
    others: list[Trouble] = field(default_factory=list)  # that are known, and that it is not about

    def name(self) -> str:
        words = "_".join(re.findall(r"[a-z0-9]+", f"{self.trouble.kind} {self.trouble.message}".lower()))
        digest = hashlib.sha256(self.trouble.signature().encode(errors="replace")).hexdigest()
        return f"{words[:_LONGEST_NAME].rstrip('_')}_{digest[:6]}"

    def ignored(self) -> list[str]:
        """So that it passes once its own defect is fixed. Nothing can be tested after a crash."""
        patterns = dict.fromkeys(_pattern(each.message) for each in self.others if each.kind != CRASH)
        return [each for each in patterns if not re.match(each, self.trouble.message)]

    def files(self) -> dict[str, str]:
        return {name.format(self.name()): self._text(language) for language, name in _FILES.items()}

    def _text(self, language: Language) -> str:
        templates = Environment(
            loader=FileSystemLoader(Path(__file__).parent),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        templates.filters |= {each.__name__: partial(each, language=language) for each in (literal, written)}
        return templates.get_template(f"{language}.jinja").render(script=self, username=USERNAME, password=PASSWORD)


def _pattern(message: str) -> str:
    """For both languages. Numbers may differ, and what follows a secret or the telling part is not known."""
    start = message.partition(MASK)[0][:_TELLING]
    escaped = re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", start)
    return "^" + re.sub(r"[0-9]+", "[0-9]+", escaped) + "$" * (start == message)
