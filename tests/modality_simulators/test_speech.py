import io
import os
import wave
from random import Random

import jiwer
import numpy as np
import pytest

from tests.rig import needs
from tutti_simulators import Body, Speech, audio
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
    audio.spoken.cache_clear()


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
    audio.spoken.cache_clear()
    monkeypatch.setenv("PATH", "")
    assert speaker(level="device").render("say", text="--version [[x]] $(date)").duration_s > 1
    with pytest.raises(ValueError, match="needs the program espeak-ng"):
        speaker(level="device").render("other")


@pytest.mark.skipif(
    not os.environ.get("TUTTI_TEST_WHISPER"), reason="TUTTI_TEST_WHISPER=1 asks for it; needs transformers and torch"
)
@pytest.mark.usefixtures("espeak")
def test_whisper_transcribes_the_clean_audio():
    from transformers import pipeline

    whisper = pipeline("automatic-speech-recognition", model="openai/whisper-tiny", generate_kwargs={"language": "en"})
    sounds = [sound_of(speaker(level="device").render("say", text=text)) for text in SENTENCES]
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.Strip()])
    heard = [plain(whisper((sound / 32768).astype(np.float32))["text"]) for sound in sounds]
    print(f"word accuracy {1 - jiwer.wer(SENTENCES, heard):.1%}: {heard}")
    assert jiwer.wer(SENTENCES, heard) < 0.25
