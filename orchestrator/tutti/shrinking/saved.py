"""Shrunk cases, in a folder beside the model. Every run plays them first."""

import asyncio
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tutti.errors import BadInput
from tutti.files import read_text, write_whole
from tutti.results.summary import Shrunk
from tutti.shrinking.playback import Replay
from tutti.shrinking.player import CasePlayer
from tutti_agents.choices import Case
from tutti_agents.judge import Result, Verdict

FORMAT = 1
STALE = "stale"


class SavedCase(BaseModel):
    format: int = FORMAT
    about: str = ""
    case: Case


def save(folder: Path, shrunk: Shrunk) -> Path:
    name = re.sub(r"[^\w-]+", "_", f"{shrunk.property}-{shrunk.task}")[:100]
    path = folder / f"{name}-{hashlib.sha256(repr(shrunk.case).encode()).hexdigest()[:6]}.json"
    try:
        folder.mkdir(exist_ok=True)
        write_whole(path, SavedCase(about=shrunk.message, case=shrunk.case).model_dump_json(indent=1) + "\n")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path


def read_saved(folder: Path | None) -> dict[str, Case]:
    cases = {}
    for path in sorted(folder.glob("[!.]*.json")) if folder else ():
        try:
            saved = SavedCase.model_validate_json(read_text(path))
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadInput(
                f"{path} is not a saved case: {' '.join([*map(str, problem['loc']), problem['msg']])}"
            ) from None
        if saved.format > FORMAT:
            raise BadInput(f"{path} has format {saved.format}, which needs a newer Tutti")
        cases[path.stem] = saved.case
    return cases


async def play_saved(cases: Mapping[str, Case], rehearsal: CasePlayer) -> dict[str, tuple[str, Result]]:
    async def play(case: Case) -> tuple[str, Result]:
        result = await rehearsal.play(cue := Replay(case), tries=4)
        is_whole = not cue.strayed and len(result.tasks) >= len(case.tasks())
        return STALE if result.verdict is Verdict.PASSED and not is_whole else result.verdict.value, result

    played = await asyncio.gather(*map(play, cases.values()))
    await rehearsal.see_if_alive()
    return dict(zip(cases, played, strict=True))
