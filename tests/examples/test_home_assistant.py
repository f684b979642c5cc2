"""Unmodified Home Assistant, which only ever starts in a network namespace. CI does not install it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import needs

EXAMPLE = needs.ROOT / "examples/home-assistant"
LEAVE_ACTION = """
          - conditions: { condition: trigger, id: left }
            sequence: { action: light.turn_off, target: { entity_id: "light.{{ trigger.to_state.object_id }}" } }"""


@pytest.fixture
def copy(tutti, tmp_path):
    assert tutti("init", "it", "--example", "home-assistant").status == 0
    return tmp_path / "it"


@pytest.fixture
def home(copy):
    if not (EXAMPLE / "venv/installed").exists():
        pytest.skip("examples/home-assistant/install.sh has not been run")
    needs.loopback_only()
    (copy / "venv").symlink_to(EXAMPLE / "venv")
    return copy


def run(home, *options):
    scratch = home.with_name("scratch")
    scratch.mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = ["sh", home / "run.sh", "--local", "--no-shrink", "--json", *map(str, options)]
    environment = {**os.environ, "PATH": path, "TMPDIR": str(scratch)}
    done = subprocess.run(command, cwd=home.parent, env=environment, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    assert list(scratch.glob("home-assistant.*")) == []
    return done.returncode, json.loads(done.stdout)


def test_it_is_not_started_where_there_is_a_network(copy):
    link = f'{needs.program("ip")} link add near type veth peer name far || exit 77; exec "$@"'
    command = [*needs.loopback_only(), "sh", "-c", link, "sh", "sh", "start.sh", "127.0.0.1", "1883"]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        needs.lacking("this kernel has no virtual Ethernet")
    assert (done.returncode, done.stderr.split("Use: ")[-1]) == (2, "sh run.sh\n")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_passes(home, seed):
    status, summary = run(home, "--seed", seed)
    assert (status, summary["findings"], summary["errors"], summary["warnings"]) == (0, [], [], [])
    assert {"flip", "lose_link", "come_back"} < {each["task"] for each in summary["checks"]}


CHANGES = {  # the file, what is replaced in it, and what a finding must say
    "swapped": ("configuration.yaml", {"event: enter": "event:  leave", "event: leave": "event: enter"}, "in turn"),
    "never-off": ("configuration.yaml", {LEAVE_ACTION: ""}, 'ordered = "off"'),
    "smaller": ("configuration.yaml", {"radius: 100": "radius: 75"}, 'ordered = "on"'),
    "larger": ("configuration.yaml", {"radius: 100": "radius: 125"}, "only inside the zone"),
    "optimistic": ("tutti.toml", {'payload_on = "on"': 'payload_on = "on"\noptimistic = true'}, "the light reported"),
    "no-availability": ("tutti.toml", {'availability_topic = "lights/{id}/link"': ""}, "lose_link"),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_it_fails_when_it_is_set_up_otherwise(home, change):
    name, replacements, complaint = CHANGES[change]
    text = (home / name).read_text()
    for right, wrong in replacements.items():
        assert right in text
        text = text.replace(right, wrong)
    (home / name).write_text(text)
    status, summary = run(home, "--seed", 1)
    assert status == 1
    assert [each for each in summary["findings"] if complaint in f"{each['task']} {each['expected']}"]
