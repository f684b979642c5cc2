"""The kinds of value that several of a suite's tables share."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, ValidationInfo

from tutti.errors import did_you_mean
from tutti.files import read_text
from tutti.language.words import seconds
from tutti_agents.runtime import Function


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    found: Path = (info.context or {}).get("folder", Path())
    try:
        if (found := found / path.expanduser()).is_file():
            return found
        fix = did_you_mean(found.name, [each.name for each in found.parent.glob(f"*{found.suffix}")][:1000])
    except (OSError, RuntimeError) as error:
        raise ValueError(f"{str(path)[:80]} cannot be opened: {getattr(error, 'strerror', error)}") from None
    raise ValueError(f"there is no file {found}" + (f"; {fix}" if fix else ""))


def _duration(value: Any) -> float:
    return seconds(str(value))


def function_named(text: Any, info: ValidationInfo) -> Function:
    """Nothing is imported yet."""
    if not (found := re.fullmatch(r"(\w{1,60}(?:\.\w{1,60}){0,20}?)(?:\.py)?:(\w+)", str(text))):
        raise ValueError('this names a Python function, such as "my_module:my_function"')
    context = info.context or {}
    module, name, folder = found[1], found[2], context.get("folder", Path()).absolute()
    if not context.get("needs_code", True):
        return Function(module, name, str(folder))
    if (file := folder.joinpath(*module.split(".")).with_suffix(".py")).is_file():
        return Function(module, name, str(folder), str(file), read_text(file))
    if not (folder / (package := module.partition(".")[0])).is_dir() and find_spec(package) is None:
        raise ValueError(f"there is no file {file}, and no module `{package}` is installed")
    return Function(module, name, str(folder))


Code = Annotated[InstanceOf[Function], BeforeValidator(function_named)]
File = Annotated[Path, AfterValidator(_existing_file)]
SecondsOrNone = Annotated[float, BeforeValidator(_duration)]  # which is written as 0s
Seconds = Annotated[float, BeforeValidator(_duration), Field(gt=0)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
