from tutti_agents.runtime.admission import Admission


def after(admission, seconds, delay_s, active, cpu_wait_s=0.0):
    for _ in range(round(seconds / 0.02)):
        admission.update(0.02, delay_s, active, cpu_wait_s)
    return admission.limit


def full(most=10_000):
    admission = Admission(margin_s=0.02)
    admission.most = most
    assert after(admission, 1, 0, most) == most
    return admission


def test_after_a_lag_it_goes_on_from_those_that_are_still_running():
    admission = full()
    assert after(admission, 10, 0.1, 9000) < 3000
    assert after(admission, 1.5, 0, 9000) > 9000


def test_a_lag_holds_scenarios_back_only_once_it_puts_attempts_in_doubt():
    admission = full()
    assert after(admission, 5, 0.025, 10_000) == 10_000
    for number in range(200):
        admission.note_attempt(doubted=number % 5 == 0)
    assert after(admission, 5, 0.025, 10_000) < 10_000


def test_a_harmless_lag_that_passes_by_itself_costs_no_scenario_but_stops_the_growth():
    admission = full()
    assert after(admission, 0.5, 0.1, 10_000) == after(admission, 3, 0, 10_000) == 10_000
    assert after(admission, 0.5, 0.1, 6000) == 6000


def test_lags_that_keep_coming_back_hold_scenarios_back():
    admission = full()
    for _ in range(3):
        after(admission, 0.7, 0, admission.limit)
        after(admission, 0.7, 0.1, admission.limit)
    assert admission.limit < 10_000


def test_once_attempts_are_in_doubt_even_a_brief_lag_holds_scenarios_back():
    admission = full()
    for number in range(200):
        admission.note_attempt(doubted=number % 5 == 0)
    assert after(admission, 0.5, 0.1, 10_000) < 10_000


def ended(admission, attempts, doubted):
    for _ in range(attempts):
        admission.note_attempt(doubted=doubted)
    return admission.limit


def test_doubts_beside_a_starved_application_cut_the_load_once_for_those_under_way():
    admission = full(500)
    after(admission, 10, 0, 500, cpu_wait_s=0.01)
    assert (ended(admission, 500, doubted=False), admission.holds_back) == (500, False)
    assert (ended(admission, 400, doubted=True), admission.holds_back) == (300, True)
    assert after(admission, 0.5, 0, 300) == 300
    assert ended(admission, 200, doubted=True) == 180


def test_verdicts_bring_the_load_back_and_doubts_leave_a_tenth_of_it():
    admission = full(500)
    after(admission, 10, 0, 500, cpu_wait_s=0.01)
    assert ended(admission, 10_000, doubted=True) == 50
    assert (ended(admission, 3000, doubted=False), admission.holds_back) == (500, False)


def test_doubts_that_no_lasting_strain_explains_cut_nothing():
    admission = full(500)
    admission.update(2, 2, 500, cpu_wait_s=2)
    after(admission, 2, 0, 500)
    assert ended(admission, 400, doubted=True) == 500
