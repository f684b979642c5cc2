"""Whatever an application sends, the run ends with a verdict and says what it saw."""

import pytest

SEEN = {
    "text": 'this is not JSON: "OK"',
    "bytes": "this is not JSON",
    "deep": "this is not JSON",
    "nested": "`other` came instead",
    "flood": "another `flood` came",
    "huge": "100,000,000 bytes came, and the limit is 1,048,576",
}


def run(tutti, mosquitto, client, names):
    """Each scenario meets one kind."""
    interactions = "".join(f"interaction {name} -> {name};" for name in names)
    ways = " >> ".join(names)
    tables = f'mqtt.client = "{client}"\nrun.retries = 5'
    suite = tutti.suite(
        f"deadline 60s; think 1ms..2ms; {interactions} task Main = {ways};",
        tables,
        app=f"--misbehave {' '.join(names)}",
    )
    options = "--scenarios", len(names), "--concurrency", 1, "--broker", mosquitto.url, "--local", "--no-shrink"
    return tutti("run", suite, *options, "--out", "out", "--json")


@pytest.mark.parametrize("client", ["aiomqtt", "mqttium"])
def test_each_kind_of_bad_output_is_named(tutti, mosquitto, client):
    summary = run(tutti, mosquitto, client, ["strangers", *SEEN]).json
    kinds = [kind for each in summary["findings"] for kind in (each, *each["absorbed"])]
    seen = SEEN | {"Main": '"{}" came for "nobody0"'}
    assert {each["task"]: each["message"].split(", but ")[1][: len(seen[each["task"]])] for each in kinds} == seen
    assert (summary["scenarios"]["passed"], summary["incidents"], summary["stray_outputs"] >= 5000) == (1, [], True)
    assert sum(file.stat().st_size for file in (tutti.folder / "out").iterdir()) < 2e6
