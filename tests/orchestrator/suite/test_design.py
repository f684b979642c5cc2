import pytest

from tests.rig.needs import ROOT
from tests.rig.virtual import by_session, play, play_suite
from tutti import BadInput

MODEL = """param level: int = 1; param loud: bool; var twice: int = 2 * level;
event E = task("a", level: twice, loud: loud); interaction a = E -> a; task T = a;"""


def run(folder, name, design, tables="", model=MODEL, **options):
    (folder / name).write_text(design)
    return play_suite(folder, model, f'[design]\nfile = "{name}"\n{tables}', **{"scenarios": None} | options)


def test_each_case_gets_as_many_scenarios_and_texts_take_their_params_types(tmp_path):
    played = run(tmp_path, "d.pict", "Level: 1, 2, 3\nLoud: yes")
    sent = [events[0]["data"] for events in played.sessions()]
    assert [sent.count({"level": level, "loud": True}) for level in (2, 4, 6)] == [34] * 3
    assert (played.summary.coverage.kinds["designed cases"].covered, played.summary.reliability) == (3, None)


def test_a_case_can_set_a_simulator(tmp_path):
    model = 'event E = gps("a"); interaction a = E -> a; task T = a;'
    played = run(tmp_path, "d.pict", "Sky: ideal, indoors", 'bind.Sky = "simulators.gps.profile"', model, scenarios=2)
    assert sorted(events[0]["data"]["accuracy_m"] > 10 for events in played.sessions()) == [False, True]


def test_an_effect_that_is_named_after_an_output_is_an_oracle_and_the_finding_names_the_rule(tmp_path):
    model = """param hot, open: bool; output alarm: unsolicited;
        event E = task("a", hot: hot, open: open); interaction a = E; task T = a;"""

    def application(topic, payload, bus):
        vars(bus).setdefault("app", by_session(bus, lambda event, peer: event.data["hot"] and peer.say("alarm", 0.9)))(
            topic, payload
        )

    graph = 'causes = ["hot", "open"]\neffects.alarm = "hot and not open"'
    played = run(tmp_path, "d.toml", graph, model=model, application=application, scenarios=6)
    (finding,) = played.summary.findings
    assert (finding.designed, finding.got, finding.count) == (["rule 3: open (hot = True, open = True)"], "one came", 2)


@pytest.mark.parametrize(
    ("design", "tables", "message"),
    [
        ("variables.levle = [1]", "", "did you mean `level`"),
        ("variables.level = ['x']", "", "the param `level` is int"),
        ("variables.level = [1]\nexpected = 'level'", "", "nothing would check the result `expected`"),
        ("variables.level = [1]\nexpected = 'level'", "expect.expected = 'a'", "needs a field"),
        ("variables.level = [99]", "bind.level = 'simulators.gps.hz'", "less than or equal to 10"),
    ],
)
def test_a_design_that_does_not_fit_its_model_is_refused(tmp_path, design, tables, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, "d.toml", design, tables)


def test_the_report_of_conditions_names_the_constraints_that_no_scenario_met():
    model = """var n: int = randint(0, 2) * 2; var p: bool = true; interaction a -> a;
        before a begin if n < 3 and p n = 0; end task T = a;"""
    (condition,) = play(model).summary.conditions
    assert (condition.text, condition.constraints) == ("n < 3 and p", 4)
    assert condition.missing == ["`n < 3` equal, `p` true", "`n < 3` under, `p` false"]


def test_boundary_cases_find_the_thermostats_fault_and_a_thousand_random_scenarios_do_not(tutti):
    folder = ROOT / "examples/thermostat"
    missed = tutti("run", folder / "random.toml", "--virtual", "--seed", 1, "--json").json
    assert (missed["verdict"], missed["scenarios"]["passed"]) == ("passed", 1000)
    assert missed["conditions"][0]["missing"]
    (finding,) = tutti("run", folder, "--local", "--json").json["findings"]
    assert [name.partition(" (")[0] for name in finding["designed"]] == ["room <= 5: equal"]
    assert finding["shrunk"]["case"]["row"]["params"]["room"] == 5


def test_xor_in_a_model():
    summary = play(
        "interaction a -> a; on a begin expect (true xor false) and not (true xor 1 < 2); end task T = a;"
    ).summary
    assert summary.verdict == "passed"
