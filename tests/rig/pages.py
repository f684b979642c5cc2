"""The code blocks of the manual."""

import re
from typing import NamedTuple

from tests.rig.needs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
_BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    file: str  # its name, if the reader is to save it
    text: str


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text())]
