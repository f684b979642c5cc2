"""`tutti simulate PATH`, with Mosquitto's own clients as the application."""

import subprocess
from urllib.parse import urlsplit

from tests.rig import needs

MODEL = """
var level: int;
output command: unsolicited;
event Ack = control("ack", level: level);
stream Alive = control("alive") every 100ms;
on command begin level = reply.level; expect level < 10; send Ack after 10ms; end
"""
TABLES = """
identity.name = "lamp{n}"
send.control.ack = { topic = "ack/{id}", text = "{event.level}", retain = true }
send.control.alive = { topic = "alive/{id}", text = "yes" }
receive.command.topic = "command/{id}"
"""


def test_devices_answer_and_stream_until_they_are_stopped(tutti, mosquitto):
    def client(program, *words):
        command = [needs.program(program), "-h", "127.0.0.1", "-p", str(urlsplit(mosquitto.url).port), *words]
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=100).stdout

    running = tutti.start("simulate", tutti.suite(MODEL, TABLES, app=None), "--devices", 3, "--broker", mosquitto.url)
    assert client("mosquitto_sub", "-t", "alive/lamp3", "-C", "2") == "yes\nyes\n"
    client("mosquitto_pub", "-t", "command/lamp3", "-m", '{"level": 11}')
    running.until(lambda: "warning" in running.stderr)
    client("mosquitto_sub", "-t", "alive/lamp3", "-C", "2")
    client("mosquitto_pub", "-t", "command/lamp2", "-m", '{"level": 7}')
    assert client("mosquitto_sub", "-t", "ack/lamp2", "-C", "1") == "7\n"
    running.process.send_signal(2)
    assert (running.wait().status, "3 devices sent" in running.stderr) == (130, True)


def test_a_model_with_tasks_is_refused(tutti):
    refused = tutti("simulate", tutti.suite(app=None), "--broker", "mqtt://127.0.0.1:1")
    assert (refused.status, "it is for `tutti run`" in refused.stderr) == (2, True)


def test_a_model_with_no_task_is_not_run_for_a_verdict(tutti):
    refused = tutti("run", tutti.suite(MODEL, TABLES, app=None), "--local")
    assert (refused.status, "tutti simulate" in refused.stderr) == (2, True)
