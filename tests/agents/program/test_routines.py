import pytest

from tutti.language.compiler import compile_text
from tutti_agents.program.routines import MODEL_FAULTS
from tutti_agents.program.runnable import Runnable
from tutti_simulators import Body

DECLARATIONS = """
var i, j: int; f: float; b: bool; s: string; a, copy: int[3];
interaction go = Go; task Main = go;
function factorial(n: int) returns(k: int) begin if n < 2 k = 1; else k = n * factorial(n - 1); end
function spoil(x: int[3]) returns(k: int) begin x[0] = 9; k = x[0]; end
function forever() returns(k: int) begin k = forever(); end
"""


def evaluate(expression, statements="", reply=None):
    model = f"""{DECLARATIONS} event Go = control("go", value: value());
        function value() returns(k: int) begin end
        event Out = control("out", value: {expression});
        interaction out = Out; on x begin
        {statements} end"""
    runnable = Runnable(compile_text(model).program)
    state = runnable.new_state(1, 0, Body())
    state.reply = reply or {}
    try:
        runnable.begin(state)
        runnable.handlers["x"][0](state)
        return runnable.routines[runnable.program.tasks["out"].events[0].arguments](state)["value"]
    except MODEL_FAULTS as error:
        return runnable.routines.explain(error)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[i, f]", [0, 0]),
        ("b", False),
        ("s", ""),
        ("a", [0, 0, 0]),
        ("1 + 2 * 3 - 4", 3),
        ("(i + 7) / 2", 3.5),
        ("-7 % 3", 2),
        ("007", 7),
        ("1 = 1 and 1 == 1 and 1 <> 2 and 1 != 2", True),
        ("NOT false AND false Or TRUE", True),
        ("not 1 = 2", True),
        ("'a' + \"b\" + “c” + ‘d’ + ’e’", "abcde"),
        ("'n' + 1 + true + null + 1.5", "n1truenull1.5"),
        (r'"say \"hi\"\n" + ' + "'l’été'", 'say "hi"\nl’été'),
        ("'// no' + '/* comment */'", "// no/* comment */"),
        ("'a' < 'b'", True),
        ("1500ms + 1m", 61.5),
        ("[round(2.5), round(-2.5), round(1.25, 1)]", [3, -3, 1.3]),
        ("[abs(-2), min(3, 1, 2), max(1, 2)]", [2, 1, 2]),
        ("[min(i, 1), min(1, i), max(f, -1), max(-1, f), max(i, 2)]", [0, 0, 0, 0, 2]),
        ("[randint(4, 4), uniform(2, 2), normal(3, 0), one_of(5)]", [4, 2, 3, 5]),
        ("round(distance(45, 5, destination_lat(45, 5, 30, 80), destination_lon(45, 5, 30, 80)), 3)", 80),
        ("round(bearing(45, 5, 45, 4.999))", 270),
        ("Factorial(5)", 120),
        ("Go.value", None),
        ("body.lat", 45.1934),
        ("\"'); __import__('os') #\"", "'); __import__('os') #"),
    ],
)
def test_expressions_have_these_values(expression, expected):
    value = evaluate(expression)
    assert (value, isinstance(value, bool)) == (expected, isinstance(expected, bool))


@pytest.mark.parametrize(
    ("statements", "expression", "expected"),
    [
        ("while i < 3 begin a[i] = i * i; i = i + 1; end;", "a", [0, 1, 4]),
        ("do i = i + 1; while false", "i", 1),
        ("do begin i = i + 1; end while (i < 4); j = i;", "j", 4),
        ("if i = 1 j = 1; else if i = 0 then j = 2; else j = 3;", "j", 2),
        ("if true begin i = 1; end; else i = 2;", "i", 1),
        ("if true if false i = 1; else i = 2;", "i", 2),
        ("var i: int = 5; j = i;", "[i, j]", [0, 5]),
        ("copy = a; copy[1] = 4; i = spoil(a);", "[a[0], a[1], i]", [0, 0, 9]),
        ("i = 7 / 2;", "i", 3),
        ("i = null; b = i < 1 or i >= 1;", "b", False),
        ("b = reply.missing = null and reply.missing.deeper = null and reply.list[9] = null;", "b", True),
        ("i = reply.list[1] + reply.inner.end + reply['odd-key'];", "i", 15),
        ("b = reply.flag = 1 or reply.list[0] = true;", "b", False),
    ],
)
def test_statements_have_these_effects(statements, expression, expected):
    reply = {"list": [1, 2], "inner": {"end": 3}, "odd-key": 10, "flag": True}
    assert evaluate(expression, statements, reply) == expected


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("f = 1 / 0;", "division by zero"),
        ("i = 1 % j;", "division by zero"),
        ("while true begin end", "without taking a step"),
        ("i = -1; j = a[i];", "index -1 is outside the array"),
        ("i = 3; a[i] = 1;", "index 3 is outside the array"),
        ("i = null; j = i + 1;", "null was used as a number"),
        ("i = null; j = max(i, 1);", "null was used as a number"),
        ("i = reply.text;", 'a number is needed here, not "five"'),
        ("i = reply.text * 1000000000;", "a number is needed"),
        ("i = 2; while true i = i * i;", "past 64 bits"),
        ("s = 'x'; while true s = s + s;", "a text grew past"),
        ("i = randint(3, 1);", "no whole number"),
        ("f = distance(95, 0, 0, 0);", "95 is not a latitude"),
    ],
)
def test_a_run_time_error_names_its_cause_and_line(statements, message):
    error = evaluate("1", statements, {"text": "five"})
    assert message in error.message
    assert error.line == 11


def test_endless_recursion_is_an_error_on_the_line_of_the_function():
    error = evaluate("forever()")
    assert (error.line, error.message) == (6, "calls or tasks are nested too deeply")


def test_no_text_or_name_of_a_model_is_in_the_code_that_runs():
    model = 'var marker1: string = "marker2"; interaction a; task T = a; on x begin marker1 = reply.marker3; end'
    assert "marker" not in compile_text(model).program.code


def test_scenarios_share_no_array_and_draw_their_own_first_values():
    for first, differ in (("0", False), ("uniform(0, 1)", True)):
        runnable = Runnable(compile_text(f"var a: int[1]; f: float = {first}; interaction x; task T = x;").program)
        one, other = (runnable.new_state(1, index, Body()) for index in range(2))
        runnable.begin(one)
        one.variables[0][0] = 5
        runnable.begin(other)
        assert other.variables[0] == [0]
        assert (one.variables[1] != other.variables[1]) == differ


@pytest.mark.parametrize(
    "filling", ["while i < 10000 begin all[i] = s + i; i = i + 1; end", f"s = [{'s, ' * 30}s][0];"]
)
def test_an_array_holds_a_limited_amount_of_text(filling):
    error = evaluate("1", f"var all: string[10000]; s = 'x'; while j < 19 begin s = s + s; j = j + 1; end {filling}")
    assert error.message == "the texts of an array grew past 10,000,000 characters in all"
