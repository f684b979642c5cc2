"""What `tutti design` is asked for: which technique, and which way to print its cases."""

import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

from tutti.design import files, printing, tsl
from tutti.design.cases import Case
from tutti.design.predicates import predicate_tests
from tutti.errors import BadInput
from tutti.files import read_text
from tutti.language.analysis.drawing import Format
from tutti.language.source import json_for_terminal, printable


@dataclass(frozen=True, slots=True)
class Request:
    file: Path | None
    method: str | None
    strength: int | None
    form: str | None
    seed_rows: Path | None
    strict: bool
    predicate: str | None
    criterion: str | None
    epsilon: float | None
    scripts: bool
    environment: list[str] | None
    count: bool
    draw: str | None
    json: bool
    csv: bool

    def answer(self) -> None:
        if (self.file is None) == (self.predicate is None):
            raise BadInput("give a FILE or --predicate, and not both")
        if self.json + self.csv + self.count + bool(self.draw) > 1:
            raise BadInput("choose one of --json, --csv, --count and --draw")
        if self.file is None and (self.method or self.strength or self.form or self.draw):
            raise BadInput("--method, --strength, --format and --draw are for a FILE; a predicate takes --criterion")
        if (self.seed_rows or self.strict) and (self.file is None or files.format_of(self.file, self.form) != "pict"):
            raise BadInput(f"{'--seed-rows' if self.seed_rows else '--strict'} is for a PICT model; leave it out")
        if self.file is not None and (self.criterion or self.epsilon is not None):
            raise BadInput("--criterion and --epsilon are for --predicate; a FILE takes --method")
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = lambda message, *_, **__: print(printable(f"warning: {message}"), file=sys.stderr)
            self._print()

    def _print(self) -> None:
        file = self.file
        is_tsl = file is not None and files.format_of(file, self.form) == "tsl"
        if file and self.draw:
            print(files.graph_in(file).drawing().render(Format(self.draw)))
        elif (
            file
            and is_tsl
            and self.count
            and not self.strength
            and (count := tsl.count_frames(read_text(file), str(file)))
        ):
            print(count)
        elif self.count:
            print(len(self._cases()))
        elif self.scripts or self.environment:
            self._print_scripts(
                self.environment or (tsl.environment_of(read_text(file), str(file)) if file and is_tsl else [])
            )
        elif self.json:
            sys.stdout.writelines(_json(printing.as_json(case)) for case in self._cases())
        else:
            (printing.write_csv if self.csv else printing.write_table)(self._cases(), sys.stdout)

    def _cases(self) -> list[Case]:
        if self.file is None:
            return predicate_tests(self.predicate or "", self.criterion or "bro", self.epsilon)
        return files.load(
            self.file, self.method, self.strength, self.form, seed_rows=self.seed_rows, strict=self.strict
        )

    def _print_scripts(self, environment: list[str]) -> None:
        if not environment:
            raise BadInput(
                "name each category of the environment with --environment, or put them under `Environments:`"
            )
        groups = tsl.scripts(self._cases(), environment)
        if self.csv:
            printing.write_csv([case for _, cases in groups for case in cases], sys.stdout)
        for number, (shared, cases) in enumerate(groups * (not self.csv), 1):
            if self.json:
                sys.stdout.write(_json({"environment": shared, "cases": list(map(printing.as_json, cases))}))
            else:
                set_up = "; ".join(f"{name}: {'any' if value is None else value}" for name, value in shared.items())
                print("\n" * (number > 1) + printable(f"Script {number}, with {set_up}"))
                printing.write_table(cases, sys.stdout)


def _json(value: object) -> str:
    return json_for_terminal(json.dumps(value, ensure_ascii=False, default=str)) + "\n"
