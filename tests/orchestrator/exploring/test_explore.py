"""`tutti explore` in a real Chromium."""

import signal

import pytest

from tests.rig import needs
from tests.rig.browser import chromium
from tests.rig.website import website

pytestmark = pytest.mark.slow
SHOP = (needs.ROOT / "tests/data/shop.html").read_text()
TO_THE_VOUCHER = ["Catalogue", "Kettles", "Add to basket", "Check out", "Email", "Continue", "Use a voucher"]


@pytest.fixture
def site():
    needs.program("chromium")
    with website() as server:
        yield server


def explore(tutti, site, page, *options, steps=8, **environment):
    site.pages["/"] = page
    return tutti("explore", site.url, "--steps", steps, "--seed", 1, "--out", "out", "--json", *options, **environment)


def found(run):
    return {(finding["task"], finding["got"]) for finding in run.json["findings"]}


def test_an_error_five_screens_deep_is_found_replayed_reported_and_exported(tutti, site):
    run = explore(tutti, site, SHOP, steps=90)
    assert (run.status, found(run)) == (1, {("uncaught error", "TypeError: the voucher has no value")})
    [finding] = run.json["findings"]
    assert [move["action"]["label"] for move in finding["path"]] == TO_THE_VOUCHER
    assert len(run.json["exploration"]["screens"]) == 11

    again = tutti(*finding["replay"].split()[1:])
    assert (again.status, again.stdout.splitlines()[-1]) == (1, "The finding came back.")
    assert tutti("shrink", "out", finding["first_index"], "--json", "--budget", "6m").json["events"] == 7
    checked = tutti("check", "out/explored.ttt")
    assert (checked.status, "warning" in checked.stdout + checked.stderr) == (0, False)

    with chromium() as browser:
        page = browser.new_page()
        page.goto((tutti.folder / "out/report.html").as_uri())
        assert page.locator(".graph .site").count() == 11
        assert page.locator(".graph .site.failed text").all_text_contents() == ["Payment", 'touch "Continue"']
        assert page.locator(".heat image").count() == 6
        assert page.locator(".path li").count() == 7

    site.pages["/"] = SHOP.replace("throw new", "return new")
    assert tutti(*finding["replay"].split()[1:], "--json").json["came_back"] is False


def test_server_errors_and_rejected_promises_are_findings_and_a_missing_page_is_not(tutti, site):
    site.pages["/save"] = 503, {}
    page = """<button onclick="fetch('/save?token=hunter2')">Save</button><button onclick="fetch('/gone')">Load</button>
              <button onclick="Promise.reject(new Error('<b>no</b> luck'))">Roll</button>"""
    run = explore(tutti, site, page)
    assert found(run) == {
        ("server error", "GET /save was answered with 503"),
        ("uncaught error", "Error: <b>no</b> luck"),
    }
    report = (tutti.folder / "out/report.html").read_text()
    assert ("hunter2" in report, "<b>no</b>" in report) == (False, False)


def test_nothing_reaches_another_origin_until_it_is_allowed(tutti, site):
    with website() as other:
        site.pages["/away"] = 302, {"Location": f"{other.url}/redirected"}
        page = f"""<img src="{other.url}/picture" alt=""><a href="{other.url}/link">Out</a> <a href="/away">Away</a>
            <button onclick="window.open('{other.url}/popup')">Open</button>
            <button onclick="location = '{other.url}/script'">Go</button>
            <button onclick="new WebSocket('{other.url.replace("http", "ws")}/socket')">Listen</button>"""
        run = explore(tutti, site, page)
        assert (run.status, other.asked, "/away" in site.asked) == (0, [], True)
        assert list(run.json["exploration"]["refused"]) == [other.url.removeprefix("http://")]
        tutti("explore", site.url, "--steps", 1, "--allow", other.url)
        assert "/picture" in other.asked


def test_every_kind_of_control_is_used(tutti, site):
    page = """<script>const tell = (what) => fetch('/did/' + what)</script>
        <select onchange="tell('select')"><option disabled selected>-<option>A</select>
        <input type="date" onchange="tell('date')"> <input type="checkbox" onchange="tell('box')">
        <div contenteditable oninput="tell('rich')">text</div> <span ondblclick="tell('double')">twice</span>
        <button onclick="confirm('Sure?') && tell('dialog')">Ask</button>
        <button disabled onclick="tell('no')">No</button>
        <iframe srcdoc="<button onclick='parent.fetch(`/did/frame`)'>In</button>"></iframe> <div id="host"></div>
        <svg width="200" height="40"><circle cx="20" cy="20" r="15" onclick="tell('svg')"/></svg>
        <script>host.attachShadow({mode: 'open'}).innerHTML = `<button onclick="tell('shadow')">Deep</button>`</script>
        <div style="height: 700px"></div><button onclick="tell('below')">Below</button>"""
    assert explore(tutti, site, page, steps=25).status == 0
    done = {path.removeprefix("/did/") for path in site.asked if path.startswith("/did/")}
    assert done == {"select", "date", "box", "rich", "double", "dialog", "frame", "shadow", "svg", "below"}


def test_an_error_while_loading_has_an_empty_path(tutti, site):
    run = explore(tutti, site, "<button>Hello</button><script>missing()</script>", steps=2)
    assert [(each["got"], each["path"]) for each in run.json["findings"]] == [
        ("ReferenceError: missing is not defined", [])
    ]


def test_a_page_that_cannot_be_read_is_not_blamed(tutti, site):
    run = explore(tutti, site, "<button>Hello</button><script>getComputedStyle = null</script>")
    assert (run.status, run.json["reason"].split(":")[0], found(run)) == (3, "cannot read the page", set())


def test_a_blank_page_does_not_pass(tutti, site):
    run = explore(tutti, site, "")
    assert (run.status, run.json["reason"].split(":")[0]) == (3, "nothing was checked")


def test_a_page_that_is_not_there_gives_no_verdict(tutti, site):
    run = explore(tutti, site, (404, {}))
    assert (run.status, run.json["reason"]) == (3, "cannot open the page: the server answered 404 Not Found")


def test_ctrl_c_reports_what_was_found(tutti, site):
    site.pages["/"] = "<button onclick=\"fetch('/pressed')\">Press</button>"
    run = tutti.start("explore", site.url, "--steps", 10_000, "--json").until(lambda: site.asked.count("/pressed") > 2)
    run.process.send_signal(signal.SIGINT)
    assert (run.wait().status, run.json["exploration"]["actions"] > 1) == (130, True)
    needs.eventually(lambda: not run.survivors())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["localhost:8000"], "must be like http://localhost:8000"),
        (["http://me:hunter2@127.0.0.1:1"], "credentials do not belong"),
        (["http://127.0.0.1:1", "--allow", "*"], "--allow must be like"),
        (["http://127.0.0.1:1", "--storage", "no.json"], "there is no file no.json"),
        (["http://127.0.0.1:1", "--browser", "no-browser"], "cannot start Chromium"),
    ],
)
def test_a_wrong_command_is_named(tutti, arguments, cause):
    run = tutti("explore", *arguments)
    assert (run.status, cause in run.stderr, "hunter2" in run.stderr) == (2, True, False)
