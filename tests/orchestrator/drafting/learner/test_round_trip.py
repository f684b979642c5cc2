"""Draws models, records 2,000 interactions of each, and learns them back."""

import pytest

from tests.rig import worlds


@pytest.mark.parametrize("by_tutti", [True, False], ids=["played by Tutti", "by others, with holes"])
@pytest.mark.parametrize("seed", [*range(5), 1000])
def test_the_forms_windows_and_probabilities_come_back(tmp_path, seed, by_tutti):
    score = worlds.learn_back(seed, by_tutti, tmp_path)
    assert score.wrong == []
    # No learner can mend a sample that is itself far from the model.
    assert [(model, sample) for model, sample in score.errors if model > 0.05 and sample > 0.02] == []


def test_the_drawn_models_have_every_form():
    assert {act.form for seed in range(5) for act in worlds.draw_world(seed).acts.values()} == set(worlds.FORMS)
