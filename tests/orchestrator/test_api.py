import pytest

import tutti as package

MODEL = "interaction a -> a; interaction b -> b; task Main = a >> b;"


def test_run_returns_a_typed_summary_and_raises_for_bad_input(tutti, tmp_path):
    tutti.virtual_suite(MODEL, 'name != "b"')
    summary = package.run(tmp_path, scenarios=7, seed=0, shrink=False, out=tmp_path / "-out", thresholds=["p99 < 1s"])
    assert isinstance(summary, package.Summary)
    assert (summary.verdict, summary.scenarios.failed, summary.seed, summary.findings[0].task) == ("failed", 7, 0, "b")
    assert (summary.findings[0].shrunk, summary.thresholds[0].verdict) == (None, "passed")
    assert package.run(tmp_path, duration=30, concurrency=1, shrink=False, out=tmp_path / "o").setup.duration_s == 30
    with pytest.raises(package.BadInput, match="No such file"):
        package.run(tmp_path / "absent.toml")
