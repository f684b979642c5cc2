"""Feeds one of our readers damaged files, in a process whose CPU time and memory are capped.

`python -m tests.rig.mutations READER FOLDER COUNT [SEED]` prints each input that gave more than a result or a refusal.
"""

import contextlib
import io
import json
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from functools import partial, reduce
from operator import xor
from pathlib import Path
from random import Random

import yaml

from tests.rig import recordings, worlds
from tests.rig.needs import ROOT
from tutti.design import load
from tutti.drafting.asyncapi import write_suite
from tutti.drafting.learner.learning import learn_suite
from tutti.errors import BadInput
from tutti.files import read_text
from tutti.fitting.profile import write_profile
from tutti.language.compiler import compile_file
from tutti.language.generation import Generator
from tutti.language.importing.conversion import convert
from tutti.previewing.messages import print_messages
from tutti.suite.csv_tables import read_csv
from tutti.suite.json_schemas import read_schema
from tutti.suite.loading import load_suite
from tutti.suite.profiles import parse_profile
from tutti_simulators import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.routes import read_route

CPU_S = 10  # for one input
MORE_BYTES = 1 << 30
AWKWARD = [
    *("0", "-1", "1e999", "inf", "nan", "9" * 30, "9" * 5000, "0.0", "true", "null", "", " ", "\n", "\r", "\t", "\0"),
    *(
        "\x1b[2J",
        "\ufeff",
        "\u2028",
        "é",
        "²",
        "٣",
        "İ",
        "😀",
        "\\",
        "\\u",
        "'",
        '"',
        '""',
        "#",
        "~",
        "$",
        "@",
        "|",
        "*",
    ),
    *"()[]{}<>,.:;=&!%/-",
]
TABLE = 'room,floor,lit,price,code\nhall,1,true,12.50,007\n"a, b",2,FALSE,"1,250.75",A1\nattic,,true,8.25,\n'
PICT = """Type: primary (3), logical | extended, ~none
Size @ 2: 10, 500, , 40000
Cluster: 1, 2
Other: <Cluster>, ~-1
$Fits: true, false
{ Type, Cluster } @ 2
IF [Type] LIKE "pri*" AND NOT [Cluster] IN {2} THEN [Size] <> "500" ELSE [Other] <= [Cluster];
IF IsNegative() OR IsPositive(Type) AND [Other] = 2 THEN [$Fits] = "false";
"""
SEEDS = "Type\tSize\tOther\nprimary\t10\t1\n~none\t\t2\n"
TSL = """Parameters:  # of the command.
  Size:
    empty.  [property Empty]
    long.   [property Long, Full]
    huge.   [error]
  Quoting:
    none.
    some.   [if !Empty && (Long || Full)] [property Quoted] [else] [single]
Environments:
  File:
    there.  [if Quoted]
    gone.
"""
NMEA = """GPGGA,235959.00,4500.0000,N,00500.0000,E,1,08,0.9,212.5,M,48.0,M,,
GPRMC,235959.00,A,4500.0000,N,00500.0000,E,1.0,90.0,311225,,,A
GNGNS,000001.00,4500.0010,N,00500.0000,E,AN,08,0.9,213.0,48.0,,,V
GPZDA,000001.00,01,01,2026,00,00
GPGLL,4500.0020,N,00500.0000,E,000002.00,A,A
GPGSV,1,1,02,01,40,083,46,02,17,308,41
"""
GPX = """<?xml version="1.0"?><gpx version="1.1"><trk><trkseg>
<trkpt lat="45" lon="5"><ele>200</ele><time>2020-01-01T10:00:00Z</time></trkpt>
<trkpt lat="45.001" lon="5"><ele>210</ele><time>2020-01-01T11:00:50+01:00</time></trkpt>
</trkseg></trk></gpx>"""

ASYNCAPI = [(each.name, each.read_text()) for each in sorted(ROOT.glob("tests/data/*.asyncapi.yaml"))]
RECORDING = worlds.record_people(worlds.draw_world(2), 2, 30)
FIXES = recordings.played("gps", 150, profile="city")
FITTED = [
    ("it.gpx", recordings.gpx(FIXES)),
    ("it.jsonl", recordings.native("gps", FIXES)),
    ("it.log", re.sub(r"\$|\*\w\w\r", "", recordings.nmea([(0, None), *FIXES]))),
    ("it.csv", recordings.csv(recordings.played("magnetometer", 80, hz=1))),
    *(("it.toml", text) for text in recordings.PROFILES.values()),
]
SCHEMA = """{"type": "object", "required": ["a"], "patternProperties": {"^x-[a-z]{2}": {"$ref": "#"}},
"properties": {"a": {"oneOf": [{"$ref": "#/$defs/b"}, {"pattern": "^(a|b){2}$"}]}}, "$defs": {"b": {"minimum": 0}}}"""


class Refused(Exception):
    pass


class TooSlow(BaseException):
    pass


def mutated(text, random):
    pieces = re.findall(r"\w+|\s+|.", text)
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        start = random.randrange(len(pieces) + 1)
        end = start + random.choice((0, 1, 1, 1, 2, 8))
        pieces[start:end] = random.choice(
            [
                [],
                [random.choice(AWKWARD)],
                [random.choice(AWKWARD)],
                random.choices(pieces or [""], k=random.randint(1, 2)),
                pieces[start:end] * random.choice((2, 30, 3000)),
                [random.choice(AWKWARD)[:30] * 3000],
            ]
        )
    return "".join(pieces)[: None if random.random() < 0.95 else random.randrange(len(text))]


def _examples(pattern):
    return sorted(path for path in ROOT.glob(f"examples/*/{pattern}") if path.stem not in ("faults", "pyproject"))


def _model(path):
    Generator(compile_file(path).program).walk(0, 0, 20)


def _route(path):
    try:
        route = read_route(path)
    except ValueError as error:
        if not str(error).startswith(f"{path}: "):
            raise
        raise Refused from None
    assert all(abs(each or 0) < 1e7 for each in route.place_at(route.along_m[-1] / 2))


def _fit(path):
    """What is written must be a profile."""
    (out := path.with_name("fitted.toml")).unlink(missing_ok=True)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        write_profile(path, out)
    try:
        _profile(out)
    except BadInput as error:
        raise AssertionError(error) from None


def _profile(path):
    """What is accepted must play."""
    modality = "gps" if '"gps"' in path.read_text(errors="replace") else "magnetometer"
    kind, profile = SIMULATORS[modality], parse_profile(path, read_text(path), modality)
    assert kind(Body(), Random(0), kind.settings_type(profile=profile)).improvise()


def _log(path, read=_route):
    """Checksums are put right, or few damaged lines would be looked at."""
    lines = (b"$%b*%02X\r\n" % (line, reduce(xor, line, 0)) for line in path.read_bytes().splitlines())
    path.write_bytes(b"".join(lines))
    read(path)


def _seeded(path):
    path.with_name("seeded.pict").write_text(PICT)
    load(path.with_name("seeded.pict"), seed_rows=path)


def _as_text(recording):
    return "".join(f"{it['tst']} {it['topic']} {it['payload']}\n" for it in map(json.loads, recording.splitlines()))


def _learn(path):
    """What is written must pass `check`."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        learn_suite([path], Path(folder), [], [], as_json=False)
        try:
            load_suite(Path(folder))
        except BadInput as error:
            raise AssertionError(error) from None


def _asyncapi(path):
    """What is written must run, so an error in it is no refusal."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        write_suite(path, Path(folder))
        try:
            print_messages(Path(folder), 3, 0, None, json=True)
        except BadInput as error:
            raise AssertionError(error) from None


READERS = {  # the files, or a name and a text, and what reads one
    "model": (_examples("*.ttt"), _model),
    "suite": ([each for each in _examples("*.toml") if each.stem != "requirements"], load_suite),
    "csv": ([("it.csv", TABLE)], read_csv),
    "nmea": ([("it.log", NMEA)], _log),
    "gpx": ([("it.gpx", GPX)], _route),
    "fit": (FITTED, lambda path: {".log": partial(_log, read=_fit), ".toml": _profile}.get(path.suffix, _fit)(path)),
    "pict": ([("it.pict", PICT), ("it.pict", PICT.replace("{ Type, Cluster } @ 2", ""))], load),
    "seed-rows": ([("it.txt", SEEDS)], _seeded),
    "tsl": ([("it.tsl", TSL)], lambda path: [load(path), load(path, strength=2)]),
    "asyncapi": (ASYNCAPI, _asyncapi),
    "asyncapi-json": ([("it.json", json.dumps(yaml.safe_load(text))) for _, text in ASYNCAPI], _asyncapi),
    "recording": ([("it.jsonl", RECORDING), ("it.txt", _as_text(RECORDING))], _learn),
    "json-schema": ([("it.json", SCHEMA)], read_schema),
    "ctte": ([ROOT / "tests/data/kiosk.xml"], lambda path: convert(path, None, procedural=True)),
}


def _copy(sample, folder):
    if isinstance(sample, tuple):
        return folder / sample[0], sample[1]
    beside = folder / sample.parent.name
    if not beside.exists():
        beside.mkdir()
        for each in filter(Path.is_file, sample.parent.iterdir()):
            shutil.copy(each, beside)
    return beside / f"changed{sample.suffix}", sample.read_text(encoding="utf-8")


def _interrupt(*_):
    raise TooSlow


def feed(reader, folder, count, seed=0):
    """Caps the process that calls it, for good."""
    samples, read = READERS[reader]
    random, read_whole, problems = Random(f"{reader} {seed}"), 0, []
    most_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MORE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    signal.signal(signal.SIGVTALRM, _interrupt)
    warnings.simplefilter("ignore")
    for number in range(int(count)):
        path, text = _copy(random.choice(samples), Path(folder))
        content = mutated(text, random).encode()
        path.write_bytes(content if random.random() < 0.97 else content.replace(b"e", b"\xe9", 1))
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_S)
        try:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                read(path)
            read_whole += 1
        except (BadInput, Refused):
            pass
        except (Exception, TooSlow):
            kept = shutil.copy(path, path.with_stem(f"problem-{number}"))
            problems.append("\n".join([str(kept), *(line[:200] for line in traceback.format_exc(-4).splitlines())]))
    refused = int(count) - read_whole - len(problems)
    return "\n".join([*problems, f"{read_whole} read, {refused} refused, {len(problems)} neither"])


if __name__ == "__main__":
    print(feed(*sys.argv[1:]))
