"""What to type, by what a field's type, name and label ask for. Addresses and numbers are those kept for examples."""

import re
from random import Random

from tutti_agents.explorer.meanings import words_of

# The first pattern that matches decides.
_TEXTS = {
    r"datetime": ("2030-03-14T09:30",),
    r"^month\b": ("2030-03",),
    r"^week\b": ("2030-W11",),
    r"^color\b": ("#3366cc",),
    r"pass ?word|passphrase": ("Quiet-river-42",),
    r"e ?mail": ("tester@example.com", "second.tester@example.org"),
    r"\b(url|website|homepage)\b": ("https://example.com/",),
    r"\btel\b|phone|mobile": ("2025550142",),
    r"\b(date|birthday|dob)\b": ("2030-03-14", "1990-11-02"),
    r"\btime\b": ("09:30", "17:45"),
    r"\b(zip|postal|postcode)\b": ("38000",),
    r"\byear\b": ("2030", "1990"),
    r"\b(number|numeric|range|amount|price|quantity|count|age)\b": ("1", "7", "42"),
    r"\b(user ?name|login)\b": ("tester42",),
    r"\b(city|town)\b": ("Grenoble", "Da Nang"),
    r"\b(search|find|filter|query)\b": ("a", "milk", "e"),
    r"": ("Buy milk", "Water the plants", "Café at noon", "Fix the bicycle"),
}
DICTATED = tuple(text for texts in _TEXTS.values() for text in texts)
TYPED = re.compile("|".join(re.escape(text) for texts in _TEXTS.values() for text in texts if len(text) > 5))


def texts_for(field: str) -> tuple[str, ...]:
    words = words_of(field)
    return next(texts for pattern, texts in _TEXTS.items() if re.search(pattern, words))


def text_for(field: str, random: Random) -> str:
    return random.choice(texts_for(field))
