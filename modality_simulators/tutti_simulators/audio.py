"""Speech as sound: synthesised once by espeak-ng and kept, then cut into noisy frames."""

import hashlib
import io
import shutil
import subprocess
import tempfile
import wave
from functools import lru_cache
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

RATE_HZ = 16_000
FRAME_SAMPLES = 1024
MAX_CHARACTERS = 1000
_MANNER = ("-s150", "-z")  # words a minute, and no pause at the end
_HEADROOM = 0.6  # so that noise can be added without clipping

Sound = NDArray[np.int16]


@lru_cache(maxsize=512)
def spoken(text: str, voice: str) -> Sound:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"speech at device level says at most {MAX_CHARACTERS:,} characters at a time")
    key = hashlib.sha256(repr((text, voice, _MANNER, RATE_HZ)).encode()).hexdigest()
    kept = platformdirs.user_cache_path("tutti") / "speech" / f"{key}.pcm"
    try:
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
                # Whole or not at all, as several workers may want the same words at once.
                _synthesise(text, voice, Path(folder)).tofile(whole := Path(folder) / "sound")
                whole.replace(kept)
        return np.fromfile(kept, np.int16)
    except OSError as error:
        raise ValueError(f"cannot keep synthesised speech in {kept.parent}: {error.strerror}") from None


def _synthesise(text: str, voice: str, folder: Path) -> Sound:
    if (program := shutil.which("espeak-ng")) is None:
        raise ValueError("speech at device level needs the program espeak-ng; install it, or use level `modality`")
    command = [program, "--stdin", "-b1", f"-v{voice}", *_MANNER, "-w", str(folder / "raw.wav")]
    # `[[` would begin phoneme codes.
    done = subprocess.run(command, input=text.replace("[", " ").encode() + b"\n", capture_output=True, check=False)
    if done.returncode:
        raise ValueError(
            f"espeak-ng cannot speak with the voice `{voice}`: {done.stderr.decode(errors='replace').strip()}"
        )
    with wave.open(str(folder / "raw.wav")) as raw:
        sound, rate_hz = np.frombuffer(raw.readframes(raw.getnframes()), np.int16), raw.getframerate()
    length = max(FRAME_SAMPLES, round(len(sound) * RATE_HZ / rate_hz))
    if not sound.any():
        return np.zeros(length, np.int16)
    # Through the spectrum, which drops what the lower rate cannot hold instead of folding it back.
    resampled = np.fft.irfft(np.fft.rfft(sound)[: length // 2 + 1], length) * (length / len(sound))
    return (resampled * _HEADROOM).astype(np.int16)


def with_noise(sound: Sound, snr_db: float | None, seed: int) -> Sound:
    if snr_db is None:
        return sound
    deviation = np.sqrt(np.mean(np.square(sound, dtype=float))) / 10 ** (snr_db / 20)
    noisy: Sound = np.clip(sound + np.random.default_rng(seed).normal(0, deviation, len(sound)), -32768, 32767).astype(
        np.int16
    )
    return noisy


def frames(sound: Sound) -> list[tuple[float, bytes]]:
    """Each is a WAV file of its own, with the time at which its last sample is heard."""
    found = []
    for start in range(0, len(sound), FRAME_SAMPLES):
        part, content = sound[start : start + FRAME_SAMPLES], io.BytesIO()
        with wave.open(content, "wb") as frame:
            frame.setparams((1, 2, RATE_HZ, len(part), "NONE", ""))
            frame.writeframes(part.tobytes())
        found.append(((start + len(part)) / RATE_HZ, content.getvalue()))
    return found
