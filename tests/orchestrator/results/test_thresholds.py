from functools import reduce

import pytest

from tutti.errors import BadInput
from tutti.results.store import read_store
from tutti.results.timeline import Interval
from tutti.suite.loading import load_suite
from tutti.suite.thresholds import read_threshold

MODEL = "interaction Open -> Open; interaction b -> b; interaction c -> c; task Main = Open >> b >> (b @1 [] c @0);"
SLOW_B = "name != 'b' or not await __import__('asyncio').sleep(0.2)"


@pytest.mark.parametrize(
    ("threshold", "status", "measured"),
    [("p99(open) < 50ms", 0, "it was "), ("P50( b )<=50ms", 1, "it was 20"), ("max(c) < 1s", 3, "no reply was timed")],
)
def test_a_threshold_judges_only_the_task_that_it_names(tutti, threshold, status, measured):
    run = tutti("run", tutti.virtual_suite(MODEL, SLOW_B), "--threshold", threshold, "--concurrency", 1, "--json")
    assert (run.status, run.json["thresholds"][0]["measured"][: len(measured)]) == (status, measured)


def test_each_tasks_latency_is_in_the_summary_the_report_and_the_intervals(tutti, tmp_path):
    options = "--scenarios", 60, "--concurrency", 1, "--out", "out", "--json"
    latency = tutti("run", tutti.virtual_suite(MODEL, SLOW_B), *options).json["task_latency_ms"]
    assert {task: (it["replies"], round(it["p99"], -2)) for task, it in latency.items()} == {
        "Open": (60, 0),
        "b": (120, 200),
    }
    assert '<th scope="row">b</th><td class="figure">120</td>' in (tmp_path / "out/report.html").read_text()
    whole = reduce(Interval.joined, read_store(tmp_path / "out").timeline.intervals)
    assert whole.read_histograms()["latency b"].count() == 120


@pytest.mark.parametrize(
    ("task", "why"),
    [("opne", "did you mean `Open`?"), ("zzz", "it times `Open`, `b`, `c`"), ("Main", "it has no latency")],
)
def test_a_task_with_no_latency_is_an_error_of_check_and_of_run(tutti, task, why):
    given = tutti("run", tutti.virtual_suite(MODEL), "--threshold", f"p99({task}) < 1s")
    written = tutti("check", tutti.virtual_suite(MODEL, tables=f'run.thresholds = ["p99({task}) < 1s"]'))
    assert [(each.status, why in each.stderr) for each in (given, written)] == [(2, True)] * 2
    assert written.stderr.startswith("tutti.toml:4: error")


def test_only_so_many_tasks_have_a_latency_of_their_own(tutti, tmp_path):
    names = [f"t{number}" for number in range(201)]
    model = "".join(f"interaction {name} -> {name};" for name in names) + f"task Main = {' [] '.join(names[-2:])};"
    assert list(tutti("run", tutti.virtual_suite(model), "--json").json["task_latency_ms"]) == ["t199"]
    tutti.virtual_suite(model, tables='run.thresholds = ["p99(t200) < 1s"]')
    with pytest.raises(BadInput, match="first 200 interactions"):
        load_suite(tmp_path)


@pytest.mark.parametrize("text", ["failure_rate(a) < 1%", "trends(a) < 1", "p99() < 1s", "p99(a < 1s", "(a) < 1s"])
def test_only_a_latency_names_a_task(text):
    with pytest.raises(ValueError, match=r"only a latency|looks like"):
        read_threshold(text)
