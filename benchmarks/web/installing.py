"""`python -m benchmarks.web.installing` puts the applications into `$TUTTI_WEBAPPS`, or else a folder of `peers`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PEERS = ROOT / "benchmarks" / "peers"
INSTALLED = Path(os.environ.get("TUTTI_WEBAPPS") or PEERS / "installed").absolute()
MODULES, PYTHON, DATA = INSTALLED / "node_modules", INSTALLED / "venv/bin/python", INSTALLED / "data"
SITES = ("shop", "tracker")  # modules of `peers`, each with `prepare` and `application`


def _run(*command: object, folder: Path = INSTALLED) -> None:
    subprocess.run(list(map(str, command)), cwd=folder, check=True)


def main() -> None:
    INSTALLED.mkdir(parents=True, exist_ok=True)
    shutil.copy(PEERS / "package.json", INSTALLED)
    _run("npm", "install", "--silent", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts")
    wiki = MODULES / "tiddlywiki"
    _run("node", wiki / "tiddlywiki.js", wiki / "editions/empty", "--output", wiki / "built", "--build", "index")
    _run(sys.executable, "-m", "venv", INSTALLED / "venv")
    _run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", PEERS / "requirements-web.txt")
    for site in SITES:
        shutil.rmtree(DATA / site, ignore_errors=True)
        (DATA / site).mkdir(parents=True)
        _run(PYTHON, "-m", "benchmarks.peers.counted_server", "prepare", site, DATA / site, folder=ROOT)


if __name__ == "__main__":
    main()
