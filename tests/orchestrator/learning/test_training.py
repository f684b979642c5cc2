from importlib.util import find_spec

import pytest

from tests.rig import needs, traces
from tutti.errors import BadInput
from tutti.learning import evaluation
from tutti.learning.traces import read_steps
from tutti.learning.weights import read_weights
from tutti_agents.explorer.network import Learned

pytestmark = pytest.mark.slow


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
