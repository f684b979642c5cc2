"""The code blocks of the manual."""

import re
from typing import NamedTuple

from tests.rig.needs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])
TERMS = {
    **dict.fromkeys(("suites?", "modality|modalities"), "model-and-suite"),
    **dict.fromkeys(("scenarios?", "identity|identities"), "scenarios"),
    **dict.fromkeys(("fusion", "probes?", "margins?", "(?-i:CARE)"), "fusion"),
    **dict.fromkeys(("findings?", "oracles?", "shrinks?|shrunk|shrinking"), "findings"),
    **dict.fromkeys(("inconclusive", "echoes"), "doubt"),
    **dict.fromkeys(("orchestrator", "workers?"), "what-runs-where"),
}
_BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    file: str  # its name, if the reader is to save it
    text: str


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text())]


def prose(page):
    """With a space for each character of code or of a heading, and of where a link leads."""
    hidden = re.compile(r"^```.*?^```|^#[^\n]*|`[^`\n]*`|(?<=\])\([^)]*\)|<!--.*", re.DOTALL | re.MULTILINE)
    return hidden.sub(lambda found: " " * len(found[0]), page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", _BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def unexplained(page):
    """The first use of each of Tutti's own words that is no link or definition, and where the word is explained."""
    text = prose(page)
    explained = [found.span() for found in re.finditer(r"\[[^][]*\]|(?<!\*)\*[^*\n]+\*(?!\*)", text)]
    for term, anchor in TERMS.items():
        found = re.search(rf"(?<![\w-])({term})(?![\w-])", text, re.IGNORECASE)
        if found and not any(start < found.start() < end for start, end in explained):
            yield found, anchor
