"""What a learned suite finds, and what learning and recording cost.

Each example is recorded while its own suite runs. What `tutti learn` writes is then run unedited, against the correct
application and against each of its faults. Rhasspy and Node-RED must have been installed by their `install.sh`.
"""

import json
import re
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.measuring import MEMO, heading, row, tutti
from tutti.dispatch.broker import free_port, private_broker
from tutti.traffic.recording import read_recordings

_SEED = 601
_MILLION = 1_000_000
_RATE, _FLOOD_S = 20_000, 20


@dataclass(frozen=True)
class Change:
    """Of a text in one of the example's files."""

    file: str
    right: str
    wrong: str


def _faults(example: str) -> dict[str, Change]:
    if example == "memo":
        faults = tomllib.loads((MEMO / "faults.toml").read_text(encoding="utf-8"))
        return {
            it: Change("tutti.toml", "} memo.py", f"}} memo.py --fault {it}") for it in faults if "breaks" in faults[it]
        }
    if example == "cockpit":
        names = runpy.run_path(str(MEMO.parent / "cockpit/cockpit.py"))["FAULTS"]
        return {it: Change("tutti.toml", "} cockpit.py", f"}} cockpit.py --fault {it}") for it in names}
    if example == "rhasspy":
        return {
            "no lowest confidence": Change("tutti.toml", "confidence 0.5", "confidence 0"),
            "lowest confidence 0.8": Change("tutti.toml", "confidence 0.5", "confidence 0.8"),
            "another wake word": Change("tutti.toml", "-id default", "-id other"),
        }
    changes = {"timeout": ('"1"', '"0.75"', '"1.25"'), "rad": ("100", "75", "125")}
    return {
        f"{key} {wrong}": Change("flows.json", f'"{key}": {right}', f'"{key}": {wrong}')
        for key, (right, *wrongs) in changes.items()
        for wrong in wrongs
    }


@contextmanager
def _broker(folder: Path) -> Iterator[str]:
    with private_broker(shutil.which("mosquitto"), port := free_port(), folder / f"broker-{port}.log", lambda: None):
        yield f"mqtt://127.0.0.1:{port}"


@contextmanager
def _recording(url: str, path: Path) -> Iterator[None]:
    command = [sys.executable, "-m", "tutti", "record", "--broker", url, "-o", str(path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as recorder:
        assert recorder.stderr is not None
        assert recorder.stderr.readline().startswith(b"Recording")
        try:
            yield
        finally:
            recorder.terminate()


def _copy(source: Path, folder: Path, change: Change | None) -> Path:
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("venv", "node_modules"))
    for name in (each for each in ("venv", "node_modules") if (source / each).exists()):
        (folder / name).symlink_to(source / name)
    if change is not None:
        text = (folder / change.file).read_text(encoding="utf-8")
        assert change.right in text, change
        (folder / change.file).write_text(text.replace(change.right, change.wrong), encoding="utf-8")
    return folder


def _run_learned(learned: Path, application: Path) -> dict[str, Any]:
    """The application is started beside the run, as the learned suite knows nothing of it."""
    commands = [it["command"] for it in tomllib.loads((application / "tutti.toml").read_text())["app"].values()]
    with _broker(application) as url, ExitStack() as stack:
        places = {"python": sys.executable, "broker.host": "127.0.0.1", "broker.port": str(urlsplit(url).port)}
        for command in commands:
            words = ["env", f"TUTTI_BROKER={url}", *re.sub(r"\{([\w.]+)\}", lambda it: places[it[1]], command).split()]
            quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.callback(stack.enter_context(subprocess.Popen(words, cwd=application, **quiet)).kill)
        outcome = tutti("run", learned, "--broker", url, "--local", "--no-shrink", "--seed", _SEED + 1, "--json")
    return (outcome.summary if outcome.stdout else {"findings": []}) | {"status": outcome.status}


def _try_example(source: Path, folder: Path) -> Path:
    folder.mkdir()
    at_once = min(60, tomllib.loads((source / "tutti.toml").read_text(encoding="utf-8"))["run"]["concurrency"])
    with _broker(folder) as url, _recording(url, folder / "traffic.jsonl"):
        options = "--broker", url, "--local", "--seed", _SEED, "--scenarios", 200, "--concurrency", at_once
        recorded = tutti("run", _copy(source, folder / "recorded", None), *options)
        assert recorded.status == 0, recorded.stdout + recorded.stderr
    account = tutti("learn", folder / "traffic.jsonl", "-o", folder / "learned", "--json").summary
    faults = {"none": None} | _faults(source.name)
    with ThreadPoolExecutor(6) as pool:
        copies = [_copy(source, folder / str(number), change) for number, change in enumerate(faults.values())]
        runs = dict(zip(faults, pool.map(lambda it: _run_learned(folder / "learned", it), copies), strict=True))
    correct, missed = (
        runs.pop("none"),
        [f"{name} (exit {it['status']})" for name, it in runs.items() if it["status"] != 1],
    )
    shares = (
        f"{account['explained']:,} of {account['messages']:,}",
        f"{correct['verdict']}, {correct['scenarios']['passed']}",
    )
    row(source.name, *shares, f"{len(runs) - len(missed)} of {len(runs)}", ", ".join(missed))
    return folder / "traffic.jsonl"


def _learn_a_million(recording: Path) -> None:
    """The recording again and again, each time later and with other users."""
    lines = [json.loads(each) for each in recording.read_bytes().splitlines() if b"tutti-echo" not in each]
    length_s, large = lines[-1]["tst"] - lines[0]["tst"] + 1, recording.with_name("million.jsonl")
    with large.open("w", encoding="utf-8") as file:
        for number in range(_MILLION):
            turn, line = number // len(lines), lines[number % len(lines)]
            file.write(
                json.dumps(line | {"tst": line["tst"] + turn * length_s % 80_000}).replace("-a0", f"-a{turn}") + "\n"
            )
    began_s = time.monotonic()
    with large.open("rb") as file:
        for each in file:
            json.loads(each)
    reading_s, outcome = time.monotonic() - began_s, tutti("learn", large, "-o", large.with_name("large"), "--json")
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    row(
        recording.parent.name,
        f"{large.stat().st_size >> 20} MB",
        f"{outcome.wall_s:.0f} s",
        f"{peak_mb} MB",
        f"{outcome.summary['explained']:,}",
        f"{reading_s:.1f} s",
    )


def _record_a_flood(folder: Path) -> None:
    with _broker(folder) as url, (folder / "peer.jsonl").open("wb") as peer_file:
        peer = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(urlsplit(url).port), "-t", "#", "-F", "%j"]
        with _recording(url, folder / "flood.jsonl"), subprocess.Popen(peer, stdout=peer_file) as listener:
            sent = tutti(
                "simulate", "gps", "--devices", _RATE // 10, "--hz", 10, "--count", 10 * _FLOOD_S, "--broker", url
            )
            time.sleep(2)
            listener.terminate()
    print(sent.stderr.splitlines()[-1])
    heading("Recorder", "Messages", "Latest, behind the sender's stamp")
    for name, file in (("`tutti record`", "flood.jsonl"), ("`mosquitto_sub`", "peer.jsonl")):
        messages = read_recordings([folder / file])[0].messages
        behind_s = max(each.at_s - json.loads(each.payload)["t"] / 1e6 for each in messages)
        row(name, f"{len(messages):,}", f"{behind_s * 1000:.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        heading("Example", "Messages explained", "Correct application", "Faults found", "Not found")
        names = sys.argv[1:] or ["cockpit", "memo", "rhasspy", "node-red"]
        recordings = [_try_example(MEMO.parent / name, Path(folder) / name) for name in names]
        heading("A million messages of", "File", "Learned in", "Peak memory", "Explained", "`json.loads` of each line")
        for each in recordings[:2]:
            _learn_a_million(each)
        _record_a_flood(Path(folder))


if __name__ == "__main__":
    main()
