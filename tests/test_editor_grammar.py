import json

import pytest
import regex

from tests.rig.needs import ROOT
from tutti.language.effects import CHECKS, OPERATORS
from tutti.language.value_types import TYPE_NAMES
from tutti.language.words import DECLARATION_WORDS, STATEMENT_WORDS, VALUE_WORDS
from tutti_agents.program.library import BUILTINS

PATTERNS = json.loads((ROOT / "editors/vscode/ttt.tmLanguage.json").read_text())["patterns"]


def first_scope(line):
    """As TextMate chooses: the earliest match, and among those the first pattern."""
    found = [(match, rule) for rule in PATTERNS if (match := regex.search(rule.get("match", rule.get("begin")), line))]
    match, rule = min(found, key=lambda pair: pair[0].start())
    return (rule["name"], match[0]) if "name" in rule else (rule["captures"]["1"]["name"], match[1])


def test_every_word_of_the_language_is_coloured():
    words = [f"{word.upper()} table" for word in (*DECLARATION_WORDS, *STATEMENT_WORDS, *VALUE_WORDS, *TYPE_NAMES)]
    calls = [f"{name}(" for name in (*BUILTINS, *OPERATORS, *CHECKS, "Modalities", "call_Memo")]
    assert [line for line in (*words, *calls) if not line.startswith(first_scope(f"{line} ;")[1] or "?")] == []


@pytest.mark.parametrize(
    ("line", "scope", "text"),
    [
        ("a []>> b", "keyword.operator.task.ttt", "[]>>"),
        ("a |[]| b", "keyword.operator.task.ttt", "|[]|"),
        ("100ms..600ms", "constant.numeric.ttt", "100ms"),
        ("Speech_end ‘if’", "string.quoted.other.ttt", "‘if’"),
        ("// if", "comment.line.double-slash.ttt", "// if"),
        ("set [] remove", "keyword.operator.task.ttt", "[]"),
    ],
)
def test_the_first_coloured_token_is_whole(line, scope, text):
    assert first_scope(line) == (scope, text)
