from dataclasses import replace

import pytest

from tutti import bundled
from tutti.dispatch.options import Options
from tutti.dispatch.plan import make_plan
from tutti.errors import BadInput
from tutti.suite.loading import load_suite

MEMO = load_suite(bundled.example("memo"))


def test_the_client_is_aiomqtt_until_the_planned_rate_needs_more():
    assert [make_plan(MEMO, Options(concurrency=n)).setup.client for n in (10, 1000)] == ["aiomqtt", "mqttium"]


def test_the_embedded_broker_lowers_the_suites_concurrency_but_not_one_that_was_asked_for():
    plans = [make_plan(MEMO, Options(brokers=("embedded",), concurrency=n)) for n in (None, 700)]
    assert [plan.setup.concurrency for plan in plans] == [400, 700]


def test_without_mosquitto_the_broker_is_the_embedded_one(monkeypatch):
    monkeypatch.setattr("tutti.dispatch.broker.find_mosquitto", lambda: None)
    assert make_plan(MEMO, Options()).setup.broker_kind == "embedded amqtt"


def test_no_two_runs_legs_or_openings_share_a_group():
    plans = [make_plan(MEMO, Options(concurrency=10, workers=3, seed=0)) for _ in range(2)]
    plans.append(replace(plans[0], leg=1))
    assert len({plan.brief(0, opening, (), 1).group for plan in plans for opening in range(3)}) == 9
    assert plans[0].setup.seed == 0


def test_the_identities_of_a_later_leg_count_as_used():
    plan = make_plan(MEMO, Options())
    assert [each.brief(0, 0, (), 1).are_used for each in (plan, replace(plan, leg=1))] == [False, True]


def test_no_app_without_a_broker_could_reach_nothing_and_is_refused():
    with pytest.raises(BadInput, match="--broker must name"):
        make_plan(MEMO, Options(no_app=True))


def test_a_thousand_full_workers_can_be_asked_for(tutti):
    suite = tutti.suite(tables="run.concurrency = 10_000_000\nrun.workers = 1000", app=None)
    assert tutti("check", suite).status == 0
    assert tutti("run", suite, "--dry-run", "--concurrency", 10_000_000).status == 0
    assert tutti("run", suite, "--dry-run", "--concurrency", 10_000_001).status == 2
