"""The kinds of value that several of a suite's tables share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from tutti.errors import did_you_mean
from tutti.language.words import seconds


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    found: Path = (info.context or {}).get("folder", Path()) / path.expanduser()
    if not found.is_file():
        fix = did_you_mean(found.name, [each.name for each in found.parent.glob(f"*{found.suffix}")][:1000])
        raise ValueError(f"there is no file {found}" + (f"; {fix}" if fix else ""))
    return found


def _duration(value: Any) -> float:
    return seconds(str(value))


File = Annotated[Path, AfterValidator(_existing_file)]
Seconds = Annotated[float, BeforeValidator(_duration), Field(gt=0)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
