"""An exploration in real browsers outlives their death and its own, and keeps no secret."""

import json

import psutil
import pytest

from tests.rig import needs
from tests.rig.command import rows
from tests.rig.website import website
from tutti.dispatch.web_target import Target
from tutti.errors import BadInput
from tutti.exploring.discretion import mask_for

PASSWORD, COOKIE = "hunter2-of-old", "a1" + "SessionToken" * 8
PAGE = f"""<h1>Hello {PASSWORD}</h1><button onclick="throw new Error('stale ' + document.cookie)"></button>
    <button onclick="throw new Error('not {PASSWORD}')">Forget {PASSWORD}</button>
    <script>document.querySelector('button').append(document.cookie); onclick = () => fetch('/pressed')</script>"""


def storage(path, *values, stored=""):
    cookie = {"domain": "127.0.0.1", "path": "/", "expires": -1, "httpOnly": False, "secure": False, "sameSite": "Lax"}
    cookies = [{"name": f"c{number}", "value": value, **cookie} for number, value in enumerate(values)]
    origins = [{"origin": "http://127.0.0.1", "localStorage": [{"name": "kept", "value": stored}]}] * bool(stored)
    path.write_text(json.dumps({"cookies": cookies, "origins": origins}))
    return path


def test_tokens_of_cookies_and_storage_are_masked_even_if_cut_short_and_settings_are_not(tmp_path):
    kept = json.dumps({"token": "eyJhbGciOiJIUzI1NiJ9.e30", "note": "Buy milk"})
    target = Target(url="", storage=storage(tmp_path / "it.json", COOKIE, "s%3A123456", "accepted", stored=kept))
    text = f"{COOKIE[:30]} s:123456 eyJhbGciOiJIUzI1NiJ9.e30 accepted Buy milk"
    assert mask_for(target).text(text) == "[secret] [secret] [secret] accepted Buy milk"
    target.storage.write_text("[]")
    with pytest.raises(BadInput, match="does not hold cookies"):
        mask_for(target)


@pytest.mark.slow
def test_killed_browsers_are_replaced_and_a_killed_run_is_finished_with_its_findings_and_tests(tutti):
    def summary():
        [[text]] = rows(out, "SELECT summary FROM run") or [[None]]
        return json.loads(text or '{"findings": []}')

    needs.program("chromium")
    out, login = tutti.folder / "out", {"TUTTI_HTTP_USERNAME": "me", "TUTTI_HTTP_PASSWORD": PASSWORD}
    options = "--browsers", 2, "--storage", storage(tutti.folder / "cookies.json", COOKIE), "--out", "out", "--save"
    with website() as site:
        site.pages["/"] = PAGE
        first = tutti.start("explore", site.url, "--steps", 100_000, *options, **login)
        first.until(lambda: len(summary()["findings"]) == 2)
        driver = psutil.Process(first.process.pid).children()[0]
        driver.children()[0].kill()
        first.until(lambda: summary()["incidents"])
        first.family.update(psutil.Process(first.process.pid).children(recursive=True))
        first.process.kill()
        needs.eventually(lambda: not first.survivors())
        assert "`tutti resume out` finishes it" in tutti("report", "out").stderr

        steps = summary()["exploration"]["actions"] + 3
        second = tutti("resume", "out", "--steps", steps, "--browsers", 1, "--json", **login)
        assert (second.status, second.json["exploration"]["actions"]) == (1, steps)
        assert {each["got"] for each in second.json["findings"]} == {"Error: stale c0=[secret]", "Error: not [secret]"}
        ended = second.json["scenarios"]["passed"] + second.json["scenarios"]["failed"]
        assert rows(out, "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(ended)]

        saved = {path: path.read_text() for path in (out / "tests").iterdir()}
        assert sorted(path.suffix for path in saved) == [".js", ".js", ".py", ".py"]
        shrunk = tutti("shrink", "out", second.json["findings"][0]["first_index"], "--save", **login)
        assert (shrunk.status, "Saved as out/tests/test_uncaught_error_" in shrunk.stderr) == (1, True)
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert [word for word in (b"hunter", b"SessionToken") if word in written] == []
