import shutil
from dataclasses import replace
from importlib.util import find_spec
from random import Random

import pytest
from safetensors.numpy import load_file

from tests.rig import needs, traces
from tutti.errors import BadInput
from tutti.learning import evaluation
from tutti.learning.traces import read_steps
from tutti.learning.weights import read_weights
from tutti_agents.explorer.network import SHIPPED, Learned

pytestmark = pytest.mark.slow
RELEASED = needs.ROOT / "tests/data/released"


@pytest.fixture
def training():
    if find_spec("torch") is None:
        needs.lacking("PyTorch is not installed")
    import torch

    from tutti.learning import training

    torch.set_num_threads(1)
    return training


@pytest.fixture
def steps(tmp_path):
    return list(read_steps([traces.write(tmp_path / "traces.jsonl")]))


def test_the_command_learns_a_habit_that_holds_in_a_family_it_never_saw(training, steps, tutti):
    run = tutti("explorer", "train", "traces.jsonl", "--epochs", 40, "--hold-out", "odd")
    assert ("batch 40 of 40" in run.stderr, run.stdout.splitlines()[-1].split()[:2]) == (True, ["elements", "100.0"])
    path = tutti.folder / "ranking/weights.safetensors"
    with_numpy = Learned(read_weights(path))(steps[2].deed.view, steps[2].history).where
    assert with_numpy == pytest.approx(training.scorer(path, "elements")(steps[2])[""], abs=1e-5)


def test_numpy_and_pytorch_agree_on_where_and_how(training):
    import torch

    network, ranking = training.Elements(), Learned(SHIPPED.read_bytes())
    network.load_state_dict({key: torch.tensor(each) for key, each in load_file(SHIPPED).items()})
    for step in read_steps([RELEASED / "guesses.jsonl"]):
        guess, (where, how) = ranking(step.deed.view, step.history), network(torch.as_tensor(step.features))
        assert guess.where == pytest.approx(where.softmax(0).numpy(force=True), abs=1e-5)
        assert guess.how == pytest.approx(how.softmax(1).numpy(force=True), abs=1e-5)


def test_a_small_family_is_drawn_as_often_as_a_large_one(training, steps):
    order = training.Elements.order([replace(steps[0], family="small"), *[steps[0]] * 999], Random(0))
    assert 450 < sum(step.family == "small" for step in order) < 550


def test_the_model_cards_command_makes_the_shipped_weights(training, tutti):
    tutti("explorer", "train", *(needs.shared(f"gui-traces/{name}.jsonl.gz") for name in ("train", "test")))
    made = load_file(tutti.folder / "ranking/weights.safetensors")
    assert made == {key: pytest.approx(each, abs=1e-2) for key, each in load_file(SHIPPED).items()}


def test_the_benchmark_measures_each_family_by_a_network_that_never_saw_it(
    training, steps, tmp_path, monkeypatch, capsys
):
    from benchmarks import ranking

    seen = []

    def spy(name, rest, *others):
        seen.append({step.family for step in rest})
        return training.Training(name, rest, *others)

    monkeypatch.setattr(ranking, "Training", spy)
    ranking.main([tmp_path], 0)
    assert seen == [{"odd"}, {"even"}]
    assert "| even | 60 | 25.0 |" in capsys.readouterr().out
    hidden = ranking.without_roles(steps)[2]
    assert {each.tag for deed in (*hidden.history, hidden.deed) for each in deed.view.elements} == {""}


def test_a_checkpoint_of_the_earlier_design_is_left_as_it_is(training, steps, tmp_path):
    shutil.copy(RELEASED / "0.1.0/weights.safetensors", tmp_path / "checkpoint.safetensors")
    with pytest.raises(BadInput, match=r"earlier design.*another --out"):
        training.Training("elements", steps, tmp_path, None, 0)


def test_a_training_that_was_stopped_and_resumed_gives_the_same_weights(training, steps, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    training.Training("elements", steps, tmp_path / "a", 3, 0).run(lambda loss: None, lambda: False)
    stopped = training.Training("elements", steps, tmp_path / "b", 3, 0)
    stopped.run(lambda loss: None, lambda: stopped.done == 3)
    assert not (tmp_path / "b/weights.safetensors").exists()
    with pytest.raises(BadInput, match="differs in its seed"):
        training.Training("elements", steps, tmp_path / "b", 3, 1)
    resumed = training.Training("elements", steps, tmp_path / "b", 3, 0)
    assert resumed.done == 3
    resumed.run(lambda loss: None, lambda: False)
    assert (tmp_path / "a/weights.safetensors").read_bytes() == (tmp_path / "b/weights.safetensors").read_bytes()


@pytest.mark.parametrize(("name", "millions"), [("published", 7.37), ("compact", 0.05)])
def test_a_heat_network_learns_and_is_measured_both_ways(training, steps, tmp_path, name, millions):
    trainer, losses = training.Training(name, steps[:2], tmp_path, 8, 0), []
    trainer.run(losses.append, lambda: False)
    assert (round(trainer.parameters / 1e6, 2), losses[-1] < losses[0] - 0.3) == (millions, True)
    rows = evaluation.evaluate(steps[:2], [evaluation.network(tmp_path / "weights.safetensors", name)])
    assert [row.ranking for row in rows] == [f"{name}, heat summed", f"{name}, heat averaged"]
    with pytest.raises(BadInput, match="only `rank` and `evaluate`"):
        read_weights(tmp_path / "weights.safetensors")
