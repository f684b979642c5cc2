import json

import numpy as np

from tests.rig import needs, traces
from tutti.learning.evaluation import Figures, evaluate
from tutti.learning.traces import read_steps


def test_a_tie_counts_as_it_would_on_average(tmp_path):
    def score(step):
        right = np.arange(4) == step.deed.target
        return {"right": right * 1.0, "wrong": right * -1.0, "level": np.zeros(4)}

    assert evaluate(read_steps([traces.write(tmp_path / "t", 2)]), [score]) == [
        Figures("right", 6, {1: 100, 3: 100, 5: 100, 10: 100}, 1),
        Figures("wrong", 6, {1: 0, 3: 0, 5: 100, 10: 100}, 4),
        Figures("level", 6, {1: 25, 3: 75, 5: 100, 10: 100}, 2.5),
    ]


def test_a_ranking_does_not_look_at_what_was_done_in_its_own_step(tutti):
    lines = list(traces.lines(1))
    blind = {key: value for key, value in lines[-1].items() if key not in ("action", "x", "y", "target")}
    printed = []
    for last in (lines[-1], blind):
        (tutti.folder / "t").write_text("\n".join(map(json.dumps, [*lines[:-1], last, blind | {"elements": []}])))
        printed.append([json.loads(line)["ranking"] for line in tutti("explorer", "rank", "t").stdout.splitlines()])
    assert printed[0] == printed[1]
    assert list(map(sorted, printed[0])) == [[0, 1, 2, 3]] * 3 + [[]]


def test_the_shipped_network_beats_every_heuristic_on_pages_that_it_learnt_from(tutti):
    rows = tutti("explorer", "evaluate", needs.shared("gui-traces/test.jsonl.gz"), "--json").json
    best = {row["ranking"]: row["top"]["1"] for row in rows}
    assert ({row["steps"] for row in rows}, max(best, key=best.get)) == ({2299}, "shipped")
    assert best["shipped"] >= 35
