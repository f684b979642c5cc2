"""Text that a web page's field accepts: by its rules, its own example, and what it said of the last try."""

import re
import string
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, DecimalException
from random import Random

import regex
from rstr.xeger import Xeger

from tutti.exploring.sightings import Offer, Rules
from tutti.patterns import written_out
from tutti_agents.explorer import ASKS_AGAIN, texts_for

_LONGEST = 200
_DRAWS = 20  # from a pattern
_MOST_REPEATS = 8
_MOST_COMPLAINTS = 1000
_MATCH_S = 0.05
_DATED = ("date", "datetime-local", "time", "month", "week")  # whose values sort as text
_TAKEN = re.compile(r"already|taken|exists|unique|in use|duplicate", re.IGNORECASE)
_EXAMPLE = re.compile(r"(?:e\.g\.|for example|such as|like)[,:]?\s*[\"“]?([^\s\"”)]*[^\s\"”).,])", re.IGNORECASE)
_AT_LEAST = re.compile(r"(?:at least|minimum(?: of)?|min\.?) (\d{1,3}) char", re.IGNORECASE)
_AT_MOST = re.compile(r"(?:at most|maximum(?: of)?|max\.?|no more than) (\d{1,3}) char", re.IGNORECASE)
_BETWEEN = re.compile(r"between (-?\d{1,15}) and (-?\d{1,15})(?!\d| char)", re.IGNORECASE)
_MASKS = {"YYYY": "2030", "MM": "03", "DD": "14"}
_WANTS = {
    r"\b(integer|digits?|number|numeric)\b": "number",
    r"e-?mail": "email",
    r"\burl\b": "url",
    r"\bdate\b": "date",
    r"\btime\b": "time",
}


class Typist:
    def __init__(self) -> None:
        self._latest: dict[tuple[str, ...], str] = {}  # by sort of text, for a field that asks for it again
        self._complaints: dict[str, str] = {}  # by field, as it will say the same next time

    def text(self, offer: Offer, random: Random) -> str:
        rules, kind = offer.rules, offer.fills.partition(" ")[0]
        if rules.options is not None:
            return random.choice(rules.options or [""])
        sort, complaint = _sort_of(offer), offer.field.complaint if offer.field else ""
        is_stuck = bool(complaint) and self._complaints.get(offer.fills) == complaint
        if complaint and len(self._complaints) < _MOST_COMPLAINTS:
            self._complaints[offer.fills] = complaint
        complaint = complaint or self._complaints.get(offer.fills, "")
        if ASKS_AGAIN.search(offer.fills) and sort in self._latest:
            return self._latest[sort]
        if bounds := _BETWEEN.search(complaint):
            text = _number("1", rules.model_copy(update={"min": bounds[1], "max": bounds[2]}))
        elif kind in ("number", "range"):
            text = _number(random.choice(texts_for("number")), rules)
        elif kind in _DATED:
            text = min(max(random.choice(texts_for(kind)), rules.min), rules.max or "a")
        else:
            texts = [_fitted(each, rules, complaint) for each in _ideas(offer, complaint, random)]
            if is_stuck and not _TAKEN.search(complaint):
                texts = random.sample([*texts, *texts_for("number")[:1]], len(texts) + 1)
            fitting = (each for each in texts if _is_vast(rules.pattern) or _matches(rules.pattern, each))
            text = next(fitting, None) or _drawn(rules, random) or texts[0]
        self._latest[sort] = text
        return text


def _sort_of(offer: Offer) -> tuple[str, ...]:
    if offer.rules.holds_number:
        return texts_for("number")
    sorts = (texts_for(each) for each in (offer.fills, offer.hints))
    return next((each for each in sorts if each != texts_for("")), texts_for(""))


def _ideas(offer: Offer, complaint: str, random: Random) -> Iterator[str]:
    """The best first."""
    placeholder, usual = offer.rules.placeholder, _sort_of(offer)
    if _TAKEN.search(complaint):
        name, at, domain = random.choice(usual).partition("@")
        yield f"{name}{random.randrange(100, 10_000)}{at}{domain}"
    for said in (complaint, placeholder, offer.label):
        yield from _EXAMPLE.findall(said)[:1]
        if mask := re.search(r"(YYYY|MM|DD)([-/.](YYYY|MM|DD)){2}", said.upper()):
            yield re.sub("|".join(_MASKS), lambda part: _MASKS[part[0]], mask[0])
    if complaint and not offer.fills.startswith("password"):
        yield from (texts_for(sort)[0] for words, sort in _WANTS.items() if re.search(words, complaint, re.IGNORECASE))
        if usual == texts_for(""):  # a plain word is refused least often
            yield "".join(random.choices(string.ascii_lowercase, k=8))
    yield from random.sample(usual, len(usual))
    yield from [placeholder] * bool(placeholder)


def _lengths(rules: Rules, complaint: str = "") -> tuple[int, int]:
    least, most = (
        min(int(found), _LONGEST) if (found := said[1] if said else rule).isdecimal() else default
        for said, rule, default in (
            (_AT_LEAST.search(complaint), rules.minlength, 0),
            (_AT_MOST.search(complaint), rules.maxlength, _LONGEST),
        )
    )
    return least, most


def _fitted(text: str, rules: Rules, complaint: str) -> str:
    least, most = _lengths(rules, complaint)
    name, at, domain = text.partition("@")
    rest = len(at + domain)
    return name.ljust(least - rest, name[-1:] or "a")[: max(1, most - rest)].strip() + at + domain


def _is_vast(pattern: str) -> bool:
    """Whether its repeats, if they are nested, could fill the memory when it is compiled or drawn from."""
    return written_out(pattern, endless=_MOST_REPEATS) > _LONGEST**2


def _matches(pattern: str, text: str) -> bool:
    with suppress(regex.error, TimeoutError):  # a browser ignores one that it cannot read
        return not pattern or regex.fullmatch(pattern, text, timeout=_MATCH_S) is not None
    return True


def _drawn(rules: Rules, random: Random) -> str | None:
    (least, most), xeger = _lengths(rules), Xeger(random, star_plus_limit=_MOST_REPEATS)
    with suppress(re.error, KeyError, ValueError, IndexError):  # what only a browser's patterns have
        texts = (xeger.xeger(rules.pattern) for _ in range(_DRAWS))
        usable = (each for each in texts if each and least <= len(each) <= most and each.isprintable())
        return next((each for each in usable if _matches(rules.pattern, each)), None)
    return None


def _number(usual: str, rules: Rules) -> str:
    """The nearest that is in range, and a whole number of steps from the least."""
    with suppress(DecimalException):
        least, most = Decimal(rules.min or "-Infinity"), Decimal(rules.max or "Infinity")
        number, base = min(max(Decimal(usual), least), most), least if rules.min else 0
        if rules.step != "any":
            number -= (number - base) % Decimal(rules.step or 1)
        return format(number.normalize(), "f")[:_LONGEST]
    return usual
