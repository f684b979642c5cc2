"""`tutti lsp` in a process of its own, through pygls's client, Neovim's, and the extension for VS Code."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pygls.exceptions import JsonRpcException

from tests.rig import needs
from tests.rig.editor import editor as started
from tests.rig.needs import ROOT
from tests.rig.pages import blocks

MODEL = """var level: int;
// How far the lamp is.
event Walk = gps("fix", walk: level);
interaction move = Walk -> view;
interaction dim = complementary(Speech_dim, Gesture_point) -> dimmed;
interaction bare -> view;
task Main = move >> DIM >> bare;
on view begin level = half(reply.level); end
function half(level: int) returns(result: int) begin result = round(level / 2); end
"""


def at(before, after=""):
    assert MODEL.count(before + after) == 1
    return MODEL.replace(before + after, f"{before}${after}")


@pytest.fixture
async def editor(tmp_path):
    async with started(tmp_path, sys.executable, "-m", "tutti", "lsp", "--stdio") as made:
        yield made


async def test_errors_come_and_go_as_one_types_at_the_right_place_however_the_file_is_saved(editor):
    assert await editor.problems(MODEL) == []
    for text in (MODEL, "\ufeff" + MODEL.replace("\n", "\r\n"), MODEL.replace("\n", "\r"), f"/* \f\u2028 */{MODEL}"):
        assert await editor.problems(text.replace("move >>", "/* 😀 é */ mve >>")) == [
            ("mve", "Error", "unknown task `mve`; did you mean `move`?")
        ]
    assert [each[:2] for each in await editor.problems(MODEL.replace(" >> bare", ""))] == [("bare", "Warning")]
    assert len(await editor.problems("task x;\n" * 500)) == 20
    assert await editor.problems(MODEL) == []


async def test_the_suite_beside_a_model_gives_its_tables_and_errands(editor, tmp_path):
    model = "interaction a when (select count(*) from rooms) > 0; interaction hello; task T = a;"
    assert "unknown table" in (await editor.problems(model))[0][2]
    (tmp_path / "rooms.csv").write_text("name\nden\n")
    (tmp_path / "broken.toml").write_text("model = ")
    (tmp_path / "tutti.toml").write_text('model = "é m.ttt"\ntables.rooms = "rooms.csv"\nwire.ready.tasks = ["hello"]')
    assert await editor.problems(model) == []


async def test_completion_offers_what_can_stand_there_though_the_line_is_unfinished(editor):
    for line, offered, not_offered in [
        ("inter$", {"interaction", "task"}, {"move", "expect"}),
        ("task More = move [] $", {"move", "dim", "Main"}, {"Walk", "level"}),
        ("task More = move @(0.5, le$", {"level", "half", "uniform"}, {"move"}),
        ("interaction i = $", {"redundant", "Walk", "Speech_dim", "Mouse_"}, {"view"}),
        ("interaction i = Walk -> v$", {"view", "dimmed", "nothing"}, {"Walk"}),
        ("interaction i = Walk -> v$;", {"view"}, {"v"}),
        ("interaction i = Walk -> view with $", {"window", "probe"}, {"view"}),
        ("event E = $", {"gps", "speech"}, {"Walk"}),
        ('event E = gps("fix", $', {"walk: ", "to_lat: "}, {"text: "}),
        ('event E = gps("fix", walk: uniform(1, $', {"level"}, {"walk: "}),
        ("var x: $", {"int", "string"}, {"level"}),
        ("on $", {"view", "dimmed"}, {"move"}),
        ("on dimmed begin $", {"expect", "if", "level"}, {"interaction", "result"}),
        ("on dimmed begin expect Walk.$", {"lat", "accuracy_m", "truth"}, {"text"}),
        ("on dimmed begin expect reply.$", {"level"}, {"lat"}),
        ("function f(a, b: int) var c: float; begin if a > $", {"a", "b", "c", "level", "half"}, {"result"}),
    ]:
        offers = await editor.offers(MODEL + line)
        assert (line, offered - offers, not_offered & offers) == (line, set(), set())
    assert await editor.offers(f"{MODEL}// task $") == await editor.offers(f'{MODEL}event E = gps("f$') == set()


async def test_hover_shows_a_declaration_with_its_comment_or_what_a_word_means(editor):
    assert (
        await editor.hover(at("= W", "alk"))
        == '```ttt\n// How far the lamp is.\nevent Walk = gps("fix", walk: level);\n```'
    )
    assert "var level: int;" in await editor.hover(at("walk: l", "evel"))
    assert "function half(level: int) returns(result: int)\n" in await editor.hover(at("= ha", "lf"))
    assert 'event Speech_dim = speech("dim");' in await editor.hover(at("Speech", "_dim"))
    assert await editor.hover(at('", wa', "lk")) == "Metres to go straight ahead"
    assert "round(x, digits)" in await editor.hover(at("rou", "nd"))
    assert "Only together" in await editor.hover(at("comp", "lementary"))
    assert await editor.hover(MODEL + "invar(Walk.l$at > 0);") == "Degrees north"
    assert await editor.hover(at("// Ho", "w")) is None
    assert (await editor.hover("// ``` [x](y)\nvar a$: int;")).startswith("````ttt\n")


async def test_definition_and_references_follow_case_and_scope(editor):
    assert await editor.definition(at(">> DI", "M")) == at("interaction ", "dim")
    assert await editor.definition(at("begin le", "vel")) == at("var ", "level")
    assert await editor.definition(at("round(le", "vel")) == at("function half(", "level")
    assert await editor.definition(at("on vi", "ew")) == at("Walk -> ", "view")
    assert await editor.definition(at("reply.le", "vel")) is None
    assert await editor.references(at("interaction d", "im")) == ["DIM"]


async def test_rename_changes_each_use_and_nothing_that_only_looks_alike(editor, tmp_path):
    changed = MODEL.replace("var level", "var größe").replace("walk: level", "walk: größe")
    assert await editor.renamed(at("var le", "vel"), "größe") == changed.replace("begin level", "begin größe")
    assert await editor.renamed(at("round(le", "vel"), "n") == MODEL.replace("half(level", "half(n").replace(
        "(level /", "(n /"
    )
    assert await editor.renamed(at("= ha", "lf"), "less") == MODEL.replace("half", "less")
    assert await editor.renamed(at("= W", "alk"), "Go") == MODEL.replace("Walk", "Go")
    assert editor.messages == []
    (tmp_path / "tutti.toml").write_text('model = "é m.ttt"\nrun.thresholds = ["p99(dim) < 1s"]')
    assert await editor.renamed(at(">> DI", "M"), "fade") == MODEL.replace("n dim", "n fade").replace("DIM", "fade")
    assert editor.messages == ["The old name is also in tutti.toml, where it was left as it is."]


async def test_a_rename_that_would_change_what_is_tested_is_refused_with_the_reason(editor):
    for marked, name, reason in [
        (at("on vi", "ew"), "seen", "the application knows the name `view`"),
        (at(">> ba", "re"), "plain", "the application knows the name `bare`"),
        (at("Speech", "_dim"), "Say", "spells out what is sent"),
        (at("rou", "nd"), "r", "only what the model declares"),
        (at(">> DI", "M"), "MOVE", "already declared"),
        (at(">> DI", "M"), "a b", "a name is letters"),
        (at("var le", "vel"), "begin", ".+"),
        (MODEL + "function f$(x: int) returns(y: int) begin y = x; end", "round", "already means something else"),
        (MODEL + "before move var n$: int; begin n = level; end", "level", "already means something else"),
        (at(">> DI", "M") + "task Other = dim dim;", "fade", "mend the error on line 10"),
    ]:
        with pytest.raises(JsonRpcException, match=reason):
            await editor.renamed(marked, name)


async def test_the_extension_for_vs_code_starts_it(tmp_path):
    """VS Code's two modules are stood in for, to learn what the extension asks of them."""
    folder = ROOT / "editors/vscode"
    manifest = json.loads((folder / "package.json").read_text())
    settings = {key: each["default"] for key, each in manifest["contributes"]["configuration"]["properties"].items()}
    modules = {
        "vscode": f"const settings = {json.dumps(settings)};"
        "exports.workspace = {getConfiguration: section => ({get: key => settings[`${section}.${key}`]})}",
        "vscode-languageclient/node": """exports.LanguageClient = class {
            constructor(...given) { this.start = () => console.log(JSON.stringify(given.slice(2))); } }""",
    }
    for name, code in modules.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "index.js").write_text(code)
    command = [needs.program("node"), "-e", "require(process.argv[1]).activate()", folder / manifest["main"]]
    said = subprocess.check_output(command, env={"NODE_PATH": str(tmp_path)})  # noqa: ASYNC221
    server, client = json.loads(said)
    assert manifest["activationEvents"] == [f"onLanguage:{client['documentSelector'][0]['language']}"]
    async with started(tmp_path, str(Path(sys.executable).with_name(server["command"])), *server["args"]) as made:
        assert (await made.problems("task T = a;"))[0][0] == "a"


@pytest.mark.slow
def test_neovim_shows_an_error_and_renames_with_the_manuals_setting(tmp_path):
    (setting,) = (each.text for each in blocks(ROOT / "docs/editor.md") if each.language == "lua")
    (tmp_path / "m.ttt").write_text("interaction /* 😀 */ say = Speech_a;\ninteraction idle;\ntask T = say;\n")
    (tmp_path / "init.lua").write_text(setting)
    (tmp_path / "session.lua").write_text("""
        assert(vim.wait(120000, function() return #vim.diagnostic.get(0) > 0 end))
        io.write(vim.diagnostic.get(0)[1].message)
        vim.api.nvim_win_set_cursor(0, {3, 9})
        vim.lsp.buf.rename("speak")
        assert(vim.wait(120000, function() return vim.bo.modified end))
        vim.cmd("wq")""")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [needs.program("nvim"), "--headless", "-u", "init.lua", "m.ttt", "+luafile session.lua", "+cq"]
    said = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PATH": path, "HOME": str(tmp_path)})
    assert said.startswith(b"task `idle` is unreachable")
    assert (tmp_path / "m.ttt").read_text().count("speak") == 2
