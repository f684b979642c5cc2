import pytest

from tutti.language.compiler import compile_text
from tutti_agents.program import Runnable
from tutti_simulators.body import Body


def outcome(x, sign, y, wrap):
    condition = f"{wrap.format('x')} {sign} {y}"
    model = f"""var x: float = {x}; var y: int = 2; var none: int = null; var plain, decided: bool;
        function go() returns(k: int) begin plain = {condition}; if {condition} decided = true; end
        var k: int = go(); interaction a; task T = a;"""
    runnable = Runnable(compile_text(model).program)
    runnable.begin(state := runnable.new_state(0, 0, Body()))
    return state.variables, list(runnable.routines.evaluations)


@pytest.mark.parametrize("sign", ["<", "<=", "=", "<>", ">=", ">"])
def test_variables_that_are_compared_with_no_call_give_what_any_other_operands_do(sign):
    for x in ("1", "2", "2.5", "null"):
        for y in ("2", "y", "none"):
            assert outcome(x, sign, y, "{}") == outcome(x, sign, y, "one_of({})"), (x, y)
