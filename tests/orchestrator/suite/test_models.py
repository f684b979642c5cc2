def test_check_shows_warnings_and_still_succeeds(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction a, b; task T = a;")
    run = tutti("check", "m.ttt")
    assert (run.status, run.stdout) == (0, "m.ttt: no errors, with 1 warning\n")
    assert run.stderr.startswith("m.ttt:1:16: warning: task `b` is unreachable")
