"""People's traces: a JSON line for each step."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from tutti.errors import BadInput
from tutti_agents.explorer import HISTORY, MOST_ELEMENTS, Deed, Element, Kind, View, describe

_LONGEST_LINE = 1 << 20
_Length = Annotated[float, Field(ge=1)]


class Line(BaseModel, allow_inf_nan=False):
    """What was done may be left out of a step that is only to be ranked."""

    source: str = ""
    task: str = ""
    family: str = ""
    episode: str | int = ""
    step: int | None = None
    viewport: tuple[_Length, _Length]
    elements: Annotated[tuple[Element, ...], Field(max_length=MOST_ELEMENTS)]
    action: Kind | None = None
    x: float | None = None
    y: float | None = None
    target: int | None = None

    @model_validator(mode="after")
    def _target_is_an_element(self) -> Self:
        if self.target is not None and not -1 <= self.target < len(self.elements):
            raise ValueError(f"`target` is {self.target}, and there are {len(self.elements)} elements")
        return self


@dataclass(frozen=True)
class Step:
    family: str
    history: tuple[Deed, ...]
    deed: Deed

    @cached_property
    def features(self) -> NDArray[np.float32]:
        """Kept, since they cost far more than to learn from them."""
        return describe(self.deed.view, self.history)


def _lines(path: Path) -> Iterator[Line]:
    number = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, text in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
                if len(text) == _LONGEST_LINE:
                    raise BadInput(f"{path}:{number}: this line is longer than the limit of 1 MiB")
                if text.strip():
                    yield Line.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"`{'.'.join(map(str, first['loc']))}`: " if first["loc"] else ""
        raise BadInput(f"{path}:{number}: {where}{first['msg'].removeprefix('Value error, ')}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this file is not UTF-8 text; a compressed one must end in .gz") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_steps(paths: Iterable[Path]) -> Iterator[Step]:
    for path in paths:
        histories: dict[str | int, tuple[Deed, ...]] = {}  # by episode
        for line in _lines(path):
            point = None if line.x is None or line.y is None else (line.x, line.y)
            target = -1 if line.target is None else line.target
            deed = Deed(View(line.viewport, line.elements), line.action or Kind.TOUCH, point, target)
            history = () if line.step == 0 else histories.get(line.episode, ())
            yield Step(line.family, history, deed)
            histories[line.episode] = (*history, deed)[-HISTORY:]
