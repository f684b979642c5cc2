"""What a file of weights says of itself. It is in safetensors, which holds only numbers and text."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from tutti.errors import BadInput
from tutti.learning.traces import Step
from tutti_agents.explorer import Element, Learned

NetworkName = Literal["elements", "compact", "published"]
USUAL_RATE = 0.1
_KEY = "tutti"


class Provenance(BaseModel):
    format: Literal[1, 2] = 1  # only `elements` has a second
    network: NetworkName
    epochs: int
    seed: int
    batches: int = 0
    families: dict[str, int]  # with how many steps it learnt from
    tag_rates: dict[str, float]  # for the baseline that goes by tags

    def as_metadata(self) -> dict[str, str]:
        return {_KEY: self.model_dump_json()}


def read_provenance(path: Path) -> Provenance:
    try:
        with safe_open(path, "numpy") as file:
            return Provenance.model_validate_json((file.metadata() or {}).get(_KEY, ""))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or 'there is no such file'}") from None
    except (SafetensorError, ValidationError):
        raise BadInput(f"{path} was not written by this version's `tutti explorer train`") from None


def read_weights(path: Path | None) -> bytes | None:
    """For exploring, which must be quick and does without PyTorch."""
    if path is None:
        return None
    if (network := read_provenance(path).network) != "elements":
        raise BadInput(f"{path} holds the `{network}` network, which only `rank` and `evaluate` take")
    try:
        Learned(weights := path.read_bytes())
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None
    return weights


def tag_of(element: Element) -> str:
    return f"{element.tag} {int(element.interactive)}"


def tag_rates(steps: Iterable[Step]) -> dict[str, float]:
    """How often an element was chosen when it was on the screen. That of a rare tag is drawn towards the usual."""
    seen, chosen = Counter[str](), Counter[str]()
    for deed in (step.deed for step in steps if step.deed.target >= 0):
        seen.update(map(tag_of, deed.view.elements))
        chosen[tag_of(deed.view.elements[deed.target])] += 1
    return {tag: round((chosen[tag] + 5 * USUAL_RATE) / (count + 5), 6) for tag, count in sorted(seen.items())}
