"""Finds all that a run's users will say aloud, and makes the sounds before it starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tutti.errors import BadInput
from tutti.language.generation import Generator
from tutti.suite.encodings import Problem
from tutti_agents.choices import Row
from tutti_agents.program import Program
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings
from tutti_simulators.speech import Speech, SpeechSettings

_SPEECH = Speech.modality
_MOST_STEPS, _MOST_STEPS_EACH = 100_000, 2000  # that are walked
_SPARE_SCENARIOS, _SPARE_TEXTS = 200, 100  # beyond the run's own, for what shrinking and saved cases may say
_MOST_TEXTS = 10_000


def _audible(simulators: Mapping[str, Settings], rows: Sequence[Row]) -> list[SpeechSettings]:
    """The settings that send audio, of the suite or of any of its designed cases."""
    distinct = {repr(row.settings.get(_SPEECH)): row for row in rows}.values()
    variants = [each.get(_SPEECH) for each in [row.simulators(simulators) for row in distinct] or [simulators]]
    return [each for each in variants if isinstance(each, SpeechSettings) and each.level == "device"]


def with_studio(
    simulators: dict[str, Settings], rows: Sequence[Row], folder: Path, wrong: list[Problem]
) -> dict[str, Settings]:
    """Files are then named from `folder`. Nothing is synthesised or downloaded yet."""
    if not _audible(simulators, rows):
        return simulators
    from tutti_simulators.acoustics import NOISES
    from tutti_simulators.studio import Studio

    usual = simulators.get(_SPEECH)
    usual = (usual if isinstance(usual, SpeechSettings) else SpeechSettings()).using(Studio(folder.absolute()))
    variants, keys = _audible(simulators := simulators | {_SPEECH: usual}, rows), ("simulators", _SPEECH)
    for each in variants:
        try:
            each.every_manner()
        except ValueError as error:
            wrong.append(((*keys, "voices"), f"`simulators.speech.voices`: {error}"))
        if each.noise not in ("white", *NOISES) and not (folder / each.noise).is_file():
            problem = f"`{each.noise}` is not `white`, `car` or `babble`, and there is no file {folder / each.noise}"
            wrong.append(((*keys, "noise"), f"`simulators.speech.noise`: {problem}"))
        elif each.noise != "white" and all(other.snr_db is None for other in variants):
            wrong.append(((*keys, "noise"), "`simulators.speech.noise` does nothing without `snr_db`"))
    return simulators


@dataclass(frozen=True, slots=True)
class Speaking:
    """What decides the words of a run's scenarios."""

    program: Program
    body: Body
    rows: tuple[Row, ...]
    seed: int
    scenarios: int | None  # None if time ends the run, or its scenarios
    max_steps: int
    dictated: Sequence[str] = ()  # by the explorer


def _written(program: Program, settings: SpeechSettings) -> Iterator[str | None]:
    """What the model's events say, with None for a text that is computed."""
    for event in program.named_events():
        if event.modality == _SPEECH and "text" in (written := dict(event.written)):
            yield written["text"]
        elif event.modality == _SPEECH:
            yield from settings.phrases.get(event.name) or [event.name.replace("_", " ")]


def _walked(
    speaking: Speaking, simulators: dict[str, Settings], usual: SpeechSettings, *, computes: bool
) -> tuple[list[str], list[str]]:
    """What the run's scenarios say if nothing replies, and what else some further ones do."""
    from tutti_simulators.studio import Studio
    from tutti_simulators.voices import ESPEAK

    asked: dict[str, None] = {}
    listening = simulators | {_SPEECH: usual.using(Studio(usual.studio().folder, asked=asked))}
    generator = Generator(speaking.program, speaking.body, None, listening, speaking.rows, lambda state, send: None)
    own, steps, needed = (speaking.scenarios or _MOST_STEPS) * computes, 0, None
    for index in count():
        needed = len(asked) if index == own else needed
        if steps > _MOST_STEPS or index == own + _SPARE_SCENARIOS:
            break
        steps += 1 + generator.walk(speaking.seed, index, min(speaking.max_steps, _MOST_STEPS_EACH)).steps
        if needed is None and len(asked) > _MOST_TEXTS:
            if all(each.speaker.kind == ESPEAK for each in usual.every_manner()):
                break  # the rest are made as they are said
            raise ValueError(f"at device level a run says at most {_MOST_TEXTS:,} different texts; draw from fewer")
    texts, needed = list(asked), len(asked) if needed is None or not computes else needed
    return texts[:needed], texts[needed : needed + _SPARE_TEXTS]


def with_sounds(simulators: dict[str, Settings], speaking: Speaking) -> dict[str, Settings]:
    """The same, holding every sound that can be foreseen."""
    usual, program = simulators.get(_SPEECH), speaking.program
    if not isinstance(usual, SpeechSettings) or not _audible(simulators, speaking.rows):
        return simulators
    from tutti_simulators.studio import Studio

    studio = Studio(usual.studio().folder)
    stocked = simulators | {_SPEECH: usual.using(studio)}
    # A branch that only a reply opens is never walked, and may say one of these.
    parts = [text for event in program.named_events() if event.modality == _SPEECH for text in event.texts]
    try:
        walked, spare = _walked(speaking, simulators, usual, computes=None in _written(program, usual))
        for settings in _audible(stocked, speaking.rows):
            listed = [text for ways in settings.phrases.values() for text in ways]
            needed = [text for text in (*_written(program, settings), *listed, *speaking.dictated) if text is not None]
            studio.loop(settings.noise)
            studio.stock(settings.every_manner(), [*needed, *walked], [*parts, *spare])
            shrunk = settings.model_copy(update={"profile": "ideal"})
            studio.stock(shrunk.every_manner(), [*needed, *walked], [*parts, *spare])
    except ValueError as error:
        raise BadInput(f"speech: {error}") from None
    studio.is_closed = True
    return stocked
