"""Ends what Ray leaves behind if the orchestrator is killed: its agents would linger for a minute.

The orchestrator holds the other end of standard input, and writes a line to it if it has cleaned up itself.
"""

import contextlib
import itertools
import select
import shutil
import sys

import psutil

_LOOK_EVERY_S = 0.25
_LOOKS_WHILE_STARTING = 40
_THEN_EVERY_S = 5.0


def main(folder: str) -> None:
    orchestrator = psutil.Process().parent()
    assert orchestrator is not None
    earlier = set(orchestrator.children())
    rays: set[psutil.Process] = set()
    print(flush=True)
    for look in itertools.count():
        with contextlib.suppress(psutil.Error):
            for child in set(orchestrator.children()) - earlier:
                rays |= {child, *child.children(recursive=True)}
        if select.select([sys.stdin], [], [], _LOOK_EVERY_S if look < _LOOKS_WHILE_STARTING else _THEN_EVERY_S)[0]:
            break
    if not sys.stdin.readline():
        for process in rays:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(rays, timeout=2)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
