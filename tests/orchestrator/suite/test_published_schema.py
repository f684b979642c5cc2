import tomllib

import pytest
from jsonschema import Draft202012Validator

from tests.rig import suite_schema
from tests.rig.needs import ROOT
from tests.rig.pages import PAGES, blocks
from tutti.errors import BadInput
from tutti.suite.loading import load_suite
from tutti.suite.presets import presets

WRITTEN = """
model = "m.ttt"
identity = [{ name = "den" }]
app = { command = "x", restarts = 0 }
run = { thresholds = "p99 < 1s", require = "every task", linger = "0 s" }
mqtt = { version = 5, broker = "mqtt://localhost", echo_topic = false }
faults.gps = { delay = 0.1, delay_by = "1s", dragged = { at = ["1s", "2s"], speed = "2..10" } }
faults.mouse.clock_jump.by = "-1h..1h"
send.task.a = { topic = "a/{id}", text = "" }
receive.a = { topic = "b/{id}", match = { a.b = 1 } }
"""


@pytest.fixture
def problems(tutti):
    Draft202012Validator.check_schema(schema := tutti("schema").json)
    return lambda text: [each.message for each in Draft202012Validator(schema).iter_errors(tomllib.loads(text))]


def loads(folder, text):
    (folder / "m.ttt").write_text("interaction a -> a; task T = a;")
    (folder / "tutti.toml").write_text(text)
    return load_suite(folder)


def test_it_is_that_of_the_code_and_the_manual():
    assert suite_schema.FILE.read_text() == suite_schema.suite_schema(), "python -m tests.rig.suite_schema writes it"


def test_it_takes_every_suite_of_the_examples_the_presets_and_the_manual(problems):
    texts = [path.read_text() for path in ROOT.glob("examples/*/*.toml")]
    texts += [each.text for page in PAGES for each in blocks(page) if each.language == "toml"]
    suites = [text for text in texts if tomllib.loads(text).keys() & {"model", "explore"}]
    suites += [f'model = "m.ttt"\n{path.read_text()}' for path in presets().values()]
    assert (len(suites) > 30, [each for text in suites for each in problems(text)]) == (True, [])


def test_it_takes_the_short_ways_to_write_a_value(problems, tmp_path):
    assert (problems(WRITTEN), loads(tmp_path, WRITTEN).suite.mqtt.version) == ([], "5")


@pytest.mark.parametrize(
    "line",
    [
        "run.senarios = 5",
        "run.scenarios = 0",
        "run.duration = 60",
        'run.linger = "soon"',
        "mqtt.qos = 3",
        'mqtt.password = "x"',
        'wire.preset = "owntrack"',
        "simulators.gps.herz = 1",
        'simulators.speech.level = "raw"',
        "faults.gps.loss = 2",
        'hooks.oracles = ["no_function"]',
    ],
)
def test_what_it_refuses_tutti_refuses_too(problems, tmp_path, line):
    text = f'model = "m.ttt"\n{line}'
    assert problems(text) != []
    with pytest.raises(BadInput):
        loads(tmp_path, text)
