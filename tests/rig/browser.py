"""A real Chromium that contacts nobody."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.rig import needs


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=needs.program("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
