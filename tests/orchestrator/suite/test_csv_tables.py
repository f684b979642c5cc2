import pytest

from tests.rig.virtual import play_suite
from tutti.errors import BadInput
from tutti.suite.csv_tables import read_csv


@pytest.fixture
def column(tmp_path):
    def reading(*cells):
        (tmp_path / "t.csv").write_text("n,price\n" + "".join(f'1,"{cell}"\n' for cell in cells), encoding="utf-8")
        return [row[1] for row in read_csv(tmp_path / "t.csv")[1]]

    return reading


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1,250.75", 1250.75),
        ("-1,250,000", -1_250_000),
        ("1'250.75", 1250.75),
        ("1\u202f250", 1250),
        ("1 250", 1250),
        ("\u22123", -3),
        (".5", 0.5),
        ("5.", 5),
        ("1E+100", 1e100),
        ("#N/A", None),
        ("NaN", None),
    ],
)
def test_a_number_is_read_as_a_spreadsheet_writes_it(column, cell, number):
    assert column("12.50", cell, "8.25") == [12.5, number, 8.25]


@pytest.mark.parametrize("cell", ["1,250", "1,5", "1.250,75", "$5", "5 €", "12%", "(3.50)", "1e999", "inf", "#DIV/0!"])
def test_a_spelling_that_leaves_doubt_is_refused_with_its_column(column, cell):
    with pytest.raises(BadInput, match="column `price`") as refusal:
        column("12.50", cell, "8.25")
    assert cell in str(refusal.value)


@pytest.mark.parametrize(
    "cells", [("1", "007"), ("1", "2a"), ("1.2", "1.2.3"), ("555 123 456", "555 000 111"), ("NA", "EU"), ("$5", "$6")]
)
def test_codes_and_words_stay_text(column, cells):
    assert column(*cells) == list(cells)


def test_a_column_of_truths_gives_truths(tmp_path):
    (tmp_path / "rooms.csv").write_text("floor,lit\n1,true\n0,FALSE\n")
    model = """var lit_up: bool; interaction a -> a; task T = a;
        finally begin
            expect (select lit from rooms where floor = 1) = true and (select min(lit) from rooms) = false;
            select lit into lit_up from rooms where floor = 0;
            expect lit_up = false and (select floor from rooms where lit) = 1;
        end"""
    assert play_suite(tmp_path, model, 'tables.rooms = "rooms.csv"').summary.verdict == "passed"
