"""A run of Memo, the example that comes with Tutti, with one of its seeded faults or with none."""

import tomllib
from dataclasses import replace
from pathlib import Path

from tutti import bundled
from tutti.dispatch.options import Options
from tutti.errors import BadInput, Exit, did_you_mean
from tutti.results.showing import Showing
from tutti.runs.start import start_run


def run_demo(fault: str | None, options: Options, showing: Showing, out: Path | None, messages: Path | None) -> Exit:
    folder = bundled.example("memo")
    if fault is not None:
        faults = tomllib.loads((folder / "faults.toml").read_text(encoding="utf-8"))
        for unknown in (name for name in fault.split(",") if name not in faults):
            listed = "".join(f"\n  {name:<14} {each['defect']}" for name, each in faults.items())
            raise BadInput(f"unknown fault `{unknown}`; {did_you_mean(unknown, faults) or 'choose one'}{listed}")
        if options.no_app:
            raise BadInput("--fault starts Memo with a defect, so it does nothing with --no-app; leave one out")
        options = replace(options, app_arguments=(("fault", fault),))
    return start_run(folder, options, showing, out, messages)
