"""The examples that come with Tutti."""

import shlex
import shutil
from pathlib import Path

from tutti.errors import BadInput, did_you_mean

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
    files = sorted(file for file in example(name).iterdir() if file.is_file())
    try:
        if taken := [file.name for file in files if (folder / file.name).exists()]:
            raise BadInput(f"{folder} already has {', '.join(taken)}; nothing was written")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
    print(f"Wrote {', '.join(file.name for file in files)}. Next: {_next_commands(files, folder)}")


def _next_commands(files: list[Path], folder: Path) -> str:
    """An example may have an application to install, and a script that runs it."""
    scripts = {file.name: f"sh {shlex.quote(str(folder / file.name))}" for file in files}
    run = scripts.get("run.sh", f"tutti run {shlex.quote(str(folder))}")
    return f"{scripts['install.sh']} && {run}" if "install.sh" in scripts else run
