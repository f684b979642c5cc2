"""The fixes in a log of NMEA sentences, in the order of their dates and times."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any

Fix = tuple[float, float, float | None, float | None]  # latitude, longitude, altitude and time
_DAY_S = 86_400
_NEAR_S = 600  # sentences may be this far out of order
_PLACED = ("GGA", "GNS", "RMC", "GLL")
_SAID = {"numSV": "satellites", "HDOP": "hdop", "spd": "knots", "cog": "course_deg"}


@dataclass(slots=True)
class Moment:
    """Sentences that follow each other with one time of day. Only some kinds have a date."""

    clock_s: float
    day: int | None
    place: tuple[float, float] | None = None
    alt_m: float | None = None
    said: dict[str, float] = field(default_factory=dict)  # those of `_SAID` that a sentence gave
    voids: int = 0  # how often the receiver said that it had no fix, since its last


def read_log(text: str) -> tuple[list[Fix], int]:
    """And how many lines could not be read."""
    moments, skipped = read_moments(text)
    return [(*each.place, each.alt_m, at_s) for at_s, each in moments if each.place], skipped


def read_moments(text: str) -> tuple[list[tuple[float, Moment]], int]:
    """The same, as each fix's time and all that the receiver said of it."""
    moments: list[Moment] = []
    skipped, alt_m, voids = 0, None, Counter[str]()
    for read in _sentences(text):
        if read is None:
            skipped += 1
            continue
        kind, new = read
        if new is None:
            voids[kind] += 1
            continue
        last = moments[-1] if moments else None
        if last is None or last.clock_s != new.clock_s or (last.day and new.day and last.day != new.day):
            moments.append(last := new)
        if voids and new.place:
            last.voids, voids = max(last.voids, *voids.values()), Counter()
        last.day = last.day or new.day
        last.said |= new.said
        last.place = last.place or new.place if kind == "GLL" else new.place or last.place  # GLL has the fewest digits
        last.alt_m = alt_m = alt_m if new.alt_m is None else new.alt_m
    by_time = {at_s: each for each, at_s in zip(moments, _times_s(moments), strict=True) if each.place}
    return sorted(by_time.items()), skipped


def _sentences(text: str) -> Iterator[tuple[str, Moment | None] | None]:
    """Those of use, with no moment if they say that there is no fix, and None for each line that is unsound."""
    from pynmeagps import NMEAReader, exceptions

    unsound = (exceptions.NMEAParseError, exceptions.NMEATypeError, exceptions.NMEAMessageError)
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith(("#", "!")):  # a comment, or a ship's AIS
            continue
        try:
            sentence = NMEAReader.parse(line[line.index("$") : line.rindex("*") + 3].encode() + b"\r\n")
            if sentence is not None and ((moment := _moment(sentence)) or sentence.msgID in _PLACED):
                yield sentence.msgID, moment
        except (ValueError, TypeError, AttributeError, ArithmeticError, LookupError, *unsound):
            yield None


def _moment(sentence: Any) -> Moment | None:
    kind = sentence.msgID
    if kind not in _PLACED and not (kind == "ZDA" and sentence.time and sentence.year):
        return None
    if getattr(sentence, "status", "A") == "V" or getattr(sentence, "quality", 1) in (0, ""):
        return None
    if kind == "GNS" and not getattr(sentence, "posMode", "A").strip("N"):  # a letter for each constellation
        return None
    clock, alt_m = sentence.time, getattr(sentence, "alt", None)
    day = date(sentence.year, sentence.month, sentence.day) if kind == "ZDA" else getattr(sentence, "date", None)
    return Moment(
        clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6,
        day.toordinal() if isinstance(day, date) else None,
        None if kind == "ZDA" else (float(sentence.lat), float(sentence.lon)),
        alt_m if isinstance(alt_m, int | float) else None,
        {
            ours: value
            for theirs, ours in _SAID.items()
            if isinstance(value := getattr(sentence, theirs, ""), int | float)
        },
    )


def _times_s(moments: list[Moment]) -> list[float]:
    """A moment with no date is on the day of a neighbour, or past the midnight between them.

    Its neighbour is the next one if that is dated and near, as a receiver that is switched on is slow to give the date.
    """
    days = [each.day for each in moments]
    gaps_s = [(b.clock_s - a.clock_s + _NEAR_S) % _DAY_S - _NEAR_S for a, b in pairwise(moments)]
    midnights = [
        round((a.clock_s + gap_s - b.clock_s) / _DAY_S) for (a, b), gap_s in zip(pairwise(moments), gaps_s, strict=True)
    ]
    first_dated = next((place for place, day in enumerate(days) if day), 0)
    for place in reversed(range(len(gaps_s))):
        if not days[place] and (later := days[place + 1]) and (gaps_s[place] < _NEAR_S or place < first_dated):
            days[place] = later - midnights[place]
    known = [days[0] or 0] if days else []
    for day, passed in zip(days[1:], midnights, strict=True):
        known.append(day or known[-1] + passed)
    return [(day - known[0]) * _DAY_S + each.clock_s for day, each in zip(known, moments, strict=True)]
