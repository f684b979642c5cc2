import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest

from tutti_agents.runtime import Mask, secret_pattern

PASSWORD = "pä\"ss'\\ <w&rd>/😀%"
MASK = Mask(secret_pattern(PASSWORD, "ann"))


@pytest.mark.parametrize(
    "spell",
    [
        *(str, repr, ascii, json.dumps, quote, quote_plus, html.escape, shlex.quote),
        lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: repr(text.encode()),
        lambda text: quote(quote(text)),
        lambda text: base64.b64encode(f"ann:{text}".encode()).decode(),
        lambda text: json.dumps(text)[:22] + "…",
    ],
)
def test_a_password_is_masked_however_it_is_escaped_or_cut_short(spell):
    assert MASK.text(f"a {spell(PASSWORD)} b").strip("ab '\"\\=…") == "[secret]"


def test_other_text_is_left_and_a_short_password_is_masked_only_as_a_word():
    assert MASK.text('pä"ss is no secret') == 'pä"ss is no secret'
    assert Mask(secret_pattern("ab", None)).text("ab, about, tab") == "[secret], about, tab"
