import re
import tomllib

import pytest

from tests.rig.needs import ROOT

PLUGIN = ROOT / "examples/plugin"


@pytest.fixture
def installed(tmp_path):
    """What `pip install` would leave, with no build."""
    groups = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "site/tutti_pulse-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: tutti-pulse\nVersion: 1.0\n")
    lines = [f"[{group}]\n{name} = {target}\n" for group, entries in groups.items() for name, target in entries.items()]
    (info / "entry_points.txt").write_text("".join(lines))
    return {"PYTHONPATH": f"{info.parent}:{PLUGIN}"}


def test_an_added_modality_runs_alone_in_an_added_encoding(tutti, installed):
    run = tutti(
        "simulate", "pulse", "--format", "influx", "--set", "resting_bpm=150", "--count", 1, "--fast", **installed
    )
    assert re.fullmatch(r"pulse bpm=1[45]\d \d{19}\n", run.stdout)


@pytest.mark.slow
def test_a_model_uses_an_added_modality_on_ray(tutti, installed):
    model = """
    deadline 20s;
    event Sprint = pulse("beat", effort: 1);
    interaction sprint = Sprint -> beat;
    task Main = sprint;
    finally expect Sprint.truth.bpm = 170 and abs(Sprint.bpm - 170) < 15;
    """
    suite = tutti.suite(model, "simulators.pulse.resting_bpm = 50")
    assert tutti("run", suite, "--scenarios", 5, "--json", **installed).json["scenarios"]["passed"] == 5
    assert "unknown modality `pulse`" in tutti("check", suite).stderr
