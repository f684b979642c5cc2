"""The report, in a real browser."""

import pytest

from tests.rig.browser import chromium

HOSTILE = "</svg></title><script>alert(1)</script><img src=x onerror=alert(2)>"

pytestmark = pytest.mark.slow


@pytest.fixture
def look(tmp_path):
    """Opens the report, and afterwards requires that it asked for nothing and logged nothing."""
    with chromium() as browser:
        page, mishaps = browser.new_page(), []
        page.on("request", lambda request: request.url.endswith("report.html") or mishaps.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, mishaps.append)

        def opened():
            page.goto((tmp_path / "out/report.html").as_uri())
            return page

        yield opened
        assert mishaps == []


def test_a_failing_run_has_its_verdict_first_and_a_timeline_and_works_by_keyboard_and_in_the_dark(tutti, look):
    tutti("demo", "--virtual", "--fault", "wide-window", "--scenarios", 100, "--seed", 1, "--out", "out")
    page = look()
    assert page.inner_text("body").startswith("Failed Memo")
    finding = page.locator("article").first
    assert {"speech", "mouse", "expected", "outputs", "window, 500 ms"} <= set(
        finding.locator("svg text").all_text_contents()
    )
    assert [finding.locator(kind).count() for kind in (".wanted", ".unmet", ".received")] == [2, 1, 1]
    assert "window is 600 ms" in finding.inner_text()
    assert page.locator(".tree .chip.failed").first.inner_text() == "get"
    assert page.locator(".map polyline").count() > 3
    assert page.locator("#time figure").count() == 4
    while page.evaluate("document.activeElement.tagName") != "SUMMARY":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert finding.locator("table").first.is_visible()
    colours = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours[scheme] = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert colours["light"] != colours["dark"]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_text_from_a_model_or_an_application_stays_text(tutti, look):
    model = f"""event E = speech("a", text: "{HOSTILE}"); interaction a = E -> a; task T = a;
        on a begin expect reply.text = "", "{HOSTILE}"; end"""
    tutti("run", tutti.virtual_suite(model), "--out", "out")
    page = look()
    assert HOSTILE in page.locator(".facts").inner_text()
    assert page.locator("script, img").count() == 0


def test_a_soak_run_marks_its_trend(tutti, look):
    tutti("demo", "--virtual", "--fault", "slowdown", "--duration", "20m", "--concurrency", 3, "--out", "out")
    page = look()
    assert "Latency p50 rose" in page.inner_text("header")
    assert "Latency of replies" in page.locator("figcaption:has(.tag)").inner_text()


def test_a_run_with_no_verdict_says_why(tutti, look):
    tutti("run", tutti.suite(app="--die-after 1"), "--out", "out")
    assert look().inner_text("header").startswith("No verdict")
