"""Runs the Playwright tests that Tutti has saved, as their user would, and without Tutti."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from tests.rig import needs

MODULES = needs.ROOT / "tests/rig/playwright_test/node_modules"
_WITHOUT_TUTTI = (
    "import sys, pytest; sys.modules.update(tutti=None, tutti_agents=None); "
    "pytest.main(['-p', 'no:cacheprovider', '--junit-xml', 'python.xml'])"
)


def run_saved(folder, **environment):
    """By language and then by file, in the order of their names: why each test failed, or None if it passed."""
    if not MODULES.exists():
        needs.lacking(f"`npm install` has not been run in {MODULES.parent.relative_to(needs.ROOT)}")
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(MODULES)
    commands = {
        "python": [sys.executable, "-c", _WITHOUT_TUTTI],
        "javascript": [needs.program("node"), MODULES / ".bin/playwright", "test", "--reporter=junit", "--workers=1"],
    }
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PLAYWRIGHT_JUNIT_OUTPUT_FILE": "javascript.xml"}
    environment |= {"PLAYWRIGHT_NO_COPY_PROMPT": "1"}  # or a page that hangs is asked for its text
    for process in [subprocess.Popen(each, cwd=folder, env=os.environ | environment) for each in commands.values()]:
        process.wait()
    return {language: _outcomes(folder / f"{language}.xml") for language in commands}


def _outcomes(path):
    outcomes = {}
    for case in ElementTree.parse(path).iter("testcase"):
        name = case.get("classname").removeprefix("test_").removesuffix(".spec.js")
        outcomes[name] = next(
            (each.get("message") for each in case if each.tag in ("failure", "error", "skipped")), None
        )
    return outcomes
