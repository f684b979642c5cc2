def test_init_writes_a_suite_that_checks_clean_and_never_overwrites(tutti, tmp_path):
    assert tutti("init", "my app").status == 0
    check = tutti("check", "my app")
    assert (check.status, check.stdout, check.stderr) == (0, "my app: no errors\n", "")
    (tmp_path / "my app/memo.ttt").write_text("mine")
    assert tutti("init", "my app").status == 2
    assert (tmp_path / "my app/memo.ttt").read_text() == "mine"
