"""Suites for `flawed_app.py`."""

from pathlib import Path

APP = Path(__file__).with_name("flawed_app.py")
GO = "interaction go = Speech_go -> go; task T = go;"
WAVE = """think 20ms..100ms; interaction go = Speech_go -> go; interaction look = Gesture_look -> look;
    interaction wave = Gesture_wave -> wave; task T = (go [] look [] wave @0.02)(4..8);"""


def own_formats(*outputs):
    """Tables that must come last."""
    event = 'topic = "in/{id}"\njson = { name = "{name}", seq = "{seq}" }\n'
    sends = "".join(f'[send.{modality}."*"]\n{event}' for modality in ("speech", "gesture"))
    return sends + "".join(f'[receive.{name}]\ntopic = "out/{{id}}/{name}"\n' for name in outputs)


def write_suite(folder, model, tables="", app="", *, client="mqttium", own=""):
    """`app` is its arguments, or None for one that the test starts. An `own` format needs a probe, which is `go`."""
    patience_s = 8 if app in ("blocks", None) else 60  # it is also how long a hang takes to be sure of
    lines = ['model = "model.ttt"', f'mqtt.client = "{client}"', f'run.ready_timeout = "{patience_s}s"']
    lines += [f"app.it.command = '''{{python}} \"{APP}\" {app}'''"] * (app is not None)
    lines += ['wire.ready = { tasks = ["go"], every = "200ms" }'] * bool(own)
    (folder / "model.ttt").write_text(model, encoding="utf-8")
    (folder / "tutti.toml").write_text("\n".join([*lines, tables, own]), encoding="utf-8")
    return "."
