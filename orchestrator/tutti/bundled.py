"""The examples that come with Tutti."""

import shlex
from pathlib import Path

from tutti.errors import BadInput, did_you_mean
from tutti.files import write_new

_PACKAGE = Path(__file__).parent


def examples() -> dict[str, Path]:
    # A wheel has them inside the package; a checkout has them at its top.
    folder = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"
    return {suite.parent.name: suite.parent for suite in sorted(folder.glob("*/tutti.toml"))}


def example(name: str) -> Path:
    known = examples()
    if name not in known:
        raise BadInput(f"unknown example `{name}`; {did_you_mean(name, known) or 'there are ' + ', '.join(known)}")
    return known[name]


def copy_example(name: str, folder: Path) -> None:
    files = {file.name: file.read_bytes() for file in sorted(example(name).iterdir()) if file.is_file()}
    write_new(folder, files)
    print(f"Wrote {', '.join(files)}. Next: {_next_commands(list(files), folder)}")


def _next_commands(names: list[str], folder: Path) -> str:
    """An example may have an application to install, and a script that runs it."""
    scripts = {name: f"sh {shlex.quote(str(folder / name))}" for name in names}
    run = scripts.get("run.sh", f"tutti run {shlex.quote(str(folder))}")
    return f"{scripts['install.sh']} && {run}" if "install.sh" in scripts else run
