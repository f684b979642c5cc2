"""How well whisper-base hears Tutti's speech: clean, and against the signal-to-noise ratio.

Needs the extra `voices`, and torch, transformers, jiwer and matplotlib. Nothing was tuned on these commands.
"""

import argparse
import io
import wave
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import jiwer
import numpy as np
import torch
from matplotlib import pyplot
from transformers import pipeline

from tutti_simulators import Body, Speech

VOICES = ("piper:en_US-john-medium", "piper:en_US-ljspeech-medium", "piper:en_GB-cori-high")
SNRS_DB = (-10, -5, 0, 5, 10, 15)
CONDITIONS: dict[str, dict[str, Any]] = {
    "car": {"noise": "car"},
    "babble": {"noise": "babble"},
    "babble, 2 m away, 0.4 s of echo": {"noise": "babble", "echo_s": 0.4, "distance_m": 2},
}
COMMANDS = [
    command.strip()
    for command in """
    dim the lamp in the hallway, lock the front door, open the bathroom window, raise the blinds halfway,
    make the living room warmer, switch off the television, start the washing machine, preheat the oven,
    is the back gate locked, water the plants in the garden, stop the vacuum cleaner, lower the heating upstairs,
    change the lights to blue, who is at the door, arm the alarm for the night, boil the kettle,
    how cold is the freezer, charge the car after midnight, draw the curtains, run the dishwasher later,
    navigate to the airport, find a parking space nearby, avoid the motorway, take the next exit,
    how much fuel is left, call my sister at work, defrost the rear window, where can I buy coffee,
    zoom in on the map, cancel the route, is there traffic ahead, warm up the driver's seat,
    read my latest message, when will we arrive, fold the mirrors, look for a cheaper hotel,
    share my location with David, check the oil level, go back to the main road, add a stop at the pharmacy,
    skip this song, turn the volume down, pause the movie, shuffle my workout playlist,
    who sings this track, resume the podcast, mute the speakers, rewind thirty seconds,
    tune in to the news, repeat the last album, enable subtitles, record the football match,
    find a comedy for the children, save this to my library, jump to the next chapter, connect my headphones,
    what is on tonight, increase the brightness, take a picture, show photos from last summer,
    wake me up at seven, remind me to pay the rent, add milk to the shopping list, what is on my calendar,
    move the meeting to Friday, send an email to the manager, delete the second reminder, book a table for four,
    will it snow this weekend, how windy is it outside, order a large pizza, track my package,
    translate this into Spanish, what is the capital of Australia, tell me a joke, start a new document,
    how many steps did I walk, snooze the alarm, answer the phone, do not disturb me until morning,
    select the green circle, drag this file into that folder, make it a little bigger, rotate the image to the left,
    undo the last change, copy these numbers, scroll to the bottom of the page, print both pages,
    highlight the first paragraph, draw a line between them, hide the toolbar, rename this layer,
    bring the chart to the front, measure the distance from here, group the small squares, paint the wall yellow,
    search for the latest report, go to the previous slide, empty the trash, log out of my account
    """.split(",")  # noqa: SIM905
]


def _heard(command: str, number: int, settings: dict[str, Any], voices: Sequence[str]) -> Any:
    """What an application would put together from the frames. The voices take turns."""
    chosen = Speech.settings_type.model_validate(
        settings | {"level": "device", "voices": [voices[number % len(voices)]]}
    )
    parts = []
    for sample in Speech(Body(), Random(number), chosen).render("say", text=command).samples[:-1]:
        with wave.open(io.BytesIO(sample.data["audio"])) as frame:
            parts.append(frame.readframes(frame.getnframes()))
    return np.frombuffer(b"".join(parts), np.int16).astype(np.float32) / 32768


def error_rate(whisper: Any, commands: Sequence[str], voices: Sequence[str] = VOICES, **settings: Any) -> float:
    """Both sides go through Whisper's own normaliser, by which `seven` and `7` are one word."""
    order = sorted(range(len(commands)), key=lambda number: number % len(voices))  # so each voice is loaded once
    results = whisper([_heard(commands[number], number, settings, voices) for number in order], batch_size=10)
    said = [whisper.tokenizer.normalize(commands[number]) for number in order]
    heard = [whisper.tokenizer.normalize(each["text"]) for each in results]
    rate = float(jiwer.wer(said, heard))
    print(f"{settings or voices}: {rate:.1%} of {len(' '.join(said).split())} words wrong", flush=True)
    for pair in (pair for pair in zip(said, heard, strict=True) if pair[0] != pair[1] and not settings):
        print("    {} -> {}".format(*pair), flush=True)
    return rate


def plot(whisper: Any, commands: Sequence[str], file: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    for label, settings in CONDITIONS.items():
        rates = [100 * error_rate(whisper, commands, snr_db=snr_db, **settings) for snr_db in SNRS_DB]
        axes.plot(SNRS_DB, np.fmin(rates, 100), "o-", label=label, clip_on=False)
    axes.set(xlabel="signal-to-noise ratio (dB)", ylabel="word error rate (%), cut off at 100", ylim=(0, 100))
    axes.set_title(f"whisper-base on Piper's voices, {len(commands)} commands a point")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["clean", "espeak", "plot"])
    parser.add_argument("--every", type=int, default=10, help="the plot takes one command in so many")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    options = {"language": "en", "num_beams": 1, "max_new_tokens": 20}
    whisper = pipeline("automatic-speech-recognition", model="openai/whisper-base", generate_kwargs=options)
    if arguments.what == "plot":
        plot(whisper, COMMANDS[:: arguments.every], Path(__file__).parents[1] / "docs" / "images" / "hearing.png")
    elif error_rate(whisper, COMMANDS, VOICES if arguments.what == "clean" else ["en-us"]) > 0.05:
        raise SystemExit("under 95% of the words were heard")


if __name__ == "__main__":
    main()
