import asyncio
import pickle
import shutil
import wave
from random import Random

import pytest

from tests.rig import needs
from tests.rig.virtual import Bus, by_session, echo, play_suite
from tutti.dispatch.options import Options
from tutti.dispatch.plan import make_plan
from tutti.errors import BadInput
from tutti.suite.loading import load_suite
from tutti_simulators import Body, Speech, espeak, studio

COMPUTED = 'event Say = speech("say", text: "turn " + one_of("on", "off")); interaction it = Say -> say; task T = it;'
DEVICE = '[simulators.speech]\nlevel = "device"\n'


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    needs.program("espeak-ng")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def briefed(folder, model, tables):
    (folder / "m.ttt").write_text(f"testctt M; {model}")
    (folder / "tutti.toml").write_text(f'model = "m.ttt"\n{tables}')
    plan = make_plan(load_suite(folder), Options(scenarios=10, seed=1, brokers=("mqtt://memory",), local=True))
    return plan.brief(0, 0, (), 1.0)


def record(folder, *texts):
    folder.mkdir(parents=True)
    for text in texts:
        with wave.open(str(folder / f"{text}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(espeak.spoken(text, "en-us").tobytes())


def test_a_worker_needs_no_file_and_no_synthesiser_for_any_designed_case(tmp_path, monkeypatch):
    record(tmp_path / "sounds/ann", "turn on", "turn off")
    (tmp_path / "rooms.pict").write_text("echo: 0.2, 0.6\nlevel: device")
    design = (
        '[design]\nfile = "rooms.pict"\nbind = { echo = "simulators.speech.echo_s", level = "simulators.speech.level" }'
    )
    speech = 'simulators.speech = { voices = ["recordings:sounds"], noise = "sounds/ann/turn on.wav", snr_db = 9 }\n'
    brief = briefed(tmp_path, COMPUTED, speech + design)
    simulators = pickle.loads(pickle.dumps(brief.simulators))
    for folder in ("sounds", "cache"):
        shutil.rmtree(tmp_path / folder)
    monkeypatch.setenv("PATH", "")
    people = [Speech(Body(), Random(1), row.simulators(simulators)["speech"]) for row in brief.rows]
    for text in ("turn on", "turn off"):
        short_s, long_s = sorted(each.render("say", text=text).duration_s for each in people)
        assert long_s - short_s == pytest.approx(0.2, abs=0.001)


def test_every_missing_recording_is_named_before_the_run(tmp_path):
    record(tmp_path / "people/ann", "turn on")
    model = COMPUTED.replace("T = it;", "T = it >> more; var n: int; interaction more = Speech_go_on -> go when n > 0;")
    with pytest.raises(BadInput, match=r"recordings are missing: \S+/ann/go on.wav, \S+/ann/turn off.wav$"):
        briefed(tmp_path, model, DEVICE + 'voices = ["recordings:people"]')


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ('voices = ["recordings:nowhere"]', "nowhere is not a folder of WAV files"),
        ('voices = ["piper:john"]', "`john` is no name like `en_US-john-medium`"),
        ('voices = ["kokoro:x"]', "`kokoro:x` is no voice"),
        ('voices = ["nobody-at-all"]', "cannot speak with the voice `nobody-at-all`"),
        ('noise = "cafe"', "`cafe` is not `white`, `car` or `babble`"),
        ('noise = "car"', "does nothing without `snr_db`"),
        ('noise = "m.ttt"\nsnr_db = 3', "m.ttt is not a WAV file"),
    ],
)
def test_a_wrong_voice_or_noise_is_refused_before_the_run(tmp_path, setting, problem):
    with pytest.raises(BadInput, match=problem):
        briefed(tmp_path, COMPUTED, DEVICE + setting)


@pytest.mark.parametrize(
    ("is_espeak", "phrases", "verdict"),
    [(True, "", "passed"), (False, "", "errored"), (False, 'phrases.say = ["turn on!", "turn off!"]', "passed")],
)
def test_a_text_that_rests_on_a_reply_never_fails_the_application(tmp_path, monkeypatch, is_espeak, phrases, verdict):
    if not is_espeak:  # the studio then treats it as any other voice
        monkeypatch.setattr("tutti_simulators.studio.ESPEAK", "none")
    model = """testctt M; var last: string = "nothing";
        event Say = speech("say", text: "turn " + one_of("on", "off")); event Again = speech("say", text: last + "!");
        interaction first = Say -> say; interaction second = Again -> say; task T = first >> second;
        on say begin last = reply.text; end"""
    bus = Bus()
    bus.application = by_session(bus, lambda event, peer: event.name == "sample" or echo(event, peer))
    results = play_suite(tmp_path, model, DEVICE + phrases, bus=bus, scenarios=4).results
    assert [each.verdict for each in results] == [verdict] * 4
    assert ["was not foreseen" in (each.cause or "") for each in results] == [verdict == "errored"] * 4


UNFORESEEN = """testctt M; deadline 500ms; var last: string = "nothing";
    event Ask = mouse("ask"); event Again = speech("say", text: last + "!"); interaction ask = Ask -> ask;"""


@pytest.mark.parametrize(
    "rest",
    [
        "interaction it = Again -> say; on ask begin last = reply.text; end",
        "interaction it = redundant(Gesture_point @1, Again @1) -> say; on ask begin last = reply.text; end",
        "application say; task it = say; on ask begin last = reply.text; send Again; end",
    ],
    ids=["alone", "fused", "as an answer"],
)
def test_an_unforeseen_text_is_made_off_the_loop_and_however_long_that_takes_nobody_is_blamed(
    tmp_path, monkeypatch, rest
):
    made, in_thread, take_of = [], [], studio.take_of

    async def slowly(work):
        await asyncio.sleep(3)
        in_thread.append(True)
        work()
        in_thread.clear()

    def noting(text, *manner):
        made.append((text, bool(in_thread)))
        return take_of(text, *manner)

    def react(event, peer):
        if event.name in ("ask", "say"):
            peer.say(event.name, text="a surprise")

    monkeypatch.setattr(asyncio, "to_thread", slowly)
    monkeypatch.setattr(studio, "take_of", noting)
    bus = Bus()
    bus.application = by_session(bus, react)
    model = f"{UNFORESEEN} task T = ask >> it; {rest}".replace("-> say;", "-> say with probe 0;")
    played = play_suite(tmp_path, model, DEVICE, bus=bus, scenarios=3)
    assert [each.verdict for each in played.results] == ["passed"] * 3
    assert [each for each in made if "surprise" in each[0]] == [("a surprise!", True)]
    assert [each["data"]["text"] for each in played.events if each["name"] == "say"] == ["a surprise!"] * 3
