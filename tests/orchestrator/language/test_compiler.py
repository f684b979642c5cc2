import pickle
import re
import unicodedata

import pytest
from hypothesis import given, settings, strategies as st

from tests.rig.needs import ROOT
from tutti.errors import BadInput
from tutti.language.compiler import compile_file, compile_text
from tutti.language.generation import Generator

MEMO = (ROOT / "examples/memo/memo.ttt").read_text(encoding="utf-8")
ABC = "interaction a, b, c;\n"

MISTAKES = {
    "unknown task": "interaction get, remove;\ntask Main = get [] remve;",
    "missing semicolon": f"{ABC}task Main = a >> b\ntask Other = c;",
    "missing semicolon at the end": f"{ABC}task Main = a >> b\n",
    "missing semicolon before end": f"{ABC}var n: int;\ntask Main = a;\non x begin n = 1 end",
    "missing operator": f"{ABC}task Main = a b;",
    "missing operand": f"{ABC}task Main = a >> ;",
    "missing keyword": f"{ABC}Main = a;",
    "misspelt keyword": "interacton a;\ntask Main = a;",
    "unclosed bracket": f"{ABC}task Main = (a [] b >> c;",
    "unclosed block": f"{ABC}var n: int;\non x begin\n    n = 1;\ntask Main = a;",
    "unclosed text": 'event E = speech("get);\ninteraction a = E;\ntask Main = a;',
    "unclosed comment": f"{ABC}/* later\ntask Main = a;",
    "hash comment": f"# my model\n{ABC}task Main = a;",
    "braces": f"{ABC}task Main = a;\non x {{ expect true; }}",
    "c operator": f"{ABC}task Main = a;\ninvar(true && false);",
    "bar for choice": f"{ABC}task Main = a | b;",
    "fat arrow": "interaction a = Speech_a => done;\ntask Main = a;",
    "no unit": f"window 500;\n{ABC}task Main = a;",
    "percent sign": f"{ABC}task Main = a @30% [] b;",
    "percentage": f"{ABC}task Main = a @30 [] b;",
    "sum above one": f"{ABC}task Main = a @0.7 [] b @0.6 [] c;",
    "sum below one": f"{ABC}task Main = a @0.3 [] b @0.3;",
    "sum above one in equivalent": "interaction a = equivalent(Speech_a @0.8, Mouse_a @0.8);\ntask Main = a;",
    "nothing draws": f"{ABC}task Main = a @0.5 >> b;",
    "probability on the disabled task": f"{ABC}task Main = a* @0.2 [> b;",
    "probability in complementary": "interaction a = complementary(Speech_a @0.5, Mouse_a);\ntask Main = a;",
    "star before enabling": f"{ABC}task Main = Loop >> b;\ntask Loop = a* ||| c;",
    "unguarded recursion": f"{ABC}task Main = Other [] a;\ntask Other = Main >> b;",
    "no task": ABC,
    "duplicate": f"{ABC}task A = b;",
    "event as a task": 'event Say = speech("hi");\ntask Main = Say;',
    "unknown event": "interaction a = Speach_get -> get;\ntask Main = a;",
    "unknown modality": 'event E = voice("hi");\ninteraction a = E;\ntask Main = a;',
    "unknown argument": 'event E = gps("fix", wlak: 3);\ninteraction a = E;\ntask Main = a;',
    "argument of the wrong type": 'event E = gps("fix", walk: "far");\ninteraction a = E;\ntask Main = a;',
    "half a pair of arguments": 'event E = gps("fix", to_lat: 45);\ninteraction a = E;\ntask Main = a;',
    "unknown field": f"{ABC}task Main = a;\ninvar(Gps_fix.latitude > 0);",
    "unknown form": "interaction a = redundent(Speech_a, Mouse_a);\ntask Main = a;",
    "assigned without not": "interaction a = assigned(Speech_a, Mouse_a);\ntask Main = a;",
    "late complementary": "interaction a = complementary(Speech_a, Mouse_a) late;\ntask Main = a;",
    "unknown variable": f"{ABC}var count: int;\ntask Main = a @(0.5, cuont > 1: 0.1) [] b;",
    "keyword as a variable": f"{ABC}var window: int;\ntask Main = a;",
    "unknown type": f"{ABC}var x: flaot;\ntask Main = a;",
    "wrong type": f"{ABC}var n: int;\ntask Main = a;\non x begin n = 'five'; end",
    "number as a condition": "var n: int;\ninteraction a when n;\ntask Main = a;",
    "text against number": f"{ABC}var n: int;\ntask Main = a;\ninvar(n = '1');",
    "index past the end": f"{ABC}var x: int[5];\ntask Main = a;\ninvar(x[5] = 0);",
    "arity": f"{ABC}task Main = a;\ninvar(uniform(1) > 0);",
    "unknown function": f"{ABC}task Main = a;\ninvar(distanse(1, 2, 3, 4) > 0);",
    "reply outside a handler": "interaction a when reply.ok;\ntask Main = a;",
    "expect outside a block": f"{ABC}task Main = a;\nexpect true;",
    "return": f"{ABC}task Main = a;\nfunction f() returns(k: int) begin return 1; end",
    "backwards range": f"think 2s..1s;\n{ABC}task Main = a(3..1);",
    "window inside the margin": f"window 15ms;\n{ABC}task Main = a;",
    "invisible character": f"{ABC}task Main = a\u200b >> b;",
    "two bodies": "begin end;\nbegin end;",
    "tick in a handler": f"{ABC}task Main = a;\non x begin call_App('a'); end",
    "wait in a condition": "interaction a when f();\ntask Main = a;\nfunction f() returns(k: bool) begin wait 1s; end",
    "operator without its second operand": "var T: char;\nbegin T = choice('a'); end",
    "condition without its probability": "var T: char;\nbegin T = option('a', 0.5, T = 'b'); end",
    "listed probabilities above one": "var T: char;\nbegin T = choice(['a', 'b'], [0.7, 0.7]); end",
    "iteration before enabling": "var T: char;\nbegin T = enabling(iteration('a'), 'b'); end",
    "too few probabilities": "begin Modalities(Speech_a, Mouse_a, 0.5); end",
    "misspelt check": "begin TestComplementary(Speech_a, Mouse_a, 'a', 5); end",
    "check without its window": "begin TestAssignment(Speech_a, Mouse_a, 'a'); end",
    "unquoted symbol": "begin call_App(on); end",
    "not in the set": "set colour = {'red', 'green'};\nvar c: colour;\nbegin c = 'gren'; end",
    "missing while": "var n: int;\nbegin\n    do begin n = n + 1; end;\nend;",
    "unknown table": "begin insert into acts(a) values(1); delete from act; end",
    "unknown column": "begin create table t(input); insert into t(inptu) values(1); end",
    "too few values": "begin insert into t(a, b) values(1); end",
    "writing to the trace": "begin delete from trace; end",
    "unknown direction": "invar((select count(*) from trace where direction = 'in') > 0);\nbegin end",
    "aggregate in where": "invar((select name from trace where step = max(step)) = '');\nbegin end",
    "number for a table": "invar((select name from 1) = '');\nbegin end",
    "aggregate of nothing": "invar((select max() from trace) = 0);\nbegin end",
    "select without into": "begin select count(*) from trace; end",
    "several at once": f"{ABC}task Main = a >> ;\ntask Two = x [] Main;\nvar n int;\ninvar(n > 0, m > 0);",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_its_place_and_a_fix(mistake, snapshot):
    with pytest.raises(BadInput) as caught:
        compile_text(MISTAKES[mistake], "m.ttt")
    assert str(caught.value) == snapshot


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        (f"{ABC}task Main = a* [> b [] c @0.2;", "belongs to the draw around it"),
        (f"{ABC}task Main = a [] b;", "task `c` is unreachable"),
        (f"{ABC}task Main = a [] b [] c @0;", "task `c` is unreachable"),
        ("interaction a -> view; task Main = a; on veiw begin end", "did you mean `view`?"),
        ("var n: int = 2.5; interaction a; task Main = a;", "the fraction is dropped"),
        (f"{ABC}application x; task Main = (a >> x)* [> b [] c;", "`x` is never waited for"),
        (f"{ABC}application x; task Main = T [> Out; task T = a >> x; task Out = b >> c;", "`x` is never waited for"),
    ],
)
def test_a_likely_slip_compiles_with_a_warning(model, warning):
    (found,) = compile_text(model).source.warnings
    assert warning in found.message


@pytest.mark.parametrize(
    "tree",
    [
        "(a >> x)* [> b",
        "(a >> x) [> (y >> b)",
        "(a >> x) |> free",
        "(a [> free) >> x",
        "(a >> x) [> free @(0, n > 0: 1)",
    ],
)
def test_an_output_that_can_be_waited_for_gives_no_warning(tree):
    model = f"var n: int; interaction a, free; interaction b when n > 0; application x, y; task Main = {tree};"
    assert not [each for each in compile_text(model).source.warnings if "waited" in each.message]


@pytest.mark.parametrize(
    "tree",
    [
        "a* [> (b [] c) @0.2",
        "(a* [> b) >> c",
        "[a*] >> b >> c",
        "(a* [] b) >> c",
        "(a |> b*) >> c",
        "a >> [Main] >> b >> c",
    ],
)
def test_a_tree_with_a_way_out_is_clean(tree):
    assert compile_text(f"{ABC}task Main = {tree};").source.report() == ""


def test_words_of_the_language_can_name_tasks_events_outputs_and_fields():
    model = """event end = control("end", if: 1); interaction set = end -> delete; interaction task, when;
        task begin = set >> task >> when; var x: int;
        on delete, on begin x = reply.end; expect x = end.if; end before task begin end"""
    with pytest.raises(BadInput):  # `end.if` is fine; `x = end` is not
        compile_text(model.replace("end.if", "end"))
    assert Generator(compile_text(model).program).walk(0, 0, 9).tasks == ["set", "task", "when"]


def test_a_keyword_is_a_whole_word():
    with pytest.raises(BadInput, match="unexpected `orb`"):
        compile_text("var a, b: bool; interaction x when a orb; task T = x;")


def test_names_ignore_case_and_composition_use_any_script_and_show_as_declared():
    decomposed = unicodedata.normalize("NFD", "ÉTÉ")
    model = f"INTERACTION Été, 取る, नमस्ते; Task Main = {decomposed} >> 取る >> नमस्ते;"
    assert Generator(compile_text(model).program).walk(0, 0, 9).tasks == ["Été", "取る", "नमस्ते"]


def test_namespaces_are_separate():
    model = """var x: int; event x = control("x", v: x()); interaction x = x -> x when x = 0; task T = x;
        function x() returns(k: int) begin end"""
    assert compile_text(model).source.report() == ""


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" >> ", "\u00a0>>\t").rstrip().encode(),
    ],
    ids=["mark", "crlf", "cr", "other spaces"],
)
def test_a_file_as_editors_save_it_gives_the_same_program(save, tmp_path):
    (tmp_path / "m.ttt").write_bytes(save(MEMO))
    assert compile_file(tmp_path / "m.ttt").program == compile_text(MEMO).program


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MEMO.encode("utf-16"), "save it as UTF-8"),
        (MEMO.encode("utf-16-le"), "save it as UTF-8"),
        ("// é".encode("cp1252"), "save it as UTF-8"),
        (b" " * (5 << 20), "limit of 4 MiB"),
        (b"", "no task to run"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_a_model_says_why(content, message, tmp_path):
    (tmp_path / "m.ttt").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        compile_file(tmp_path / "m.ttt")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (f"task T = {'(' * 5000}a{')' * 5000};", "nested more than"),
        (f"task T = a; invar({'1 + ' * 5000}1 > 0);", "nested more than"),
        (f"task T = a; on x begin {'while true ' * 25} begin end end", "nested too deeply"),
        (f"task T = a; invar({'9' * 5000} > 0);", "too large"),
        ("task T = a; var x: int[99999999999];", "from 1 to 10,000"),
        (f"task T = {' >> '.join(f'x{n}' for n in range(5000))};", "checking stops at 100 errors"),
    ],
    ids=range(6),
)
def test_input_past_a_limit_is_refused(model, message):
    with pytest.raises(BadInput, match=message):
        compile_text(f"interaction a; {model}")


def test_long_flat_models_are_within_the_limits():
    chain = " else ".join(f"if n = {n} n = {n + 1};" for n in range(200))
    tasks = "".join(f"task T{n} = a >> T{n + 1};" for n in range(2000))
    model = (
        f"var n: int; interaction a; task Main = {'a >> ' * 2000}T0; {tasks} task T2000 = a; before a begin {chain} end"
    )
    program = pickle.loads(pickle.dumps(compile_text(model).program))
    assert Generator(program).walk(0, 0, 10_000).steps == 4001


MODELS = [
    re.findall(r"'[^'\n]*'|[\w.]+|[|\[\]<>=-]+|\S", re.sub(r"//.*", "", path.read_text()))
    for path in sorted([*ROOT.glob("examples/*/*.ttt"), *ROOT.glob("tests/data/*.ttt")])
]


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_a_mutated_model_compiles_and_walks_or_is_refused_with_a_message(random):
    words = list(random.choice(MODELS))
    for _ in range(random.randint(1, 2)):
        words[random.randrange(len(words))] = random.choice([*words, *[""] * 100])
    try:
        program = compile_text(" ".join(words)).program
    except BadInput as error:
        outcome = re.match(r"model\.ttt:\d+:\d+: ", str(error))
    else:
        outcome = Generator(program).walk(0, 0, 30).steps <= 30
    assert outcome


def test_a_program_names_the_events_whose_fields_it_reads():
    program = compile_text("""
        role ann, bob;
        event Drop = speech("drop");
        event Take = speech("take");
        event Look = speech("look");
        interaction act = ann.Drop -> done;
        task Main = act;
        on done begin expect Drop.confidence >= 0 and bob.Take.confidence >= 0; end
    """).program
    assert program.read_events == {"Drop": {"confidence"}, "bob.Take": {"confidence"}}
