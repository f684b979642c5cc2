import re
import socket

import pytest
from hypothesis import given, settings, strategies as st

from examples.memo.memo import Memo
from tests.rig.needs import ROOT
from tests.rig.virtual import Bus, play
from tutti.errors import BadInput
from tutti.language.compiler import compile_file, compile_text
from tutti.language.generation import Generator
from tutti.language.importing.ctte import OPERATORS, read_ctte
from tutti.language.importing.task_tree import TaskTreeWriter
from tutti.language.importing.thesis_rules import ProceduralWriter

KIOSK = ROOT / "tests/data/kiosk.xml"
NAMES = {sign: name for name, sign in OPERATORS.items()}


def task(identifier, sign=None, *children, category="Interaction Task", iterative=False, optional=False):
    operator = f'<TemporalOperator name="{NAMES.get(sign, sign)}"/>' if sign else ""
    inner = f"<SubTask>{''.join(children)}</SubTask>" if children else ""
    flags = f'Iterative="{str(iterative).lower()}" Optional="{str(optional).lower()}"'
    return f'<Task Identifier="{identifier}" Category="{category}" {flags}>{operator}{inner}</Task>'


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    path = tmp_path_factory.mktemp("ctte") / "m.xml"

    def importing(*tasks, content=None):
        path.write_bytes(content or f"<TaskModel>{task('Root', None, *tasks)}</TaskModel>".encode())
        writer = TaskTreeWriter(read_ctte(path))
        return writer.text(), list(writer.warnings)

    return importing


def walks(program, count=50, max_steps=30):
    generator = Generator(program)
    return [generator.walk(1, index, max_steps).tasks for index in range(count)]


def test_the_kiosk_imports_as_described(imported):
    text, warnings = imported(content=KIOSK.read_bytes())
    described = [line for line in KIOSK.with_suffix(".expected.txt").read_text().splitlines() if " = " in line]
    written = re.findall(r"^task (.*);", text, re.MULTILINE)
    assert [re.sub(r"[ _']", "", line) for line in written] == [re.sub(r"[ ']", "", line) for line in described]
    assert {"user Decide;", "application Show_fare;"} <= set(text.splitlines())
    assert "// Precondition of Show_fare: the station is served today" in text
    (slip,) = compile_text(text).source.warnings
    assert (warnings, slip.message.startswith("`Show_fare` is never waited for")) == ([], True)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("'1.0'", "'1.0' encoding='ISO-8859-1'").encode("latin-1"),
    ],
    ids=["mark", "crlf", "utf-16", "declared latin-1"],
)
def test_a_file_as_editors_save_it_gives_the_same_model(imported, save):
    assert imported(content=save(KIOSK.read_text())) == imported(content=KIOSK.read_bytes())


def test_a_flat_list_is_grouped_by_precedence(imported):
    signs = [">>", "|>", "[>", "|[]|", "|||", "|=|", "[]", None]
    text, _ = imported(*(task(name, sign) for name, sign in zip("abcdefgh", signs, strict=True)))
    assert "task Root = a >> (b |> (c [> (d |[]| (e ||| (f |=| (g [] h))))));" in text


@pytest.mark.parametrize(
    ("tasks", "line", "warning"),
    [
        ([task("a", ">>", iterative=True), task("b")], "task Root = a(1..3) >> b;", "`a*` never ends"),
        ([task("A", ">>", task("x", iterative=True)), task("b")], "task A = x(1..3);", "`x*` never ends"),
        ([task("a", ">>"), task("b", iterative=True, optional=True)], "task Root = a >> [b*];", None),
        ([task("a", ">>"), task("a")], "task Root = a >> a;", None),
        ([task("A", ">>", task("x")), task("A", None, task("y"))], "task Root = A >> A_2;", "now `A_2`"),
        ([task("a b", "[]"), task("A-B", category="user")], "user A_B_2;  // A-B", "now `A_B_2`"),
        ([task("A", ">>", task("x")), task("A", category="abstraction")], "task Root = A >> A;", None),
        ([task("a", ">>"), task("Root", category="abstraction", optional=True)], "task Root = a >> [Root];", None),
        ([task("a", "[]"), task("Root", category="abstraction")], "task Root = a [] Root_2;", "start itself"),
        ([task("a"), task("b")], "task Root = a >> b;", "no operator follows"),
        ([task("2 */ x;&#10;y", "[]"), task("null")], "task Root = _2_x_y [] unnamed;", None),
    ],
)
def test_the_oddities_of_real_files_give_a_model_that_runs(imported, tasks, line, warning):
    text, warnings = imported(*tasks)
    assert line in text.splitlines()
    assert (warning in " ".join(warnings)) if warning else warnings == []
    assert any(walks(compile_text(text).program))


def _tasks(children):
    kinds = st.sampled_from(["interaction", "user", "application", "abstraction"])
    parts = (
        st.sampled_from(["a", "b", "C", "Root"]),
        st.sampled_from(list(NAMES)),
        children,
        kinds,
        st.booleans(),
        st.booleans(),
    )
    return st.builds(lambda n, s, c, k, i, o: task(n, s, *c, category=k, iterative=i, optional=o), *parts)


@settings(max_examples=150)
@given(
    st.lists(
        st.recursive(_tasks(st.just([])), lambda inner: _tasks(st.lists(inner, max_size=3)), max_leaves=8),
        min_size=1,
        max_size=3,
    )
)
def test_any_tree_imports_to_two_models_that_do_the_same(imported, tasks):
    model = compile_text(imported(*tasks)[0])
    assert walks(compile_text(ProceduralWriter(model).text()).program, 5) == walks(model.program, 5)


BOMB = '<!DOCTYPE TaskModel [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><TaskModel><Task Identifier="&b;"/></TaskModel>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOMB, "declares XML entities"),
        (
            '<!DOCTYPE t [<!ENTITY x SYSTEM "secret.txt">]><TaskModel><Task>&x;</Task></TaskModel>',
            "declares XML entities",
        ),
        ('<!DOCTYPE t [<!ENTITY % x SYSTEM "more.dtd"> %x;]><TaskModel/>', "declares XML entities"),
        ("<TaskModel><Task></TaskModel>", "not well-formed XML: mismatched tag: line 1"),
        ("<html/>", "but found <html>"),
        ("<TaskModel/>", "expected one <TaskModel> with a <Task>"),
        (f"<TaskModel>{task('a', 'Choise')}{task('b')}</TaskModel>", "did you mean `Choice`?"),
        (f"<TaskModel>{'<Task><SubTask>' * 5000}{'</SubTask></Task>' * 5000}</TaskModel>", "nested more than 100"),
        (" " * (17 << 20), "limit of 16 MiB"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_a_safe_ctte_model_is_refused(imported, content, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        imported(content=content.encode())


def test_an_external_dtd_is_neither_fetched_nor_read(imported, tmp_path):
    (tmp_path / "t.dtd").write_text('<!ATTLIST Task Optional CDATA "true">')
    tasks = '<TaskModel><Task Identifier="a" Category="user"/></TaskModel>'
    with socket.create_server(("127.0.0.1", 0)) as server:
        for address in (f"http://127.0.0.1:{server.getsockname()[1]}/t.dtd", (tmp_path / "t.dtd").as_uri()):
            assert "task Main = a;" in imported(content=f'<!DOCTYPE TaskModel SYSTEM "{address}">{tasks}'.encode())[0]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_procedural_kiosk_follows_the_four_rules(imported, snapshot):
    assert ProceduralWriter(compile_text(imported(content=KIOSK.read_bytes())[0])).text() == snapshot


@pytest.mark.parametrize(
    "model",
    [
        (ROOT / "examples/memo/memo.ttt").read_text(),
        (ROOT / "examples/map/map.ttt").read_text(),
        "interaction a, b, T; task Main = a >> [Main] >> b >> T; task Unused = a;",
        "var n, T: int; interaction a, b; task Main = Some* [> b; task Some = a(n..3); "
        "before Some begin n = randint(0, 2); end",
        "var n: int; interaction a, b, c; before a begin n = n + 1; end "
        "task M = (a @(0.5, n > 1: 0.1) [] b @(0.2, n = 1: 0) [] c)(n + 4);",
        "interaction Speech_a, walk; event Walk = gps('fix'); task Main = Speech_a ||| walk;",
    ],
    ids=["memo", "map", "recursive", "before", "conditional", "names like events"],
)
def test_a_translation_makes_the_same_choices_as_its_tree(model):
    tree = compile_text(model)
    assert walks(compile_text(ProceduralWriter(tree).text()).program) == walks(tree.program)


@pytest.mark.parametrize(("fault", "broken"), [(None, set()), ("double-fire", {"redundancy"})])
def test_a_translation_keeps_the_oracles(fault, broken):
    bus = Bus()
    bus.application = Memo(bus.publish, fault).receive
    text = ProceduralWriter(compile_file(ROOT / "examples/memo/memo.ttt")).text()
    played = play(text, bus=bus, scenarios=100, max_steps=30)
    assert (played.properties, played.summary.errors) == (broken, [])
