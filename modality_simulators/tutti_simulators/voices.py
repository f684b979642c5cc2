"""Who can speak: espeak-ng, a neural voice, or someone's recordings. What they say is timed, and kept on disk."""

import hashlib
import re
import tempfile
import unicodedata
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import platformdirs

from tutti_simulators import espeak, piper
from tutti_simulators.alignment import Span, word_spans
from tutti_simulators.audio import RATE_HZ, Sound, levelled, read_wav

MAX_CHARACTERS = 1000
ESPEAK, PIPER, RECORDINGS = "espeak", "piper", "recordings"
_LONGEST_RECORDING_S = 80
_EDITION = 1  # of how sounds are made and timed


class Unrecorded(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Take:
    sound: Sound
    spans: list[Span]  # of the text's words


@dataclass(frozen=True, slots=True)
class Speaker:
    kind: str
    name: str  # espeak-ng's or the hub's
    path: Path | None = None  # of a model, or of one person's recordings


def _files(folder: Path, suffix: str) -> list[Path]:
    """But for hidden ones, such as those that macOS leaves."""
    return sorted(each for each in folder.glob("[!.]*") if each.suffix.lower() == suffix)


def speakers_of(voice: str, folder: Path) -> list[Speaker]:
    """Those whom one of the setting `voices` stands for."""
    kind, colon, name = voice.partition(":")
    if not colon:
        return [Speaker(ESPEAK, voice)]
    path = folder / name
    if kind == RECORDINGS:
        if people := [each for each in (path, *sorted(path.glob("[!.]*"))) if _files(each, ".wav")]:
            return [Speaker(kind, "", each) for each in people]
        raise ValueError(f"{path} is not a folder of WAV files, nor of a folder of them for each person")
    if kind != PIPER:
        raise ValueError(f"`{voice}` is no voice; give one of espeak-ng's, `piper:NAME` or `recordings:FOLDER`")
    models = [path] if path.is_file() else _files(path, ".onnx")
    if not models and not piper.NAME.fullmatch(name):
        raise ValueError(f"`{name}` is no name like `en_US-john-medium`, and {path} is no .onnx file or folder of them")
    for model in (model for model in models if not Path(f"{model}.json").is_file()):
        raise ValueError(f"the voice {model} needs its {model.name}.json beside it")
    return [Speaker(kind, "", model) for model in models] or [Speaker(kind, name)]


def _plain(text: str) -> str:
    """A minus sign and a decimal point count, or one recording would stand for different numbers."""
    return " ".join(
        re.findall(r"(?:(?<![^\W_])-(?=\d))?(?:[^\W_]|(?<=\d)\.(?=\d))+", re.sub("['’]", "", _folded(text)))
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=64)
def _recordings(person: Path, _changed_ns: int) -> dict[str, Path]:
    return {_plain(file.stem): file for file in _files(person, ".wav")}


def _recorded(file: Path) -> Sound:
    if not (signal := read_wav(file)).any():
        raise ValueError(f"{file} is silent")
    if len(signal) > _LONGEST_RECORDING_S * RATE_HZ:
        raise ValueError(f"{file} is too long for a phrase, which lasts at most {_LONGEST_RECORDING_S} s")
    return levelled(signal - signal.mean())


def _made(text: str, speaker: Speaker, file: Path | None, rate: float, language: str) -> Take:
    if speaker.kind == ESPEAK:
        sound, language = espeak.spoken(text, speaker.name, rate), speaker.name
    elif speaker.kind == RECORDINGS and file:
        sound = _recorded(file)
    else:
        sound, language = piper.spoken(text, file or piper.downloaded(speaker.name), rate)
    return Take(sound, word_spans(sound, text.split(), language))


def take_of(text: str, speaker: Speaker, rate: float, language: str) -> Take:
    """`language` is that of a recording, which keeps its own rate."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"speech at device level says at most {MAX_CHARACTERS:,} characters at a time")
    if speaker.kind == RECORDINGS and (person := speaker.path):
        if (file := _recordings(person, person.stat().st_mtime_ns).get(_plain(text))) is None:
            raise Unrecorded(f"{person / _plain(text)}.wav")
    else:
        file = speaker.path
    sources = [file, Path(f"{file}.json")] if file else []
    stamps = [(each.resolve(), each.stat().st_size, each.stat().st_mtime_ns) for each in sources if each.exists()]
    key = hashlib.sha256(repr((_EDITION, text, speaker.kind, speaker.name, stamps, rate, language)).encode())
    kept = platformdirs.user_cache_path("tutti") / "speech" / f"{key.hexdigest()}.npz"
    try:
        with kept.open("rb") as content, np.load(content) as arrays:
            return Take(arrays["sound"], [(start_s, end_s) for start_s, end_s in arrays["spans"].tolist()])
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        take = _made(text, speaker, file, rate, language)
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            # Whole or not at all, as several runs may want the same words at once.
            np.savez(whole := Path(folder) / "take.npz", sound=take.sound, spans=take.spans)
            whole.replace(kept)
    except OSError as error:
        raise ValueError(f"cannot keep synthesised speech in {kept.parent}: {error.strerror}") from None
    return take
