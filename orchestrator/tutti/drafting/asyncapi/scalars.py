"""Numbers and texts worth trying for a schema. They are guesses: the caller keeps those that fit."""

import math
import string
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import regex

from tutti.design.domains import read_domains

_REACH = 100  # from one end of a range to the other, if the schema gives only one
_LONGEST = 256  # of a text that is only there to be at the limit
_WIDEST = 10**18 - 1  # range that a design takes
_ALPHABET = "-_.:/@" + string.ascii_lowercase + string.digits + string.ascii_uppercase + " +#=,;()é"
_OF_FORMAT = {
    "date": ["2024-02-29", "2025-12-31"],
    "time": ["00:00:00Z", "23:59:59Z"],
    "duration": ["PT1S", "P1D"],
    "ipv4": ["192.0.2.1"],
    "ipv6": ["2001:db8::1"],
    "byte": ["dHV0dGk="],
    **dict.fromkeys(("email", "idn-email"), ("ann@example.com",)),
    **dict.fromkeys(("hostname", "idn-hostname"), ("example.com",)),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference"), ("https://example.com/",)),
}


def numbers(schema: dict[str, Any], is_whole: bool) -> list[float]:
    """The boundaries that `tutti design` would choose, inside the range."""
    ends = {key: Fraction(str(schema[key])) for key in schema if key.lower().endswith(("minimum", "maximum"))}
    step = Fraction(str(schema.get("multipleOf", 1)))
    if is_whole:
        step = Fraction(step.numerator)
    elif "multipleOf" not in schema:
        step = Fraction(1, 10)
        while any(each % step for each in ends.values()) and step > 1e-9:
            step /= 10
        step /= 10 if len(ends) > 1 and max(ends.values()) - min(ends.values()) <= step else 1
    lows = [math.ceil(it / step) if key[0] == "m" else it // step + 1 for key, it in ends.items() if "inim" in key]
    highs = [it // step if key[0] == "m" else math.ceil(it / step) - 1 for key, it in ends.items() if "axim" in key]
    most = (2**63 - 1) // step
    low = max([-most, *(lows or [0 if min(highs, default=1) > 0 else min(highs) - _REACH])])
    high = min([most, *(highs or [max(low, 0) + _REACH])])
    if (span := min(high - low, _WIDEST)) < 0:
        return []
    points = read_domains({"x": {"range": f"0..{span}", "guarded": True}})["x"].boundaries
    offsets = sorted(each.value for each in points if highs or not each.label.startswith("max"))
    values = ((low + each if each <= span // 2 else high - span + each) * step for each in offsets)
    return [int(each) if each.denominator == 1 else float(each) for each in values]


def texts(schema: dict[str, Any], has_examples: bool) -> Iterator[str]:
    shortest, longest = int(schema.get("minLength", 0)), schema.get("maxLength")
    if shortest > 10 * _LONGEST:
        return
    if schema.get("format") in _OF_FORMAT:
        yield from _OF_FORMAT[schema["format"]]
    elif "pattern" in schema:
        with suppress(TimeoutError):
            yield from _matching(schema["pattern"], shortest)
    else:
        yield from () if has_examples else ["text".ljust(shortest, "x")[: None if longest is None else int(longest)]]
        limits = (schema.get("minLength"), longest if longest and longest <= _LONGEST else None)
        yield from ("x" * int(each) for each in limits if each is not None)


def _matching(pattern: str, shortest: int) -> Iterator[str]:
    """Adds one character after another that could still lead to a match. They take turns, or `a+b` would never end."""
    compiled, text, alphabet = regex.compile(pattern), "", list(_ALPHABET)
    for _ in range(shortest + _LONGEST):
        fits = {each: compiled.fullmatch(text + each, partial=True, timeout=0.05) for each in alphabet}
        if not (possible := [each for each, found in fits.items() if found]):
            break
        ending = [each for each, found in fits.items() if found and not found.partial and len(text) + 1 >= shortest]
        text += (chosen := min(ending, key=lambda each: not each.isalnum()) if ending else possible[0])
        if ending:
            break
        alphabet.append(alphabet.pop(alphabet.index(chosen)))
    yield text.ljust(shortest, "x")
