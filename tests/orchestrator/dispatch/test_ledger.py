from random import Random

import pytest

from tutti.dispatch.ledger import Ledger
from tutti.results.position import Bitmap, Position
from tutti_agents.judge.verdicts import Job, Result, Verdict
from tutti_agents.runtime.messages import Report


def stored(ledger):
    return Position.model_validate_json(ledger.position().model_dump_json())


@pytest.mark.parametrize(("room", "form"), [(20, list), (2000, Bitmap)])
def test_a_stored_position_has_exactly_the_scenarios_with_no_verdict(room, form):
    ledger, random, held, settled = Ledger(None, 2), Random(1), {worker: [] for worker in range(3)}, set()
    for worker in random.choices(list(held), k=30):
        fresh, again = ledger.take(worker, room - len(held[worker]), len(held))
        jobs = random.sample([*held[worker], *map(Job, fresh), *again], room)
        doubted, returned, passed, held[worker] = jobs[:2], jobs[2:4], jobs[4 : room // 2], jobs[room // 2 :]
        doubts = [Result(job, "", Verdict.INCONCLUSIVE) for job in doubted]
        final, _ = ledger.settle(worker, Report(doubts, [job.scenario for job in passed], returned))
        settled.update(job.scenario for job in (*passed, *(result.job for result in final)))
        position = stored(ledger)
        assert isinstance(position.untried, form)
        assert sorted([*position.untried_indices(), *position.tried, *settled]) == list(range(position.next))
        assert [result.job for result in ledger.abandoned_by(worker, "").results] == sorted(held[worker])
    fresh, again = Ledger(position.next, 2, position).take(0, position.next, 1)
    assert (list(fresh), sorted([*(job.scenario for job in again), *settled])) == ([], list(range(position.next)))


def test_a_few_scenarios_far_apart_are_listed():
    ledger = Ledger(None, 0)
    ledger.take(0, 2000, 1)
    ledger.next = 10**11
    ledger.take(1, 1, 1)
    assert stored(ledger).untried == [*range(2000), 10**11]
