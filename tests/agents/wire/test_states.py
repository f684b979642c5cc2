import pytest

from tests.rig.virtual import play_suite
from tutti_agents.wire import states
from tutti_agents.wire.rules import Receive
from tutti_agents.wire.states import States
from tutti_agents.wire.templates import Template


def is_remembered(topic, minutes, listened_for=(), is_pooled=False):
    kept = States([Receive("light", Template(topic), {}, {})], listened_for, is_pooled=is_pooled)
    assert kept.changed(0, "ours", "on", 110)
    for at_s in range(120, 120 + 60 * minutes, 10):
        kept.changed(0, at_s, "on", at_s)
    return not kept.changed(0, "ours", "on", 120 + 60 * minutes)


@pytest.mark.parametrize(("topic", "is_pooled"), [("a/{id}", False), ("a/{session}", True)])
def test_a_sessions_state_is_kept_for_a_while_and_then_only_if_it_listens(topic, is_pooled):
    assert is_remembered(topic, 1, is_pooled=is_pooled)
    assert is_remembered(topic, 60, ["ours"], is_pooled)
    assert not is_remembered(topic, 5, is_pooled=is_pooled)


@pytest.mark.parametrize(("topic", "is_pooled"), [("a/{id}", True), ("a", False), ("{id}/{var.ticket}", False)])
def test_a_state_that_a_later_scenario_may_claim_is_kept(topic, is_pooled):
    assert is_remembered(topic, 60, is_pooled=is_pooled)


@pytest.mark.parametrize(("identity", "is_forgotten"), [("", True), ("identity.pool = 40", False)])
def test_a_long_run_keeps_only_the_states_that_can_come_again(tmp_path, monkeypatch, identity, is_forgotten):
    def application(topic, payload, bus):
        if topic.startswith("in/"):
            bus.publish("out/" + topic[3:], b"%d" % len(sizes))

    def counted(self, *arguments):
        sizes.append(len(self._lasting) + len(self._recent) + len(self._older))
        return changed(self, *arguments)

    sizes, changed = [], States.changed
    monkeypatch.setattr(states.States, "changed", counted)
    monkeypatch.setattr(states, "_SWEEP_EVERY_S", 4)
    model = "think 2s; output b: state; interaction a = Speech_a -> b; task T = a;"
    tables = f'{identity}\nsend.speech.a = {{ topic = "in/{{id}}", text = "a" }}\nreceive.b.topic = "out/{{id}}"'
    assert play_suite(tmp_path, model, tables, application, scenarios=40, concurrency=1).summary.scenarios.passed == 40
    assert (max(sizes) < 10) == is_forgotten
