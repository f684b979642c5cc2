import subprocess
import sys

import pytest

# In a process of its own, as Ray must not have been imported before it is started.
CALLS = """
import asyncio, socket, sys, traceback
from pathlib import Path

from tutti.dispatch import hotline
from tutti.dispatch.actors import Actor
from tutti.dispatch.private_ray import private_ray

class Guest:
    async def way(self, argument):
        return "hotline" if any(frame.name == "greet" for frame in traceback.extract_stack()) else "Ray"

async def main():
    actor, dial, invitations = Actor(Guest, in_cluster=False), hotline.dial, []
    await actor.arrive()

    async def dial_a_closed_port(invitation):
        invitations.append(invitation)
        with socket.socket() as closed:
            closed.bind((invitation.host, 0))
            return await dial(invitation._replace(port=closed.getsockname()[1]))

    hotline.dial = dial_a_closed_port
    await actor.connect(Guest.way, None)
    print(await actor.call(Guest.way, None), await dial(*invitations), file=sys.__stdout__)
    hotline.dial = dial
    await actor.connect(Guest.way, None)
    print(await actor.call(Guest.way, None), file=sys.__stdout__)
    actor.dismiss()

with private_ray(1, Path("ray.log")):
    asyncio.run(main())
"""


@pytest.mark.slow
def test_calls_go_through_ray_if_the_hotline_cannot_be_dialled_and_its_port_is_closed_again(tmp_path):
    run = subprocess.run([sys.executable, "-c", CALLS], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.stdout.splitlines() == ["Ray None", "hotline"], run.stderr
