"""Findings as Playwright tests."""

import ast
import json
import re
import subprocess
from dataclasses import replace

import pytest
from hypothesis import example, given, settings, strategies as st

from tests.rig import needs
from tests.rig.saved_tests import run_saved
from tests.rig.website import website
from tutti.dispatch.web_target import Target
from tutti.errors import NoVerdict
from tutti.exploring.chromium import chromium
from tutti.exploring.discretion import DiscreetTab
from tutti.exploring.exporting.calls import Call, call, literal, written
from tutti.exploring.exporting.locators import locator_of
from tutti.exploring.exporting.scribe import take_down
from tutti.exploring.exporting.script import Script, Step
from tutti_agents.explorer import CRASH, SERVER_ERROR, UNCAUGHT_ERROR, Move, Trouble
from tutti_agents.runtime import Mask

NASTY = '"\'`${1}\\ """ */ {{ 1 }} </script>\n\r\0\u2028\u202e\ud800\U000e0001é😀'
NOWHERE = Target(url="http://127.0.0.1:1/")


@pytest.fixture
def site():
    needs.program("chromium")
    with website() as server:
        server.target = Target(url=f"{server.url}/")
        yield server


def click(text):
    return Step([(call("get_by_text", text), call("click"))])


def test_a_call_is_written_as_each_language_has_it():
    row = call("locator", "iframe"), Call("content_frame"), call("filter", has_text="Tea")
    chain = (*row, call("drag_to", (call("get_by_text", "Bin", exact=True),), target_position={"x": 1, "y": 2}))
    assert written(chain, "python") == (
        'page.locator("iframe").content_frame.filter(has_text="Tea")'
        '.drag_to(page.get_by_text("Bin", exact=True), target_position={"x": 1, "y": 2})'
    )
    assert written(chain, "javascript") == (
        'page.locator("iframe").contentFrame().filter({ hasText: "Tea" })'
        '.dragTo(page.getByText("Bin", { exact: true }), { targetPosition: { x: 1, y: 2 } })'
    )


@settings(max_examples=20)
@given(st.text())
@example(NASTY)
def test_any_text_stays_text_in_python(text):
    script = Script(NOWHERE, Trouble(UNCAUGHT_ERROR, text), 1, answers={text: text})
    script.steps.append(click(text))
    nodes = list(ast.walk(ast.parse(next(iter(script.files().values())))))
    assert {text, f"uncaught error: {text}"} <= {each.value for each in nodes if isinstance(each, ast.Constant)}


def test_any_text_stays_text_in_javascript():
    program = f"console.log(JSON.stringify({literal({NASTY: [NASTY]}, 'javascript')}))"
    assert json.loads(subprocess.check_output([needs.program("node"), "-e", program])) == {NASTY: [NASTY]}


def test_other_known_errors_are_ignored_but_never_its_own_or_a_crash():
    messages = ["Error: no row (12)", "Error: no", "Error: no [secret]", "Error: token [secret] is old"]
    others = [*(Trouble(UNCAUGHT_ERROR, each) for each in messages), Trouble(CRASH, "the page's process crashed")]
    ignored = Script(NOWHERE, Trouble(UNCAUGHT_ERROR, "Error: no cell"), 1, others=others).ignored()
    seen = ["Error: no row (7)", "Error: no", "Error: token abc is old", "Error: no cell", "the page's process crashed"]
    assert [any(re.match(each, message) for each in ignored) for message in seen] == [True] * 3 + [False] * 2


LOCATORS = {
    "<button id=it class=a>Save</button>": 'get_by_role("button", name="Save", exact=True)',
    "<label>Key <input id=it type=file></label>": 'get_by_label("Key", exact=True)',
    "<button id=it data-testid=basket>Basket (3)</button>": 'get_by_test_id("basket")',
    "<span id=it>More</span>": 'get_by_text("More", exact=True)',
    "<li>Tea <button>Delete</button><li>Milk <button id=it>Delete</button>": (
        'get_by_role("listitem").filter(has_text="Milk").get_by_role("button", name="Delete", exact=True)'
    ),
    "<button>Go</button><button id=it>Go</button>": 'get_by_role("button", name="Go", exact=True).nth(1)',
    "<button id=it>Log out hunter2</button>": 'get_by_role("button")',
    "<i></i><i id=it class=star></i>": 'locator("i.star")',
    "<p><template shadowrootmode=open><i></i><i id=it></i></template>": 'locator("body > p > i:nth-of-type(2)")',
    "<iframe title=Chat srcdoc='<a id=it href=#>Send</a>'></iframe>": (
        'get_by_title("Chat", exact=True).content_frame.get_by_role("link", name="Send", exact=True)'
    ),
}


@pytest.mark.slow
async def test_an_element_gets_the_most_readable_locator_that_means_it_alone(site):
    async with chromium(site.target) as browser:
        page, found = await browser.new_page(), {}
        for html in LOCATORS:
            await page.set_content(html)
            element = await page.frames[-1].query_selector("#it")
            await element.evaluate("(it) => it.removeAttribute('id')")
            found[html] = written(await locator_of(page, element, Mask("hunter2")), "python").removeprefix("page.")
    assert found == LOCATORS


# The error is behind a frame and a shadow root, and another comes with every visit, which is never fixed.
APP = """<script>const broken = %s, fail = (text) => { if (broken) throw new Error(text) }</script>
    <iframe srcdoc="<p><template shadowrootmode=open><input aria-label='Say &quot;hi&quot; \\'></template>"></iframe>
    <button onclick="const said = frames[0].document.querySelector('p').shadowRoot.firstChild.value;
        if (said && prompt('City?')) setTimeout(fail, broken.late ?? 0, 'cannot greet')">Greet</button>
    <button onclick="setTimeout(fetch, broken.late ?? 0, broken ? '/save' : '/')">Save</button>
    <button onclick="setTimeout(() => { for (const all = []; broken; ) all.push([...Array(1e5)]) })">Grow</button>
    <button onclick="setTimeout(() => { while (broken); }, 100)">Spin</button> <button disabled>Pay</button>
    <script>throw new Error('visit ' + Date.now())</script>"""
KINDS = {
    "Greet": Trouble(UNCAUGHT_ERROR, "Error: cannot greet"),
    "Save": Trouble(SERVER_ERROR, "GET /save was answered with 503"),
    "Grow": Trouble(CRASH, "the page's process crashed"),
    "Spin": Trouble(CRASH, "the page did not respond for 30 s"),
}


@pytest.mark.slow
async def test_each_kind_fails_while_broken_even_if_late_passes_once_fixed_and_needs_its_steps(site, tmp_path):
    def outcomes(page, *scripts):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        for name, text in (file for script in scripts for file in script.files().items()):
            (folder / name).write_text(text)
        site.pages["/"] = page
        by_language = run_saved(folder, TUTTI_BROWSER=str(small))
        return [[each[script.name()] for each in by_language.values()] for script in scripts]

    (small := tmp_path / "small").write_text('#!/bin/sh\nexec chromium --js-flags=--max-old-space-size=64 "$@"\n')
    small.chmod(0o755)
    site.pages |= {"/": APP % "true", "/save": (503, {})}
    async with chromium(site.target) as browser:
        await (tab := DiscreetTab(browser, site.target)).start()
        moves = {each.label: Move(each) for each in reversed(tab.screen.actions)}
        saying = replace(moves['Say "hi" \\'], text="hi")
        greet = await take_down(browser, site.target, [saying, moves["Greet"]], KINDS["Greet"])
        save = await take_down(browser, site.target, [moves["Save"]], KINDS["Save"])
        with pytest.raises(NoVerdict, match="did not come back"):
            await take_down(browser, site.target, [], KINDS["Save"])
    grow, spin = (  # as the explorer would wait half a minute for the second
        replace(save, trouble=KINDS[name], steps=[click(name)], late_s=1) for name in ("Grow", "Spin")
    )
    pay = replace(save, trouble=Trouble(UNCAUGHT_ERROR, "Error: no pay"), steps=[click("Pay")], patience_s=1)

    patient = [replace(each, late_s=60) for each in (greet, save, grow)]  # which end as soon as they fail
    reasons = "cannot greet", "answered with 503", "crashed", "Timeout"
    broken = outcomes(APP % "{late: 1000}", *patient, replace(spin, patience_s=2))
    assert [[reason in each for each in both] for reason, both in zip(reasons, broken)] == [[True, True]] * 4, broken
    *fixed, undone = outcomes(APP % "false", *(replace(each, late_s=0.2) for each in (greet, save, grow, spin)), pay)
    assert (fixed, ["Timeout" in each for each in undone]) == ([[None, None]] * 4, [True, True])
