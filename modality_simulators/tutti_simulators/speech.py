"""A speaker and a speech recogniser."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import pydantic

from tutti_simulators.body import Body
from tutti_simulators.simulator import RAW, RECOGNISED, Argument, Block, Field, Sample, Settings, Simulator, recognised

if TYPE_CHECKING:  # they bring NumPy, which only audio needs
    from tutti_simulators.studio import Manner, Studio

PARTIAL = "partial"
_ONSET_S = 0.12
_CHARACTERS_PER_S = (13, 19)  # about 140 to 200 words a minute
_SUBSTITUTED, _DELETED = 0.65, 0.25  # of errors; the rest are insertions
_FILLERS = ("uh", "a", "the", "and", "to")
_LIKE_SOUNDS = dict(zip("bpdtgkmnfvszlraeiou", "pbtdkgnmvfzsrleieuo", strict=True))
_SMALL_TALK = {"hello": ["hello"], "lights_on": ["turn on the kitchen light"], "put": ["put that there"]}

Texts = Annotated[list[str], pydantic.Field(min_length=1)]


@lru_cache(maxsize=1024)
def _unclear_places(word: str) -> tuple[int, ...]:
    """Of the letters that can be taken for others."""
    return tuple(place for place, letter in enumerate(word) if letter.lower() in _LIKE_SOUNDS)


def _timed(words: list[str], duration_s: float) -> list[dict[str, Any]]:
    """Each word takes a share of the time by its length."""
    timed, start_s, behind, whole = [], 0.0, 0, len(" ".join(words)) + 1
    for word in words:
        behind += len(word) + 1
        end_s = round(duration_s * behind / whole, 3)
        timed.append({"word": word, "start_s": start_s, "end_s": end_s})
        start_s = end_s
    return timed


def _aligned(words: list[str], places: Sequence[int], spans: Sequence[tuple[float, float]]) -> list[dict[str, Any]]:
    """Each word has the span of the one that was said at its place. An inserted one takes the first half of that."""
    timed: list[dict[str, Any]] = []
    for number, (word, place) in enumerate(zip(words, places, strict=True)):
        start_s, end_s = spans[place]
        if number and places[number - 1] == place:
            start_s = timed[-1]["end_s"] = round((start_s + end_s) / 2, 3)
        timed.append({"word": word, "start_s": start_s, "end_s": end_s})
    return timed


class SpeechSettings(Settings):
    profile: Literal["ideal", "human"] = pydantic.Field(
        default="human", description="`ideal` is always sure, and has no errors"
    )
    phrases: dict[str, Texts] = pydantic.Field(default={}, description="For an event with no `text`, ways to say it")
    word_error_rate: float = pydantic.Field(default=0, ge=0, le=1, description="Of `text`")
    partials: bool = pydantic.Field(default=False, description="Send an event `partial` after each word but the last")
    voices: Texts = pydantic.Field(default=["en-us"], description="[Who speaks](#audio); each person has one")
    rates: list[Annotated[float, pydantic.Field(ge=0.6, le=2)]] = pydantic.Field(
        default=[1.0], min_length=1, description="Of the audio, 0.6 to 2 times a voice's own; each person has one"
    )
    language: str = pydantic.Field(default="en-us", description="Of recordings, as espeak-ng names it")
    echo_s: float = pydantic.Field(default=0, ge=0, le=5, description="In which the room's echo falls by 60 dB")
    distance_m: float = pydantic.Field(default=0.3, ge=0.3, le=20, description="From the microphone")
    noise: str = pydantic.Field(default="white", description="`white`, `car`, `babble` or a WAV file")
    snr_db: float | None = pydantic.Field(default=None, ge=-20, le=120, description="Of the audio; by default no noise")
    _studio: "Studio | None" = None  # which copies share

    def studio(self) -> "Studio":
        if self._studio is None:
            from tutti_simulators.studio import Studio

            self._studio = Studio()
        return self._studio

    def using(self, studio: "Studio") -> "SpeechSettings":
        copy = self.model_copy()
        copy._studio = studio
        return copy

    def manners(self, voice: str, rate: float) -> list["Manner"]:
        """One for each speaker that the voice stands for."""
        from tutti_simulators.studio import DRY, Manner

        room = DRY if self.profile == "ideal" else (self.echo_s, self.distance_m)
        return [Manner(speaker, rate, self.language, room) for speaker in self.studio().speakers(voice)]

    def every_manner(self) -> list["Manner"]:
        return [manner for voice in self.voices for rate in self.rates for manner in self.manners(voice, rate)]


class Speech(Simulator):
    modality = "speech"
    settings_type = SpeechSettings
    settings: SpeechSettings
    usual_level = "modality"
    arguments: ClassVar = {
        "text": Argument(
            str, "The words. By default one of `phrases`, or the event's name with spaces for underscores"
        ),
        "confidence": Argument(float, "The recogniser's confidence, in place of a drawn one", 0, 1),
    }
    fields: ClassVar = {
        "text": Field(str, "The words recognised"),
        "words": Field(list, "Each `word`, with its `start_s` and `end_s` in the utterance"),
        **RECOGNISED,
        "audio": Field(bytes, "Only in a raw sample: 64 ms as a WAV file, 16 kHz, 16 bits, mono", raw=True),
    }

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        super().__init__(body, noise, settings)
        self._characters_per_s = noise.uniform(*_CHARACTERS_PER_S)
        self._clarity = noise.uniform(15, 40)
        self._voice = noise.choice(self.settings.voices)

    @classmethod
    def prepare(cls, settings: Settings, texts: Sequence[str]) -> None:
        if isinstance(settings, SpeechSettings) and settings.level == "device" and not settings.studio().is_closed:
            phrases = [phrase for ways in (settings.phrases or _SMALL_TALK).values() for phrase in ways]
            said = [each.replace("_", " ") for each in texts] + phrases
            settings.studio().loop(settings.noise)
            settings.studio().stock(settings.every_manner(), said)

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        noise, settings = self.noise, self.settings
        said = arguments.get("text", noise.choice(settings.phrases.get(name) or (name.replace("_", " "),)))
        duration_s = round(_ONSET_S + len(said) / self._characters_per_s * noise.uniform(0.9, 1.1), 3)
        samples, spans = self._audio(said) if settings.level == "device" else ([], None)
        duration_s = samples[-1].offset_s if samples else duration_s
        heard = spoken = said.split()
        places: list[int] = []
        if settings.profile == "ideal":
            wrong, text, rival, drawn = False, said, said, 1.0
        else:
            heard = self._misheard(spoken, settings.word_error_rate, places) if settings.word_error_rate else spoken
            wrong = heard != spoken
            drawn = round(noise.betavariate(4.0 if wrong else self._clarity, 2.0), 3)
            if wrong:
                text, rival = " ".join(heard), said
            else:
                text, rival = said, " ".join([*heard[:-1], self._sound_alike(heard[-1])]) if heard else ""
        words = _timed(heard, duration_s) if spans is None else _aligned(heard, places or range(len(heard)), spans)
        candidates = (text,) if rival == text else (text, rival)
        best = recognised("text", candidates, arguments.get("confidence", drawn), duration_s)
        if settings.partials:
            for count, word in enumerate(words[:-1], 1):
                samples.append(Sample(word["end_s"], PARTIAL, {"text": " ".join(heard[:count])}))
            samples.sort(key=lambda sample: sample.offset_s)
        samples.append(Sample(duration_s, name, {"text": text, **best, "words": words}))
        return Block(self.modality, tuple(samples), {"text": said}, wrong)

    def improvise(self) -> Block | None:
        name, ways = self.noise.choice(list((self.settings.phrases or _SMALL_TALK).items()))
        return self.render(name, text=self.noise.choice(ways)).after(self.noise.uniform(0.3, 1))

    def slow_work(self, arguments: Mapping[str, Any]) -> Callable[[], object] | None:
        if self.settings.level == "device" and isinstance(text := arguments.get("text"), str):
            studio, manner = self.settings.studio(), self._manner()
            return partial(studio.take, text, manner) if studio.has_yet_to_make(text, manner) else None
        return None

    def _manner(self) -> "Manner":
        """It follows from traits that are drawn anyway, so a seed gives the same events with any rates and voices."""
        settings, (slowest, quickest) = self.settings, _CHARACTERS_PER_S
        rates, pace = sorted(settings.rates), (self._characters_per_s - slowest) / (quickest - slowest)
        manners = settings.manners(self._voice, rates[min(int(pace * len(rates)), len(rates) - 1)])
        return manners[int(self._clarity * 1e6) % len(manners)]

    def _audio(self, said: str) -> tuple[list[Sample], list[tuple[float, float]]]:
        """Also returns when each word is said."""
        from tutti_simulators import audio

        settings = self.settings
        take = (studio := settings.studio()).take(said, self._manner())
        snr_db = None if settings.profile == "ideal" else settings.snr_db
        sound = audio.with_noise(take.sound, snr_db, self.noise.getrandbits(64), studio.loop(settings.noise))
        return [Sample(at_s, RAW, {"audio": frame}) for at_s, frame in audio.frames(sound)], take.spans

    def _misheard(self, words: list[str], rate: float, places: list[int]) -> list[str]:
        """`places` gets, for each word heard, that of the word said."""
        heard, earlier = [], 0.0
        for place, word in enumerate(words):
            kind = self.noise.random() if self.noise.random() < rate else None
            # A deletion beside an insertion would be counted as one error, so of those only one kind comes.
            if kind is not None and kind >= _SUBSTITUTED:
                kind = earlier = earlier or kind
            if kind is None:
                heard.append(word)
            elif kind < _SUBSTITUTED:
                heard.append(self._sound_alike(word))
            elif kind >= _SUBSTITUTED + _DELETED:
                heard += [self.noise.choice(_FILLERS), word]
            places += [place] * (len(heard) - len(places))
        return heard

    def _sound_alike(self, word: str) -> str:
        if not (places := _unclear_places(word)):
            return f"{word}s"
        place = self.noise.choice(places)
        return word[:place] + _LIKE_SOUNDS[word[place].lower()] + word[place + 1 :]
