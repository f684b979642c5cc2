"""Keeps a password out of results, if the application quotes it. Judging comes first, and sees the reply as it came."""

import base64
import re
from dataclasses import replace
from html.entities import codepoint2name

from tutti_agents.judge import Message, Result
from tutti_agents.totals import Sums

MASK = "[secret]"
_TELLING = 4  # characters; a shorter secret counts only as a whole word, and a shorter start of one not at all
_CUT = r"(?=(?:\\\w{0,9})?(?:…|\Z))"
_ESCAPES = {"\n": r"\\+n", "\r": r"\\+r", "\t": r"\\+t", " ": r"\+", "'": r"'\\''|'\"'\"'|&apos;"}


def _spellings(character: str) -> str:
    """As it is, and as JSON, Python, JavaScript, a shell, a URL or HTML escapes it, also more than once."""
    if character.isascii() and character.isalnum():
        return character
    code, octets = ord(character), character.encode(errors="surrogateescape")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = [
        "".join(rf"\\+u{unit}" for unit in units),
        "".join(rf"(?:\\+x|%(?:25)?){octet:02x}" for octet in octets),
        rf"\\+(?:x{code:02x}|U{code:08x})|&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'none')});",
    ]
    ways = [f"(?i:{'|'.join(escaped)})", *filter(None, [_ESCAPES.get(character)]), rf"\\{{0,7}}{re.escape(character)}"]
    return f"(?:{'|'.join(ways)})"


def secret_pattern(password: str, username: str | None) -> str:
    """It also matches a start of the password where a text has been cut short, and the password in base64."""
    parts = list(map(_spellings, password.strip() or password))
    if len(parts) < _TELLING:
        return rf"(?<!\w){''.join(parts)}(?!\w)"
    coded = (base64.b64encode(each.encode(errors="surrogateescape")) for each in (f"{username}:{password}", password))
    plain = "".join((*parts[:_TELLING], *(f"(?:{part}|{_CUT})" for part in parts[_TELLING:])))
    return "|".join((plain, *(re.escape(each.decode().rstrip("=")) for each in coded)))


class Mask:
    def __init__(self, pattern: str | None) -> None:
        self._pattern = re.compile(pattern) if pattern else None

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def content(self, content: bytes) -> bytes:
        return self.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def message(self, message: Message) -> Message:
        return message._replace(name=self.text(message.name), content=self.content(message.content))

    def result(self, result: Result) -> Result:
        """A record that holds the secret is not kept, since a masked one might be judged differently."""
        if self._pattern is None:
            return result
        text, it = self.text, result.violation
        result.violation = it and replace(
            it, expected=text(it.expected), got=text(it.got), signature=text(it.signature), output=text(it.output)
        )
        result.cause, result.nearby = text(result.cause), list(map(text, result.nearby))
        result.trace = list(map(self.message, result.trace))
        if result.record and self.content(result.record) != result.record:
            result.record = None
        return result

    def sums(self, sums: Sums) -> Sums:
        if self._pattern is not None:
            sums.examples = {what: self.text(example) for what, example in sums.examples.items()}
            for site in sums.atlas.sites.values():
                site.title = self.text(site.title)
        return sums
