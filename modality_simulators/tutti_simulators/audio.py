"""Sound as arrays: read from WAV files, brought to one rate, mixed with noise and cut into frames."""

import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE_HZ = 16_000
FRAME_SAMPLES = 1024
HEADROOM = 0.6  # so that noise can be added without clipping
FULL_SCALE = 32768
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_LONGEST_S = 90  # of a file, that is read
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")

Sound = NDArray[np.int16]
Signal = NDArray[np.float64]  # on the same scale


def read_wav(path: Path) -> Signal:
    """As one channel at our rate. Python's `wave` reads no floats, nor before 3.12 most files of 24 bits."""
    try:
        with path.open("rb") as file:
            head, form = file.read(12), b""
            if (head[:4], head[8:]) != (b"RIFF", b"WAVE"):
                raise ValueError(f"{path} is not a WAV file")
            while (chunk := struct.unpack("<4sI", file.read(8)))[0] != b"data":
                after = file.tell() + chunk[1] + chunk[1] % 2
                form = file.read(40) if chunk[0] == b"fmt " else form
                file.seek(after)
            kind, channels, rate_hz, _, stride = struct.unpack_from("<HHIIH", form)
            kind = struct.unpack_from("<H", form, 24)[0] if kind == _EXTENSIBLE else kind
            width = stride // channels if channels and not stride % channels else 0
            if width not in {_PCM: (1, 2, 3, 4), _FLOAT: (4, 8)}.get(kind, ()) or not 4000 <= rate_hz <= 768_000:
                raise ValueError(f"{path} is compressed or damaged; save it as PCM or floats")
            # A program that writes to a pipe cannot go back to fill in the length.
            data = file.read(min(chunk[1] or 2**32, _LONGEST_S * rate_hz * stride, path.stat().st_size))
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except struct.error:
        raise ValueError(f"{path} is cut short or damaged") from None
    samples = _decoded(data[: len(data) - len(data) % stride], kind, width)
    if not np.isfinite(samples).all():
        raise ValueError(f"{path} has samples that are not numbers")
    return resampled(samples.reshape(-1, channels).mean(axis=1), rate_hz)


def _decoded(data: bytes, kind: int, width: int) -> Signal:
    if kind == _FLOAT:
        samples = np.frombuffer(data, f"<f{width}").astype(float) * FULL_SCALE
    elif width == 1:
        samples = (np.frombuffer(data, np.uint8).astype(float) - 128) * 256
    else:
        widened = np.pad(np.frombuffer(data, np.uint8).reshape(-1, width), ((0, 0), (4 - width, 0)))
        samples = widened.view("<i4").ravel() / 65536
    return np.asarray(samples, float)


def resampled(signal: Signal, rate_hz: int) -> Signal:
    length = max(FRAME_SAMPLES, round(len(signal) * RATE_HZ / rate_hz))
    if not signal.any():
        return np.zeros(length)
    # Through the spectrum, which drops what the lower rate cannot hold instead of folding it back.
    return np.fft.irfft(np.fft.rfft(signal)[: length // 2 + 1], length) * (length / len(signal))


def levelled(signal: Signal) -> Sound:
    return (signal * (HEADROOM * FULL_SCALE / (np.abs(signal).max() or 1))).astype(np.int16)


def power(sound: Sound | Signal) -> float:
    return float(np.mean(np.square(sound, dtype=float)))


def with_noise(sound: Sound, snr_db: float | None, seed: int, loop: NDArray[np.float32] | None = None) -> Sound:
    """The noise is white, or else a stretch of `loop`, whose power is 1."""
    if snr_db is None:
        return sound
    deviation = np.sqrt(power(sound)) / 10 ** (snr_db / 20)
    if loop is None:
        noise = np.random.default_rng(seed).normal(0, deviation, len(sound))
    else:
        noise = deviation * loop.take(np.arange(len(sound)) + seed % len(loop), mode="wrap")
    noisy: Sound = np.clip(sound + noise, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    return noisy


def frames(sound: Sound) -> list[tuple[float, bytes]]:
    """Each is a WAV file of its own, with the time at which its last sample is heard."""
    found = []
    for start in range(0, len(sound), FRAME_SAMPLES):
        size = len(part := sound[start : start + FRAME_SAMPLES].tobytes())
        header = _HEADER.pack(b"RIFF", 36 + size, b"WAVEfmt ", 16, _PCM, 1, RATE_HZ, 2 * RATE_HZ, 2, 16, b"data", size)
        found.append(((start + size // 2) / RATE_HZ, header + part))
    return found
