"""What the search does in a real Chromium, beyond clicking."""

import json
from random import Random

import pytest

from tests.rig import needs
from tests.rig.website import website
from tutti.dispatch.web_target import web_target
from tutti.exploring.chromium import chromium
from tutti.exploring.tab import Tab
from tutti_agents.explorer import Move, Search, ranking_named

pytestmark = pytest.mark.slow
TELL = "<!doctype html><script>const tell = (what) => setTimeout(() => { throw new Error(what) })</script>"


async def told(folder, page, wanted, steps):
    """What the page has told of, once that is all that is wanted."""
    needs.program("chromium")
    (folder / "page.html").write_text(TELL + page, encoding="utf-8")
    target, random, heard = web_target(str(folder / "page.html"), None, None, None), Random(1), set()
    async with chromium(target) as browser:
        await (tab := Tab(browser, target)).start()
        search = Search(tab.screen, ranking_named("learned", random), random, can_restart=True)
        while heard != wanted and (steps := steps - 1):
            await tab.act(tab.move_for(action := search.choose(), random))
            search.observe(action, tab.screen)
            heard.update(each.message.removeprefix("Error: ") for each in tab.troubles)
    return heard


async def test_it_hovers_drags_presses_keys_and_uploads(tmp_path):
    page = """<style>.menu > ul { display: none } .menu:hover > ul { display: block }</style>
        <div draggable="true" ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>
        <div ondragover="event.preventDefault()" ondrop="tell('drop')" style="height: 60px">Done</div>
        <canvas width="400" height="200" onpointermove="event.buttons && tell('draw')"></canvas>
        <input type="file" accept="image/*" onchange="createImageBitmap(this.files[0]).then(() => tell('picture'))">
        <input type="file" id="hid" accept=".json" hidden
            onchange="this.files[0].text().then(JSON.parse).then(() => tell('chooser'))">
        <button onclick="hid.click()">Import</button> <i aria-keyshortcuts="Alt+k"></i>
        <div class="menu">Products<ul><li><button onclick="tell('hover')">Kettles</button></ul></div>
        <script>addEventListener('keydown', (e) => {
            if (e.key === 'Delete' || (e.altKey && e.key === 'k')) tell(e.key) })</script>"""
    wanted = {"hover", "drop", "draw", "picture", "chooser", "Delete", "k"}
    assert await told(tmp_path, page, wanted, 120) == wanted


async def test_a_long_form_with_rules_and_a_complaint_of_its_own_is_accepted(tmp_path):
    page = r"""<form onsubmit="event.preventDefault(); check(this.elements)"><button type="reset">Start over</button>
        <p><label>Code <input required pattern="[A-Z]{2}\d{3}"></label>
        <p><label>Guests <input required type="number" min="60" max="90" step="15"></label>
        <p><label>Email <input name="first" required type="email"></label><b class="error" id="said"></b>
        <p><label>Confirm email <input name="second" required type="email"></label>
        <p><select required><option value="">Choose<option>Tea</select>
        <p><input type="radio" name="size" value="S" required><input type="radio" name="size" value="L">
        <div style="height: 1500px"></div>
        <p><label>Agree <input type="checkbox" required></label> <input type="file" required>
        <button>Book</button></form>
        <script>function check({first, second}) {
            said.textContent = /\d/.test(first.value) ? '' : 'That address is already taken';
            if (!said.textContent && first.value === second.value) tell('booked');
        }</script>"""
    assert await told(tmp_path, page, {"booked"}, 30) == {"booked"}


@pytest.mark.parametrize(("label", "sent"), [("Save", "session=new"), ("Log out", "session=old")])
async def test_a_fresh_start_has_the_session_that_the_server_gave_last(tmp_path, label, sent):
    needs.program("chromium")
    cookie = {"name": "session", "value": "old", "domain": "127.0.0.1", "path": "/"}
    (tmp_path / "storage.json").write_text(json.dumps({"cookies": [cookie]}))
    with website() as site:
        site.pages["/"] = f"""<button onclick="document.cookie = 'session=new'; document.cookie = 'a=b'">{label}"""
        async with chromium(target := web_target(site.url, None, tmp_path / "storage.json", None)) as browser:
            await (tab := Tab(browser, target)).start()
            await tab.act(Move(tab.screen.actions[0]))
            await tab.start()
        assert [each["Cookie"] for path, each in zip(site.asked, site.headers) if path == "/"] == ["session=old", sent]
