"""The program espeak-ng, for sound and for phonemes. It is under the GPL, so it is run and never linked."""

import re
import shutil
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np

from tutti_simulators.audio import HEADROOM, Sound, read_wav

_WORDS_PER_MINUTE = 150


def _run(text: str, voice: str, *options: str) -> str:
    if (program := shutil.which("espeak-ng")) is None:
        raise ValueError("speech at device level needs the program espeak-ng; install it, or use level `modality`")
    command = [program, "--stdin", "-b1", f"-v{voice}", *options]
    # `[[` would begin phoneme codes.
    done = subprocess.run(command, input=text.replace("[", " ").encode() + b"\n", capture_output=True, check=False)
    if done.returncode:
        raise ValueError(
            f"espeak-ng cannot speak with the voice `{voice}`: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout.decode(errors="replace")


@lru_cache(maxsize=512)
def spoken(text: str, voice: str, rate: float = 1.0) -> Sound:
    with tempfile.TemporaryDirectory() as folder:
        # -z: no pause at the end
        _run(text, voice, f"-s{round(_WORDS_PER_MINUTE * rate)}", "-z", "-w", str(file := Path(folder) / "raw.wav"))
        return (read_wav(file) * HEADROOM).astype(np.int16)


def phonemes(text: str, voice: str) -> str:
    """In the IPA, without the marks that a change of language leaves."""
    return " ".join(re.sub(r"\([\w-]+\)", "", _run(text, voice, "-q", "--ipa")).split())
