"""Runs Piper's neural voices with ONNX Runtime. Piper's own package is under the GPL, and is not used."""

import json
import re
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tutti_simulators import espeak
from tutti_simulators.audio import Sound, levelled, resampled

_REPOSITORY = "rhasspy/piper-voices"
NAME = re.compile(r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>x_low|low|medium|high)")
_CLAUSE = re.compile(r"(.+?)(?:([,.;:?!])[,.;:?!]*(?:\s+|$)|$)", re.DOTALL)
_NEEDS_EXTRA = "neural voices need the extra `voices`: pip install 'tutti-ttt[voices]'"


@lru_cache(maxsize=64)
def downloaded(name: str) -> Path:
    """The hub is asked only for what its client has not kept."""
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError:
        raise ValueError(_NEEDS_EXTRA) from None
    locale, speaker, quality = name.split("-")
    path = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    files = (path, f"{path}.json")
    kept = [try_to_load_from_cache(_REPOSITORY, file) for file in files]
    try:
        found = (
            kept if all(isinstance(each, str) for each in kept) else [hf_hub_download(_REPOSITORY, f) for f in files]
        )
    except Exception as error:  # those of its HTTP client have no common base with its own
        raise ValueError(f"cannot get the voice `{name}` from {_REPOSITORY}: {_first_line(error)}") from None
    return Path(found[0])


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@lru_cache(maxsize=1)  # each takes over 100 MB
def _loaded(model: Path) -> tuple[Any, dict[str, Any]]:
    try:
        import onnxruntime
    except ImportError:
        raise ValueError(_NEEDS_EXTRA) from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # so that the sums, and the sound, do not depend on the number of cores
    config = json.loads(Path(f"{model}.json").read_bytes())
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]), config


def spoken(text: str, model: Path, rate: float) -> tuple[Sound, str]:
    """Also returns espeak-ng's name for the voice's language."""
    try:
        session, config = _loaded(model)
        language, ids = config["espeak"]["voice"], config["phoneme_id_map"]
        # espeak-ng drops the punctuation, from which a voice takes its pauses and its tune.
        said = " ".join(espeak.phonemes(words, language) + (mark or ".") for words, mark in _CLAUSE.findall(text))
        known = [each for each in unicodedata.normalize("NFD", said) if each in ids]
        row = [number for each in ("^", *known) for number in (*ids[each], *ids["_"])] + ids["$"]
        given = {
            "input": np.array([row], np.int64),
            "input_lengths": np.array([len(row)], np.int64),
            # The first and last are how much is left to chance, which no seed of ours would reach.
            "scales": np.array([0, config.get("inference", {}).get("length_scale", 1) / rate, 0], np.float32),
            "sid": np.zeros(1, np.int64),
        }
        signal = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
        return levelled(resampled(signal.ravel().astype(float), config["audio"]["sample_rate"])), language
    except Exception as error:  # ONNX Runtime's have no other base
        if type(error) is ValueError:
            raise
        raise ValueError(f"{model} and its .json are not a Piper voice: {_first_line(error)}") from None
