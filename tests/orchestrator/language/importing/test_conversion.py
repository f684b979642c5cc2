import pytest

from tests.rig.needs import ROOT


@pytest.mark.parametrize("style", [[], ["--procedural"]])
def test_an_imported_model_passes_check_and_generate_and_is_not_overwritten(tutti, style):
    assert tutti("import", ROOT / "tests/data/kiosk.xml", "-o", "k.ttt", *style).status == 0
    assert tutti("check", "k.ttt").stdout == f"k.ttt: no errors{', with 1 warning' * (not style)}\n"
    assert {line.split()[-1] for line in tutti("generate", "k.ttt", "--seed", 1).stdout.splitlines()} == {"Leave"}
    assert "already exists" in tutti("import", ROOT / "tests/data/kiosk.xml", "-o", "k.ttt").stderr
