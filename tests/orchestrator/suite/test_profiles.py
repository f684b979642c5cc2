import pickle
from random import Random

import pytest

from tests.rig.recordings import PROFILES
from tutti.errors import BadInput
from tutti.suite.loading import load_suite
from tutti_agents.user.person import ideal
from tutti_simulators import Body, Gps
from tutti_simulators.gps_crowd import GpsCrowd

MODEL = 'event Fix = gps("fix", walk: 5); interaction a = Fix -> fix; task Main = a(3);'


def loaded(folder, profile, modality="gps", tables=None):
    (folder / "mine.toml").write_text(profile)
    (folder / "it.ttt").write_text(MODEL)
    tables = tables or f'[simulators.{modality}]\nprofile = "mine.toml"'
    (folder / "tutti.toml").write_text(f'model = "it.ttt"\n{tables}')
    return load_suite(folder)


@pytest.mark.parametrize("modality", PROFILES)
def test_a_profile_travels_as_data_and_can_be_made_ideal(tmp_path, modality):
    settings = loaded(tmp_path, PROFILES[modality], modality).simulators
    assert repr(pickle.loads(pickle.dumps(settings))) == repr(settings)
    assert ideal(settings)[modality].profile == "ideal"


def test_a_design_may_name_a_profiles_file(tmp_path):
    (tmp_path / "d.pict").write_text("Sky: ideal, mine.toml")
    suite = loaded(tmp_path, PROFILES["gps"], tables='[design]\nfile = "d.pict"\nbind.Sky = "simulators.gps.profile"')
    assert {row.simulators({})["gps"].sky.error_m for row in suite.rows} == {0, 4}
    assert list(suite.profiles.values()) == [PROFILES["gps"]]


def test_a_crowd_has_the_errors_of_the_file(tmp_path):
    settings = loaded(tmp_path, 'modality = "gps"\nerror_m = 70').simulators["gps"]
    together = GpsCrowd(Body(), [Random(1)], settings).step()[1]
    alone = Gps(Body(), Random(1), settings).improvise().samples[0].data
    assert ({key: each.item() for key, each in together.items()}, alone["accuracy_m"] > 50) == (alone, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eror_m = 1", "did you mean `error_m`"),
        ("error_m = nan", "`error_m` must be a number from 0 to 1,000"),
        ("satellites = [9, 4]", "the least and the most"),
        ("satellites = [4.5, 9]", "two whole numbers"),
        ("loss_every_s = 100", "`loss_every_s` and `loss_s` go together"),
        ("error_m = 0\nfirst_fix_s = [1, 2]", "the receiver is ideal"),
        ("error_m 1", "not valid TOML"),
    ],
)
def test_what_is_wrong_with_a_profile_is_said(tmp_path, line, message):
    with pytest.raises(BadInput, match=f"tutti.toml:3: error: .*mine.toml: .*{message}"):
        loaded(tmp_path, f'modality = "gps"\n{line}')


def test_the_profile_of_another_sensor_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no profile for gps"):
        loaded(tmp_path, PROFILES["magnetometer"])


def test_a_run_keeps_its_profile_for_replay_and_shrinking(tutti, tmp_path):
    (tmp_path / "mine.toml").write_text(PROFILES["gps"])
    suite = tutti.virtual_suite(MODEL, "data.get('satellites', 9) > 8", 'simulators.gps.profile = "mine.toml"')
    assert tutti("run", suite, "--out", "run", "--scenarios", 1).status == 1
    (tmp_path / "mine.toml").unlink()
    assert "The finding came back" in tutti("replay", "run", 0).stdout
    assert "sensor" in tutti("shrink", "run", 0).stdout
