import pytest

from tutti_agents.judge.doubt import GUARD_FLOOR_S, LONGEST_EXCUSE_S, RULES, Facts, cause_of_doubt

HAIR_S = 1e-6
# Words of a rule's cause, facts that just meet it, and facts that just do not.
EDGES = [
    ("window closed without it", Facts(cut_in_s=-GUARD_FLOOR_S + HAIR_S), Facts(cut_in_s=-GUARD_FLOOR_S)),
    ("window closed without it", Facts(0.05, cut_in_s=-0.05 + HAIR_S), Facts(0.05, cut_in_s=-0.05)),
    ("gap crossed", Facts(beyond_s=0.2, as_planned=False), Facts(beyond_s=0.2)),
    ("guard band", Facts(beyond_s=GUARD_FLOOR_S - HAIR_S), Facts(beyond_s=GUARD_FLOOR_S)),
    ("guard band", Facts(0.05, -0.05 + HAIR_S), Facts(0.05, -0.05)),
    ("guard band", Facts(0.05, 0.001 - HAIR_S, stamped=True), Facts(0.05, 0.001, cpu_wait_s=1, stamped=True)),
    ("waited for a CPU", Facts(0.25, 0.75 - HAIR_S, cpu_wait_s=0.5), Facts(0.25, 0.75, cpu_wait_s=0.5)),
    ("waited for a CPU", Facts(0.25, -0.75 + HAIR_S, cpu_wait_s=0.5), Facts(0.25, -0.75, cpu_wait_s=0.5)),
    ("two interactions", Facts(clear_s=0.2, held_up_s=0.2 + HAIR_S), Facts(clear_s=0.2, held_up_s=0.2)),
    ("a reply was late", Facts(late_s=0.3 - HAIR_S, excuse_s=0.3), Facts(late_s=0.3, excuse_s=0.3)),
    ("starved", Facts(excused_for_s=LONGEST_EXCUSE_S), Facts(excused_for_s=LONGEST_EXCUSE_S - HAIR_S)),
    ("a device's answer", Facts(answer_over_s=HAIR_S), Facts(answer_over_s=0.0)),
    ("right after an inconclusive one", Facts(unsure=True), Facts()),
]


@pytest.mark.parametrize(("words", "doubtful", "certain"), EDGES)
def test_a_rule_applies_on_one_side_of_its_edge_and_none_on_the_other(words, doubtful, certain):
    assert words in cause_of_doubt(doubtful)
    assert cause_of_doubt(certain) is None


def test_every_rule_has_its_edge_here():
    assert {cause_of_doubt(doubtful) for _, doubtful, _ in EDGES} == set(RULES)


def test_a_delay_is_no_doubt_without_a_gap_or_a_late_reply():
    assert cause_of_doubt(Facts(guard_s=9, cpu_wait_s=9, excuse_s=9)) is None


def test_the_workers_own_lateness_is_named_before_the_applications_wait():
    assert "gap crossed" in cause_of_doubt(Facts(beyond_s=0.001, as_planned=False, cpu_wait_s=1))
