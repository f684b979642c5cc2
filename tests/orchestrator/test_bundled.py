import pytest


def test_init_writes_a_suite_that_checks_clean_and_never_overwrites(tutti, tmp_path):
    assert tutti("init", "my app").status == 0
    check = tutti("check", "my app")
    assert (check.status, check.stdout, check.stderr) == (0, "my app: no errors\n", "")
    (tmp_path / "my app/memo.ttt").write_text("mine")
    assert tutti("init", "my app").status == 2
    assert (tmp_path / "my app/memo.ttt").read_text() == "mine"


@pytest.mark.parametrize(
    ("example", "commands"),
    [
        ("memo", "tutti run it"),
        ("node-red", "sh it/install.sh && tutti run it"),
        ("home-assistant", "sh it/install.sh && sh it/run.sh"),
    ],
)
def test_init_says_how_to_run_what_it_wrote_and_copies_nothing_installed(tutti, tmp_path, example, commands):
    assert tutti("init", "it", "--example", example).stdout.endswith(f". Next: {commands}\n")
    assert all(each.is_file() for each in (tmp_path / "it").iterdir())
