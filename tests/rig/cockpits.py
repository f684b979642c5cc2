"""The cockpit example's application and formats, under a brisk model, to be run against a real broker."""

import shutil

from tests.rig.needs import ROOT

EXAMPLE = ROOT / "examples" / "cockpit"
TASKS = "(open [] Dialogue) >> [Tunnel]"
# It holds for a device that hears nothing while it has dropped, and for a broker that keeps no order between topics.
MODEL = """
testctt Cockpit;
window 500ms;
margin 100ms;
deadline 1s;
think THINK;
probe 0;

task Drive = TASKS;

var request: int;
event Open  = speech("open", text: "open that window");
event Point = gesture("point", bearing: 270);
interaction open = complementary(Open, Point) -> report;

event Shut   = speech("close", text: "close a window");
event Side   = speech("side", text: "left");
event Cancel = speech("cancel", text: "never mind");
task Dialogue = close >> (choose @0.8 [] cancel);
interaction close  = Shut -> which;
interaction choose = Side -> report;
interaction cancel = Cancel -> cancelled;

event Done = control("done", request: request, position: 100);
output command: unsolicited;
on command begin
    expect reply.side = "left", "the motor that the driver meant is moved";
    request = reply.request;
    send Done after 20ms..50ms;
end
on report begin expect reply.result = "done", "the driver is told what the motor did"; end

output windows: state;
output fleet: state;
output beat: unsolicited every 5s;

task Tunnel = lose_link >> find_link >> announce;
interaction lose_link = Control_drop;
interaction find_link = Control_reconnect -> fleet where not reply.online;
interaction announce  = Control_online -> fleet where reply.online;
"""
# What a car may do on a Mosquitto, under its own name.
RULES = """
user ann
topic readwrite #
pattern write car/%u/voice
pattern write car/%u/pointer
pattern write car/%u/link
pattern write car/%u/motor/status
pattern read car/%u/motor/command
pattern read car/%u/windows
pattern read car/%u/speaker
pattern read fleet/%u
pattern read cockpit/heartbeat
"""


def write_cockpit(folder, settings, port, *, fault=None, model=MODEL, tasks=TASKS, think="20ms..60ms"):
    """`settings` are TOML with dotted keys. The application connects to that port, with no TLS."""
    (folder / "cockpit.ttt").write_text(model.replace("THINK", think).replace("TASKS", tasks))
    shutil.copy(EXAMPLE / "cockpit.py", folder)
    formats = "".join((EXAMPLE / "tutti.toml").read_text().partition("\n[wire]\n")[1:])
    command = f"{{python}} cockpit.py --port {port}" + f" --fault {fault}" * bool(fault)
    (folder / "tutti.toml").write_text(
        f'model = "cockpit.ttt"\napp.cockpit.command = "{command}"\n{settings}\n{formats}'
    )
    return "."
