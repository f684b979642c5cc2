"""Prints the tasks of each scenario."""

import sys
from pathlib import Path

import orjson

from tutti import limits
from tutti.errors import Exit
from tutti.language.generation import Generator
from tutti.language.source import json_for_terminal, printable
from tutti.seeds import first_seed
from tutti.suite.models import load_model


def print_tasks(model: Path, scenarios: int, seed: int | None, max_steps: int | None, *, json: bool) -> Exit:
    compiled, loaded = load_model(model)
    given = (seed, loaded.suite.run.seed if loaded else None)
    seed = first_seed(*given)
    if seed not in given:
        print(f"seed {seed}", file=sys.stderr)
    max_steps = max_steps or (loaded.suite.run.max_steps if loaded else limits.DEFAULT_STEPS)
    generator = Generator(compiled.program)
    if loaded is not None:
        generator = Generator(compiled.program, loaded.body(), simulators=loaded.simulators, rows=loaded.rows)
    errors: dict[int, str] = {}
    write = sys.stdout.buffer.write
    for index in range(scenarios):
        walk = generator.walk(seed, index, max_steps)
        line: dict[str, object] = {"index": index, "tasks": walk.tasks}
        note = "  (cut at the limit on steps)" if walk.truncated else ""
        if walk.waits_for:
            line["waits_for"] = walk.waits_for
            note = f"  (waits for {' or '.join(walk.waits_for)})"
        if walk.error:
            line["error"] = walk.error.message
            note = f"  (error: {walk.error.message})"
            errors.setdefault(walk.error.line, f"{walk.error.message}, first in scenario {index}")
        text = orjson.dumps(line).decode() if json else f"{index}: {' '.join(walk.tasks)}{note}"
        write(f"{text if text.isprintable() else (json_for_terminal if json else printable)(text)}\n".encode())
    for number, message in errors.items():
        compiled.source.error(compiled.source.whole_line(number), message)
    if errors:
        compiled.source.warnings.clear()
        print(compiled.source.report(), file=sys.stderr)
        return Exit.NO_VERDICT
    return Exit.PASSED
