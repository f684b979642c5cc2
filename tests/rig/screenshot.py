"""Takes a picture of a report: python -m tests.rig.screenshot REPORT PICTURE [HEIGHT [dark]]"""

import sys
from pathlib import Path

from tests.rig.browser import chromium

if __name__ == "__main__":
    report, picture, height, scheme = [*sys.argv[1:], *["0", "light"][len(sys.argv) - 3 :]]
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1060, "height": int(height) or 800}, color_scheme=scheme)
        page.goto(Path(report).absolute().as_uri())
        page.screenshot(path=picture, full_page=height == "0")
