import pickle
from random import Random

from pydantic import TypeAdapter

from tutti_agents.totals import Histogram, Sums
from tutti_agents.totals.latencies import Latencies


def test_many_reports_add_up_to_what_one_histogram_a_task_would_hold_and_are_stored_whole():
    random, total = Random(1), Sums()
    wanted = {task: (Histogram(), Histogram()) for task in "ab"}
    for _ in range(200):
        report = Sums()
        for task in random.choices("ab", k=5):
            times_s = random.expovariate(20), random.uniform(-0.01, 0.01)
            report.task_latency.record(task, *times_s)
            for histogram, time_s in zip(wanted[task], times_s):
                histogram.record(time_s)
        total.merge(pickle.loads(pickle.dumps(report)))
    adapter = TypeAdapter(Sums)
    assert adapter.validate_json(adapter.dump_json(total)).task_latency.by_task() == wanted


def test_a_count_may_outgrow_a_reports_four_bytes():
    latencies = Latencies()
    latencies.record("a", 1e9, 0)
    for _ in range(40):
        latencies.merge(pickle.loads(pickle.dumps(latencies)))
    assert [each.count() for each in latencies.by_task()["a"]] == [2**40] * 2


def test_a_report_does_not_grow_with_its_replies():
    random, latencies = Random(1), Latencies()
    for _ in range(100_000):
        latencies.record("a", time_s := random.uniform(0.02, 0.05), time_s)
    assert len(pickle.dumps(latencies)) < 1000
