import io
import struct
import wave
from random import Random

import jiwer
import numpy as np
import pytest

from tests.rig import needs
from tutti_simulators import Body, Speech, espeak as program, piper
from tutti_simulators.acoustics import in_room
from tutti_simulators.audio import read_wav
from tutti_simulators.speech import SpeechSettings

SENTENCES = [
    "turn on the kitchen light",
    "what time is it",
    "put that note over there",
    "play some quiet music in the bedroom",
    "set a timer for ten minutes",
    "close the garage door",
    "how far is the nearest station",
    "remove this",
    "show me the way home",
    "is it going to rain tomorrow",
]


def speaker(seed=1, **settings):
    return Speech(Body(), Random(seed), SpeechSettings(**settings))


def sound_of(block):
    parts = []
    for sample in block.samples[:-1]:
        with wave.open(io.BytesIO(sample.data["audio"])) as frame:
            assert frame.getparams()[:3] == (1, 2, 16_000)
            parts.append(np.frombuffer(frame.readframes(frame.getnframes()), np.int16))
    return np.concatenate(parts).astype(float)


@pytest.fixture
def espeak(tmp_path, monkeypatch):
    needs.program("espeak-ng")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    program.spoken.cache_clear()


@pytest.mark.parametrize("rate", [0, 0.05, 0.2, 0.5])
def test_the_word_error_rate_as_jiwer_measures_it_is_the_setting(rate):
    speech, said = speaker(word_error_rate=rate), SENTENCES * 300
    blocks = [speech.render("say", text=text) for text in said]
    heard = [block.samples[-1].data["text"] for block in blocks]
    print(f"set {rate}, measured {jiwer.wer(said, heard):.4f}")
    assert jiwer.wer(said, heard) == pytest.approx(rate, abs=0.02)
    assert [(b.truth["text"], b.misrecognised) for b in blocks] == [(a, a != b) for a, b in zip(said, heard)]


def test_a_result_has_timed_words_partials_and_rivals():
    speech = speaker(partials=True, phrases={"on": ["turn it on", "switch it on"]})
    assert {speech.render("on").truth["text"] for _ in range(20)} == {"turn it on", "switch it on"}
    *partials, last = speech.render("on", text="put that there").samples
    words, best = last.data["words"], last.data["nbest"]
    assert [(s.data["text"], s.offset_s) for s in partials] == [
        ("put", words[0]["end_s"]),
        ("put that", words[1]["end_s"]),
    ]
    assert (words[0]["start_s"], words[-1]["end_s"]) == (0, last.offset_s)
    assert best[0] == {"text": "put that there", "confidence": last.data["confidence"]}
    assert best[1]["confidence"] <= min(best[0]["confidence"], 1.0005 - best[0]["confidence"])


@pytest.mark.usefixtures("espeak")
@pytest.mark.parametrize("snr_db", [5, 20])
def test_audio_takes_its_real_time_and_has_noise_at_the_set_ratio(snr_db):
    clean, noisy = (speaker(level="device", snr_db=each).render("say", text=SENTENCES[0]) for each in (None, snr_db))
    sound = sound_of(clean)
    assert 1 < len(sound) / 16_000 == clean.duration_s < 3
    assert 10 * np.log10(sound.var() / (sound_of(noisy) - sound).var()) == pytest.approx(snr_db, abs=0.3)


@pytest.mark.usefixtures("espeak")
def test_audio_is_rendered_ahead_of_time_and_kept(monkeypatch):
    Speech.prepare(SpeechSettings(level="device"), ["--version [[x]] $(date)"])
    program.spoken.cache_clear()
    monkeypatch.setenv("PATH", "")
    assert speaker(level="device").render("say", text="--version [[x]] $(date)").duration_s > 1
    with pytest.raises(ValueError, match="needs the program espeak-ng"):
        speaker(level="device").render("other")


def wav(path, signal, rate_hz=16_000, form="i2", channels=1, *, extensible=False):
    """Of a signal between -1 and 1, with a chunk of odd length before the data."""
    width, kind, signal = int(form[1]), 3 if form[0] == "f" else 1, np.repeat(signal, channels)
    if form == "i3":
        data = b"".join(int(each * 2**23).to_bytes(3, "little", signed=True) for each in signal)
    else:
        data = (signal * (1 if kind == 3 else 2 ** (8 * width - 1)) + 128 * (form == "u1")).astype(form).tobytes()
    stride = width * channels
    head = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else kind, channels, rate_hz, rate_hz * stride, stride, 8 * width
    )
    head += struct.pack("<HHIH14x", 22, 8 * width, 3, kind) * extensible
    chunks = ((b"fmt ", head), (b"LIST", b"odd"), (b"data", data))
    body = b"".join(name + struct.pack("<I", len(it)) + it + bytes(len(it) % 2) for name, it in chunks)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body)
    return path


def tone(hz, rate_hz=16_000, length_s=0.5):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(round(rate_hz * length_s)) / rate_hz)


def pitch_hz(sound):
    return round(np.abs(np.fft.rfft(sound)).argmax() * 16_000 / len(sound), -1)


@pytest.mark.parametrize(
    ("rate_hz", "form", "channels", "extensible"),
    [
        (8000, "u1", 1, False),
        (44_100, "i2", 2, False),
        (48_000, "i3", 2, True),
        (22_050, "i4", 1, False),
        (96_000, "f4", 2, True),
        (16_000, "f8", 1, False),
    ],
)
def test_a_wav_file_is_read_however_it_was_saved(tmp_path, rate_hz, form, channels, extensible):
    file = wav(tmp_path / "a.wav", tone(440, rate_hz), rate_hz, form, channels, extensible=extensible)
    assert read_wav(file) / 32768 == pytest.approx(tone(440), abs=0.01)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda it: b"ID3" + it, "not a WAV"),
        (lambda it: it[:30], "cut short"),
        (lambda it: it[:20] + b"U" + it[21:], "compressed"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, spoil, problem):
    file = wav(tmp_path / "a.wav", tone(440))
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(ValueError, match=f"a.wav is {problem}"):
        read_wav(file)


@pytest.mark.usefixtures("espeak")
@pytest.mark.parametrize(("pauses_s", "within_s"), [((0.5, 0, 0.7, 0, 0.2), 0.08), ((0, 0, 0, 0, 0), 0.15)])
def test_words_are_timed_where_they_lie_in_a_recording(tmp_path, pauses_s, within_s):
    words, signal, edges_s = ["close", "the", "extraordinary", "garage", "door"], [], []
    for word, pause_s in zip(words, pauses_s):
        sound = program.spoken(word, "en+f3", 0.7 if word == "close" else 1.3) / 32768
        loud = np.flatnonzero(np.abs(sound) > 0.01)
        for part in (np.zeros(round(16_000 * pause_s)), sound[loud[0] : loud[-1]]):
            signal += list(part)
            edges_s.append(len(signal) / 16_000)
    signal += [0] * 4000
    wav(
        tmp_path / "Close_the extraordinary garage door!.WAV",
        signal + np.random.default_rng(1).normal(0, 0.001, len(signal)),
    )
    block = speaker(level="device", voices=[f"recordings:{tmp_path}"]).render("say", text=" ".join(words))
    timed = block.samples[-1].data["words"]
    assert [each[edge] for each in timed for edge in ("start_s", "end_s")] == pytest.approx(edges_s, abs=within_s)


@pytest.mark.usefixtures("espeak")
def test_misheard_words_keep_their_order_in_the_sound():
    speech = speaker(level="device", word_error_rate=0.6, partials=True)
    for last in (speech.render("say", text=SENTENCES[0]).samples[-1] for _ in range(50)):
        edges_s = [each[edge] for each in last.data["words"] for edge in ("start_s", "end_s")]
        assert [each["word"] for each in last.data["words"]] == last.data["text"].split()
        assert [0, *edges_s, last.offset_s] == sorted([0, *edges_s, last.offset_s])


@pytest.mark.usefixtures("espeak")
def test_each_person_keeps_one_speakers_recordings(tmp_path):
    for name, hz in (("ann/yes", 300), ("ann/no", 300), ("bo/yes", 500), ("bo/no", 500)):
        wav(tmp_path / f"people/{name}.wav", tone(hz))
    people = [speaker(seed, level="device", voices=[f"recordings:{tmp_path}/people"]) for seed in range(12)]
    heard = {tuple(pitch_hz(sound_of(each.render(name))) for name in ("yes", "no", "yes")) for each in people}
    assert heard == {(300,) * 3, (500,) * 3}


@pytest.mark.usefixtures("espeak")
def test_each_person_keeps_one_rate_and_no_audio_setting_changes_a_seeds_draws():
    lengths_s = set()
    for seed in range(8):
        plain = speaker(seed, level="device")
        rich = speaker(seed, level="device", rates=[0.8, 1.3], noise="car", snr_db=5, echo_s=0.3)
        lengths_s.add(tuple(rich.render("hello").duration_s for _ in range(3)))
        assert [plain.render("hello").truth for _ in range(3)] == [{"text": "hello"}] * 3
        assert plain.noise.getstate() == rich.noise.getstate()
    assert [len(set(each)) for each in lengths_s] == [1, 1]


@pytest.mark.usefixtures("espeak")
@pytest.mark.parametrize(
    ("noise", "low_hz", "high_hz"), [("car", 20, 300), ("babble", 80, 4000), ("hum.wav", 990, 1010)]
)
def test_background_noise_has_its_own_spectrum_and_the_set_ratio(tmp_path, monkeypatch, noise, low_hz, high_hz):
    monkeypatch.chdir(wav(tmp_path / "hum.wav", tone(1000)).parent)
    clean, noisy = (
        sound_of(speaker(level="device", noise=noise, snr_db=each).render("say", text=SENTENCES[3]))
        for each in (None, 10)
    )
    spectrum, hz = np.abs(np.fft.rfft(noisy - clean)) ** 2, np.fft.rfftfreq(len(clean), 1 / 16_000)
    assert 10 * np.log10(clean.var() / (noisy - clean).var()) == pytest.approx(10, abs=1)
    assert spectrum[(low_hz <= hz) & (hz <= high_hz)].sum() > 0.75 * spectrum.sum()


def test_a_rooms_echo_decays_in_its_time_and_takes_over_with_distance():
    click = np.array([19_000] + [0] * 8000, np.int16)
    near, far = (in_room(click, 0.5, distance_m).astype(float) for distance_m in (0.5, 2))
    assert 10 * np.log10(far[800:2400].var() / far[4000:5600].var()) == pytest.approx(60 * 0.2 / 0.5, abs=2)
    assert near[0] / far[0] == pytest.approx(4, rel=0.01)
    assert near[1:].var() == pytest.approx(far[1:].var(), rel=0.01)


@pytest.mark.slow
@pytest.mark.usefixtures("espeak")
def test_a_neural_voice_from_the_hub_or_a_folder_always_sounds_the_same(tmp_path):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("huggingface_hub")
    model = piper.downloaded("en_US-john-medium")
    for name in (model.name, f"{model.name}.json"):
        (tmp_path / name).symlink_to(model.with_name(name))
    hub, folder, slow = (
        speaker(level="device", voices=[f"piper:{name}"], rates=[rate]).render("say", text="Wait. Close the door")
        for name, rate in (("en_US-john-medium", 1), (tmp_path, 1), (tmp_path, 0.7))
    )
    assert hub == folder
    assert 1 < hub.duration_s < slow.duration_s / 1.15
    (tmp_path / "junk.onnx").write_text("junk")
    (tmp_path / "junk.onnx.json").write_text("{}")
    with pytest.raises(ValueError, match="not a Piper voice"):
        speaker(level="device", voices=[f"piper:{tmp_path}/junk.onnx"]).render("hello")
