"""How large a regular expression is once its repeats are written out, as `regex` does to compile it."""

import re

_PIECE = re.compile(
    r"""
      \\[pPNux]\{[^{}]*\} | \\.
    | \[ \^? \]? (?: \\. | [^\]\\] )* \]?
    | (?P<open> \( \?? ) | (?P<close> \) )
    | (?: (?P<endless> [*+] ) | \? | \{ (?P<least> \d* ) (?P<comma> ,? ) (?P<most> \d* ) \} ) (?P<repeat> [?+]? )
    | .
    """,
    re.VERBOSE | re.DOTALL,
)


def written_out(pattern: str, endless: int | None = None) -> float:
    """Counts its letters and sets. Given the count for a repeat with no end, it also bounds a text drawn from it."""
    outer: list[float] = []
    before = last = 0.0
    for piece in _PIECE.finditer(pattern):
        if piece["repeat"] is not None:
            last *= _times(piece, endless) if last else 1
        elif piece["open"]:
            outer.append(before + last)
            before = last = 0.0
        elif piece["close"] and outer:
            before, last = outer.pop(), before + last
        else:
            before, last = before + last, 1.0
    return sum(outer) + before + last


def _times(repeat: re.Match[str], endless: int | None) -> float:
    """A copy for each time that it must match, and one for the rest."""
    copies = float(repeat["least"] or repeat["endless"] == "+") + 1
    if endless is None:
        return copies
    return max(copies, float(repeat["most"] or (endless if repeat["endless"] or repeat["comma"] else 0)))
