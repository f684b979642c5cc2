import json
import math
import subprocess

import pytest
from hypothesis import given, settings

from tests.rig import needs, trees
from tutti.language.analysis.analyser import analyse
from tutti.language.analysis.chain import END, START
from tutti.language.analysis.drawing import Format, draw_machine, draw_tree
from tutti.language.analysis.report import as_text
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator
from tutti.language.importing.thesis_rules import ProceduralWriter

EXACT = [json.loads(line) for line in (needs.ROOT / "tests/data/probabilities.jsonl").read_text().splitlines()]


def compiled(tree, more=""):
    return compile_text(f"task Main = {tree}; {trees.LEAVES} {more}")


def trace_probabilities(chain, steps):
    paths = {(START, ()): 1.0}
    for _ in range(steps):
        following = {key: p for key, p in paths.items() if key[0] == END}
        for (state, tasks), p in paths.items():
            for (source, task, target), q in chain.probabilities.items():
                if source == state:
                    key = (target, (*tasks, task) if task else tasks)
                    following[key] = following.get(key, 0) + p * q
        paths = following
    traces = {}
    for (_, tasks), p in paths.items():
        traces[" ".join(tasks)] = traces.get(" ".join(tasks), 0) + p
    return traces


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case["tree"])
def test_the_machine_gives_each_trace_its_exact_probability(case):
    analysis = analyse(compiled(case["tree"]).program, 200)
    found = trace_probabilities(analysis.chain, 12)
    assert analysis.why_sampled is None
    assert {trace: found[trace] for trace in case["traces"]} == pytest.approx(case["traces"], abs=1e-6)


@settings(max_examples=60)
@given(trees.trees)
def test_a_random_tree_its_procedural_translation_and_its_analysis_agree(tree):
    model, steps = compiled(trees.text(tree)), 5
    exact = trace_probabilities(analyse(model.program, steps).chain, steps)
    assert sum(exact.values()) == pytest.approx(1)
    likely = {trace: min(p, 1) for trace, p in exact.items() if p > 0.03}
    translation = compile_text(ProceduralWriter(model).text()).program
    assert translation.body is not None
    for seed, program in enumerate((model.program, translation)):
        generator = Generator(program)
        walks = [generator.walk(seed, index, steps) for index in range(500)]
        trees.assert_frequencies(walks, likely)
        assert {" ".join(walk.tasks) for walk in walks} <= set(exact)


def test_a_loop_has_one_state_and_its_figures_are_those_of_the_geometric_law():
    analysis = analyse(compiled("Use* [> c @0.2", "task Use = a @0.99 [] b;").program, 1000)
    chain = analysis.chain
    assert (len(chain.states()), len(chain.probabilities), analysis.never) == (2, 3, ["d"])
    assert chain.expected == pytest.approx({"Main": 1, "Use": 4, "a": 3.96, "b": 0.04, "c": 1})
    assert (chain.steps, chain.truncated) == pytest.approx((5, 0))
    share = 0.008 / (0.008 + 0.2)  # b comes before c
    assert (chain.rarest[0].task, chain.rarest[1]) == ("b", pytest.approx(share))
    assert analysis.scenarios_for_rarest() == math.ceil(math.log(0.05) / math.log(1 - share)) == 77


def test_the_limit_on_steps_is_part_of_the_figures():
    analysis = analyse(compiled("a(3) >> (b >> c)*").program, 4)
    assert (analysis.chain.steps, analysis.chain.truncated, analysis.never) == (4, 1, ["c", "d"])


def test_recursion_that_is_a_loop_has_the_states_of_one():
    chain = analyse(compiled("a >> (Main [] b)").program, 200).chain
    assert (len(chain.states()), chain.expected["Main"]) == (3, pytest.approx(2))


def test_a_branch_of_one_in_a_billion_is_not_lost():
    analysis = analyse(compiled("(a @1e-9 [] b) >> c").program, 200)
    assert analysis.scenarios_for_rarest() == pytest.approx(2.9957e9, rel=1e-4)


def test_probabilities_that_depend_on_state_are_sampled_and_marked():
    program = compiled(
        "(a @(1, n = 2: 0) [] b)(3) >> [c @(0, n = 9: 1)]", "var n: int; before a begin n = n + 1; end"
    ).program
    analysis = analyse(program, 200, scenarios=50)
    assert analysis.chain.expected == {"Main": 1, "a": 2, "b": 1}
    assert (analysis.never, analysis.unseen) == (["d"], ("c",))
    assert "Every figure is sampled, because a probability or a count in `Main` depends" in as_text(program, analysis)


@pytest.mark.parametrize("tree", [" ||| ".join(["(a >> b)"] * 25), "a(1..1000000000)", "(a >> [Main] >> b) ||| c"])
def test_a_machine_that_is_too_large_falls_back_to_sampling(tree):
    analysis = analyse(compiled(tree).program, 60, scenarios=20)
    assert ("too large" in analysis.why_sampled, analysis.samples) == (True, 20)


def test_a_procedural_model_is_sampled():
    program = compile_text(
        "var T: char; begin do begin T = choice('a', 'b', 0.8); call_A(T); end while T = 'a' end"
    ).program
    chain = analyse(program, 200, scenarios=3000).chain
    assert chain.expected == pytest.approx({"a": 4, "b": 1}, rel=0.08)
    assert (len(chain.states()), chain.steps) == (3, pytest.approx(5, rel=0.08))


DRAWN = """task end = (Use* [> quit @0.2) >> [x] >> u(1..2); task Use = a @(0.5, n > 0: 1) [] Use_;
    var n: int; interaction a, quit, Use_; application x; user u;"""
QUOTED = """begin call_A(choice('say "hi" \\\\', '<b>|#&]', 0.5)); end"""


@pytest.mark.parametrize("form", Format)
@pytest.mark.parametrize("model", [DRAWN, QUOTED], ids=["tree", "odd texts"])
def test_drawings_look_like_this(model, form, snapshot):
    program = compile_text(model).program
    assert draw_tree(program).render(form) + "\n" + draw_machine(analyse(program, 2).chain).render(form) == snapshot


@pytest.mark.parametrize(("model", "label"), [(DRAWN, "Use_"), (QUOTED, "&lt;b&gt;|#&amp;]")])
def test_graphviz_reads_the_drawings_and_texts_stay_texts(model, label):
    program = compile_text(model).program
    for drawing in (draw_tree(program), draw_machine(analyse(program, 20, scenarios=100).chain)):
        done = subprocess.run(
            [needs.program("dot"), "-Tsvg"],
            input=drawing.render(Format.DOT),
            text=True,
            capture_output=True,
            check=True,
        )
        assert (label in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize("condition", ["", "when n = 0"])
def test_a_tree_with_a_billion_ways_to_one_task_is_analysed(condition):
    tasks = "".join(f"task T{n} = T{n + 1} [] T{n + 1};" for n in range(30))
    program = compile_text(f"var n: int; {tasks} task T30 = a; interaction a {condition};").program
    assert analyse(program, 200, scenarios=20).chain.expected["a"] == 1
