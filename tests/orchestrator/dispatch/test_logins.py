"""Devices that log in as themselves, on a Mosquitto that lets each touch only its own topics."""

import base64
import re
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from tests.rig import brokers
from tests.rig.cockpits import RULES, write_cockpit
from tests.rig.command import rows
from tutti.suite.brokers import parse_broker

pytestmark = pytest.mark.slow

CARS = {f"car-{number}": f"k3y/of#car+{number}zq" for number in range(1, 7)}
ENVIRONMENT = {f"KEY_{name[4:]}": word for name, word in CARS.items()}
ENVIRONMENT |= {"TUTTI_BROKER_USERNAME": brokers.USER, "TUTTI_BROKER_PASSWORD": brokers.PASSWORD}
LOGINS = {
    "password": 'mqtt.username = "{id}"\nidentity.password_env = "KEY_{n}"',
    "certificate": 'mqtt.ca_file = "ca.pem"\nidentity.cert_file = "{id}.crt"\nidentity.key_file = "{id}.key"',
}
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
TOKEN = "c2lnbmVk/by+somebody0123456789"


@contextmanager
def guarded(folder, login, client, **cockpit):
    """Gives the words of a run."""
    options = {"schemes": ("mqtt", "mqtts"), "certificate": True, "users": CARS, "acl": RULES}
    with brokers.mosquitto(folder, password=True, **options) as broker:
        settings = f"""
            identity.name = "car-{{n}}"
            identity.pool = {len(CARS)}
            mqtt.client_id = "{{id}}"
            mqtt.client = "{client}"
            mqtt.echo_topic = false
            run = {{ linger = "100ms", shrink_for = "6s", ready_timeout = "60s", retries = 4 }}
            {LOGINS[login]}
        """
        write_cockpit(folder, settings, parse_broker(broker.url).port, **cockpit)
        url = broker.urls["mqtts" if login == "certificate" else "mqtt"]
        yield "run", ".", "--broker", url, "--out", "out", "--seed", 1, "--json", "--verbose"


def everything_written(folder):
    files = [*(folder / "out").rglob("*"), *folder.glob("std???-*")]
    stored = [rows(folder / "out", f"SELECT * FROM {name}") for (name,) in rows(folder / "out", TABLES)]
    return b"\n".join([*(each.read_bytes() for each in files if each.is_file()), repr(stored).encode()])


def assert_no_secret(folder, *more):
    words = [*CARS.values(), brokers.PASSWORD, *more]
    words += [line for key in folder.glob("*.key") for line in key.read_text().splitlines()[1:-1] if len(line) > 20]
    spellings = [it for word in words for it in (word, quote(word, safe=""), base64.b64encode(word.encode()).decode())]
    written = everything_written(folder)
    assert [each for each in spellings if each.encode() in written] == []


@pytest.mark.parametrize(
    ("login", "client", "where"),
    [("password", "aiomqtt", "--local"), ("certificate", "mqttium", "--workers=2")],
)
def test_a_correct_application_passes_and_the_run_says_what_it_could_not_see(tutti, tmp_path, login, client, where):
    with guarded(tmp_path, login, client, tasks="close >> choose >> Tunnel") as words:
        run = tutti(*words, where, "--scenarios", 7, **ENVIRONMENT)
    assert (run.status, run.json["scenarios"]["passed"]) == (0, 7), run.stderr
    assert run.json["warnings"] == [
        "with no echo topic, Tutti could not see messages that the broker dropped, or another run on it"
    ]
    connected = re.findall(r"New client connected .* as (\S+) \(.*u'(.*)'\)", (tmp_path / "broker.txt").read_text())
    assert {pair for pair in connected if pair[1] != brokers.USER} == {(name, name) for name in CARS}
    assert_no_secret(tmp_path)


def test_an_ignored_will_is_found_shrunk_and_replayed(tutti, tmp_path):
    with guarded(tmp_path, "password", "mqttium", fault="lost-will", tasks="Tunnel") as words:
        run = tutti(*words, "--local", "--scenarios", 2, **ENVIRONMENT)
        (finding,) = run.json["findings"]
        assert (run.status, finding["flaky"], finding["shrunk"]["tasks"]) == (1, None, ["lose_link", "find_link"])
        replay = tutti("replay", "out", finding["first_index"], "--simplest", "--json", **ENVIRONMENT)
    assert (replay.status, replay.json["came_back"], replay.json["finding"]["task"]) == (1, True, "find_link")
    assert_no_secret(tmp_path)


def test_a_state_that_is_not_retained_is_found_through_the_devices_own_connection(tutti, tmp_path):
    with guarded(tmp_path, "certificate", "aiomqtt", fault="unretained", tasks="open") as words:
        run = tutti(*words, "--local", "--scenarios", 2, "--no-shrink", **ENVIRONMENT)
    (finding,) = run.json["findings"]
    assert (run.status, finding["count"]) == (1, 2)
    assert re.match(r"expected the last `windows`, .* to be retained", finding["message"])
    assert_no_secret(tmp_path)


@pytest.mark.parametrize(("client", "car"), [("aiomqtt", 1), ("mqttium", 5)])
def test_a_wrong_password_ends_the_run_with_the_name_of_its_device(tutti, tmp_path, client, car):
    with guarded(tmp_path, "password", client) as words:
        run = tutti(*words, "--local", "--scenarios", 10_000, **ENVIRONMENT | {f"KEY_{car}": "n0t-the-one"})
    assert run.status == 3
    assert re.search(rf"`car-{car}`, the broker at \S+ refused the user name or password", run.stderr)
    assert_no_secret(tmp_path, "n0t-the-one")


@pytest.mark.parametrize(("client", "car"), [("mqttium", 1), ("aiomqtt", 5)])
def test_a_certificate_of_another_authority_ends_the_run_with_the_name_of_its_device(tutti, tmp_path, client, car):
    (other := tmp_path / "other").mkdir()
    brokers.issue_certificates(other, [f"car-{car}"])
    with guarded(tmp_path, "certificate", client) as words:
        for file in other.glob("car-*"):
            file.replace(tmp_path / file.name)
        run = tutti(*words, "--local", "--scenarios", 10_000, **ENVIRONMENT)
    assert run.status == 3
    assert re.search(rf"`car-{car}`, the broker at \S+ .*certificate", run.stderr), run.stderr
    assert_no_secret(tmp_path)


def test_secrets_that_the_application_quotes_are_masked(tutti, tmp_path):
    longer = CARS["car-1"] + "-and-t41l"
    with brokers.mosquitto(tmp_path, password=True, schemes=("mqtt", "wss"), users=CARS | {"car-2": longer}) as broker:
        settings = """
            identity = { name = "car-{n}", pool = 2, password_env = "KEY_{n}" }
            mqtt = { username = "{id}", ca_file = "ca.pem" }
            run = { linger = "100ms", shrink = false, ready_timeout = "60s" }
        """
        write_cockpit(tmp_path, settings, parse_broker(broker.url).port, tasks="close >> choose")
        source, quoting = (
            (tmp_path / "cockpit.py").read_text(),
            "[os.environ[it] for it in ('KEY_1', 'KEY_2', 'TOKEN')]",
        )
        leaking = f'{{"say": "report", "result": print(words := {quoting}, flush=True) or " ".join(words)}}'
        (tmp_path / "cockpit.py").write_text(source.replace('{"say": "report", "result": result}', leaking))
        url, environment = f"{broker.urls['wss']}/mqtt?token={quote(TOKEN, safe='')}", {"KEY_2": longer, "TOKEN": TOKEN}
        words = "--broker", url, "--local", "--scenarios", 2, "--seed", 1, "--out", "out", "--json", "--verbose"
        run = tutti("run", ".", *words, **ENVIRONMENT | environment)
    assert run.status == 1, run.stderr
    assert "[secret] [secret] [secret]" in run.stdout
    assert "['[secret]', '[secret]', '[secret]']" in next((tmp_path / "out").rglob("app-cockpit.log")).read_text()
    assert_no_secret(tmp_path, TOKEN, "t41l")


def test_a_suite_whose_url_holds_a_token_is_refused_as_the_run_would_keep_a_copy(tutti, tmp_path):
    run = tutti("run", tutti.suite(tables=f'mqtt.broker = "wss://127.0.0.1:1/mqtt?token={TOKEN}"'), "--out", "out")
    assert run.status == 2
    assert "give this URL with --broker" in run.stderr
    assert_no_secret(tmp_path, TOKEN)
