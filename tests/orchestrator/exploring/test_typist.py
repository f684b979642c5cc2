import re
from decimal import Decimal
from random import Random

import pytest
from hypothesis import given, strategies as st

from tutti.exploring.samples import payload_of, sample_for
from tutti.exploring.sightings import Offer, Rules
from tutti.exploring.typist import Typist
from tutti_agents.explorer import FieldState, Kind


def typed(fills, complaint="", *, seed=0, typist=None, **rules):
    place = {"kind": Kind.INPUT_TEXT, "place": "", "label": "", "box": (0, 0, 9, 9), "point": (4, 4)}
    offer = Offer(**place, fills=fills, field=FieldState(complaint=complaint), rules=Rules(**rules))
    return (typist or Typist()).text(offer, Random(seed))


@pytest.mark.parametrize(
    ("fills", "complaint", "rules", "accepted"),
    [
        ("text code", "", {"pattern": r"[A-Z]{3}-\d{4}"}, r"[A-Z]{3}-\d{4}"),
        ("text key", "", {"pattern": r"(a){20}(b){20}(c){20}(\d){20}"}, r"[abc]{60}\d{20}"),
        ("text nick", "", {"pattern": "[a-z]+", "minlength": "4", "maxlength": "6"}, "[a-z]{4,6}"),
        ("password", "", {"pattern": r"(?=.*\d)(?=.*[A-Z]).{8,}"}, "Quiet-river-42"),
        ("text story", "", {"minlength": "40"}, ".{40}"),
        ("text state", "", {"maxlength": "2"}, r"\w\w"),
        ("email", "", {"maxlength": "15"}, r"\w+@example\.\w+"),
        ("date", "", {"min": "2031-01-01"}, "2031-01-01"),
        ("date", "", {"max": "1980-01-01"}, "1980-01-01"),
        ("text born", "", {"placeholder": "dd/mm/yyyy"}, "14/03/2030"),
        ("text part", "", {"placeholder": "e.g. AB-12"}, "AB-12"),
        ("text width", "", {"holds_number": True}, r"\d+"),
        ("text size", "Enter a whole number.", {}, r"\d+"),
        ("text size", "Must be between 100 and 200", {}, "100"),
        ("text born", "Enter a valid date.", {}, r"\d{4}-\d\d-\d\d"),
        ("password", "Use at least 20 characters", {}, ".{20}"),
        ("email", "That address is already in use", {}, r"[\w.]+\d+@example\.\w+"),
        ("text slug", "Only letters and hyphens", {}, "[a-z]+"),
    ],
)
def test_a_field_gets_what_its_rules_and_its_complaint_ask_for(fills, complaint, rules, accepted):
    assert [
        text for seed in range(10) if not re.fullmatch(accepted, text := typed(fills, complaint, seed=seed, **rules))
    ] == []


@given(st.integers(-1000, 1000), st.integers(0, 500), st.sampled_from(["", "0.25", "5", "10"]), st.integers(0, 9))
def test_a_number_is_in_range_and_on_a_step(least, span, step, seed):
    number = Decimal(typed("number", seed=seed, min=str(least), max=str(least + span), step=step))
    assert (least <= number <= least + span, (number - least) % Decimal(step or 1)) == (True, 0)


@given(st.text("ab()[]{}*+?|\\,19pL<=", max_size=20), st.text("-.19e", max_size=6), st.sampled_from(["text", "number"]))
def test_rules_that_make_no_sense_still_give_a_short_text(pattern, number, kind):
    assert len(typed(kind, pattern=pattern, min=number, step=number, minlength=number, maxlength=number)) <= 200


def test_a_pattern_that_asks_for_a_billion_letters_is_passed_over():
    assert len(typed("text", pattern="((a{1000}){1000}){1000}")) < 30


@pytest.mark.parametrize("seed", range(5))
def test_a_field_that_asks_again_gets_the_same_text(seed):
    first = typed("email", "taken", seed=seed, typist=(typist := Typist()))
    assert typed("email Repeat your e-mail", seed=seed + 1, typist=typist) == first


@pytest.mark.parametrize(
    ("accept", "label", "name", "beginning"),
    [
        ("", "Attachment", "sample.txt", b"Buy"),
        ("image/*", "", "sample.png", b"\x89PNG"),
        (".JPEG, .gif", "", "sample.jpg", b"\xff\xd8"),
        ("image/*", "Import SVG", "sample.svg", b"<svg"),
        ("", "Your photo", "sample.png", b"\x89PNG"),
        ("application/pdf", "", "sample.pdf", b"%PDF"),
    ],
)
def test_an_upload_is_of_a_type_that_the_field_takes(accept, label, name, beginning):
    assert sample_for(accept, label) == name
    assert payload_of(name)["buffer"].startswith(beginning)
