import pytest

from tutti.errors import BadInput
from tutti.suite.loading import load_suite


@pytest.fixture
def load(tmp_path):
    def loading(text, model="interaction a; task T = a;"):
        (tmp_path / "m.ttt").write_text(model)
        (tmp_path / "tutti.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_suite(tmp_path)

    return loading


def test_the_smallest_suite_is_one_line_and_its_paths_are_relative_to_it(load, tmp_path):
    suite = load('model = "m.ttt"').suite
    assert (suite.model, suite.app, suite.mqtt.client, suite.run.max_steps) == (tmp_path / "m.ttt", {}, "auto", 200)


def test_a_full_suite_as_windows_saves_it(load):
    text = """model = "m.ttt"
        run = { scenarios = 200, concurrency = 20, ready_timeout = "1m" }
        [mqtt]
        broker = "wss://localhost/mqtt"
        version = 5
        [body]
        start = [-33.9, 151]
        heading = -90
        [app.nlu]
        command = "venv/bin/python -m nlu --name 'a b' --port {broker.port}"
        [app.other]
        command = ["x", '{"json": 1}']"""
    loaded = load(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (loaded.suite.run.ready_timeout, loaded.suite.mqtt.version) == (60, "5")
    assert loaded.suite.app["nlu"].command == [
        "venv/bin/python",
        "-m",
        "nlu",
        "--name",
        "a b",
        "--port",
        "{broker.port}",
    ]
    assert (loaded.body().lat, loaded.body().heading_deg) == (-33.9, 270)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run]\nsenarios = 3", ":3: error: unknown key `run.senarios`; did you mean `scenarios`?"),
        ("[mqt]\nqos = 1", ":2: error: unknown key `mqt`; did you mean `mqtt`?"),
        ("scenarios = 3", "it belongs under [run]"),
        ("[run]\nxyz = 3", "the nearest known key is"),
        ("[app.x]\ncomand = 'y'", "unknown key `app.x.comand`; did you mean `command`?"),
        ("[app]\ncomand = 'y'", "did you mean `command`?"),
        ("[app.x]\ncommand = 'y {broker.prot}'", "did you mean `broker.port`?"),
        ("[app.x]\ncommand = 'y \"z'", "a quote in the command is not closed"),
        ("[run]\nscenarios = 0", "`run.scenarios`: this must be greater than or equal to 1"),
        ("[run]\nscenarios = true", "a valid integer"),
        ("[run]\nready_timeout = 5", "a number and a unit"),
        ("[mqtt]\nclient = 'paho'", "'auto', 'aiomqtt' or 'mqttium'"),
        ("[mqtt]\nbroker = 'http://localhost'", "begins with mqtt://"),
        ("[mqtt]\nca_file = 'none.pem'", "there is no file"),
        ("[body]\nstart = [100, 0]", "less than or equal to 90"),
        ("run = 3", "this must be a table"),
        ("[run", "not valid TOML"),
    ],
)
def test_a_wrong_suite_is_refused_with_the_cause(load, text, message):
    with pytest.raises(BadInput) as caught:
        load(f'model = "m.ttt"\n{text}')
    assert message in str(caught.value)


def test_all_errors_of_the_suite_and_its_model_come_at_once(load):
    with pytest.raises(BadInput) as caught:
        load('model = "m.ttt"\nrun.seed = -1\nmqtt.qos = 7', model="task T = a;")
    assert str(caught.value).count("error:") == 3


@pytest.mark.parametrize("line", ['password = "hunter2"', 'broker = "mqtt://a:hunter2@h"', 'password_env = "hunter2!"'])
def test_a_secret_in_a_suite_is_refused_and_not_repeated(load, line):
    with pytest.raises(BadInput, match=r"TUTTI_BROKER|environment") as caught:
        load(f'model = "m.ttt"\n[mqtt]\n{line}')
    assert "hunter2" not in str(caught.value)


def test_a_misspelt_model_file_names_the_one_beside_it(load):
    with pytest.raises(BadInput, match=r"did you mean `m\.ttt`"):
        load('model = "n.ttt"')
