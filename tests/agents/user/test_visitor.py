"""Scenarios that explore an application which publishes its UI tree."""

import runpy

import pytest

from tests.rig import needs
from tests.rig.virtual import Bus, by_session, play_suite, silent

KIOSK = runpy.run_path(str(needs.ROOT / "examples/kiosk/kiosk.py"))
NO_TASKS = (needs.ROOT / "orchestrator/tutti/suite/no-tasks.ttt").read_text()
BUTTON = {"bounds": [0, 0, 100, 100], "clickable": True, "text": "Press"}


def explore(folder, fault=None, tables="", model=NO_TASKS, **options):
    bus = Bus()
    bus.application = KIOSK["Kiosk"](bus.publish, fault).receive
    return play_suite(folder, model, f"[explore]\n{tables}", bus=bus, max_steps=60, **options)


def showing(folder, tree, react=silent):
    def ready(peer):
        peer.say("ready")
        if tree is not None:
            peer.say("screen", 0.01, tree=tree)

    bus = Bus()
    bus.application = by_session(bus, react, ready)
    return play_suite(folder, NO_TASKS, "[explore]", bus=bus, max_steps=5).summary


@pytest.mark.parametrize(
    ("pointer", "ranking"), [("mouse", "learned"), ("gesture", "heuristic"), ("gesture", "random")]
)
@pytest.mark.parametrize("search", [1, 2])
def test_every_screen_is_found_through_the_simulators(tmp_path, pointer, ranking, search):
    played = explore(tmp_path, tables=f'pointer = "{pointer}"\nranking = "{ranking}"\nsearch = {search}')
    assert (played.summary.verdict, set(played.summary.exploration.screens)) == ("passed", set(KIOSK["SCREENS"]))
    assert {event["modality"] for event in played.events} == {"control", "speech", pointer}


def test_an_error_is_a_finding_with_its_path_and_a_seed_repeats_it(tmp_path):
    first, second = (explore(tmp_path, "group").summary.findings for _ in range(2))
    assert [(each.task, each.got) for each in first] == [("uncaught error", "no template for a group's ticket")]
    assert str(first[0].path[-1]) == 'touch "Pay"'
    assert first[0].path == second[0].path


def test_a_model_runs_first_and_exploring_goes_on_from_where_it_ends(tmp_path):
    model = """output screen: unsolicited; event Help = gesture("tap", x: 0.5, y: 0.44);
               interaction help = Help -> screen; task T = help;"""
    assert explore(tmp_path, model=model).summary.exploration.screens[0] == "Help"


def test_an_application_that_never_answers_an_action_does_not_pass(tmp_path):
    assert showing(tmp_path, BUTTON).reason.startswith("nothing was checked")


@pytest.mark.parametrize(
    ("tree", "got"), [(None, "none came"), ({"bounds": "wide"}, "in a view, `bounds`"), (7, "in a view")]
)
def test_a_missing_or_malformed_screen_is_a_finding(tmp_path, tree, got):
    assert [finding.got[: len(got)] for finding in showing(tmp_path, tree).findings] == [got]


def test_errors_that_differ_only_in_numbers_are_one_finding(tmp_path):
    summary = showing(tmp_path, BUTTON, lambda event, peer: peer.say("error", message=f"failed at {event.t}"))
    assert [finding.count for finding in summary.findings] == [10]
