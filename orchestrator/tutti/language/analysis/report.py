"""An analysis, for a person and as JSON."""

import json
from collections.abc import Iterator

from tutti.language.analysis.analyser import CONFIDENCE, Analysis
from tutti.language.analysis.chain import Transition
from tutti.language.analysis.drawing import Format, draw_machine, draw_tree, state_name
from tutti.language.source import printable
from tutti_agents.program import Program

_ROWS_SHOWN = 60


def _transition(transition: Transition) -> dict[str, str | None]:
    return {"from": state_name(transition.source), "task": transition.task or None, "to": state_name(transition.target)}


def _expected(program: Program, analysis: Analysis) -> dict[str, float]:
    known = (name for name in program.tasks if name != program.root or program.body is None)
    return dict.fromkeys(known, 0.0) | analysis.chain.expected


def as_json(program: Program, analysis: Analysis) -> str:
    chain = analysis.chain
    drawings = {"tree": draw_tree(program), "machine": draw_machine(chain)}
    rarest = chain.rarest and _transition(chain.rarest[0]) | {"share_of_scenarios": chain.rarest[1]}
    document = {
        "format": 1,
        "model": program.name,
        "exact": analysis.why_sampled is None,
        "why_sampled": analysis.why_sampled,
        "samples": analysis.samples,
        "max_steps": analysis.max_steps,
        "states": list(map(state_name, chain.states())),
        "transitions": [_transition(each) | {"probability": p} for each, p in chain.probabilities.items()],
        "expected_counts": _expected(program, analysis),
        "expected_steps": chain.steps,
        "share_truncated": chain.truncated,
        "never_run": analysis.never,
        "not_seen": analysis.unseen,
        "rarest": rarest,
        "scenarios_for_rarest": analysis.scenarios_for_rarest(),
        "drawings": {name: {form: each.render(form) for form in Format} for name, each in drawings.items()},
    }
    return json.dumps(document, indent=2, ensure_ascii=False)


def as_text(program: Program, analysis: Analysis) -> str:
    return "\n".join(map(printable, _lines(program, analysis)))


def _arrow(transition: Transition) -> str:
    return f"{state_name(transition.source)} --{transition.task or '(skip)'}--> {state_name(transition.target)}"


def _lines(program: Program, analysis: Analysis) -> Iterator[str]:
    chain, sampled = analysis.chain, analysis.why_sampled is not None
    size = f"{len(chain.states()):,} states and {len(chain.probabilities):,} transitions"
    if sampled:
        yield f"{program.name}: {size} seen in {analysis.samples:,} scenarios."
        yield f"Every figure is sampled, because {analysis.why_sampled}."
    else:
        yield f"{program.name}: {size}. Every figure is exact."
    yield f"Application tasks count as available, and a scenario ends after {analysis.max_steps:,} steps."
    expected = _expected(program, analysis)
    width = max(map(len, ("Task", *expected)))
    yield from ("", f"{'Task':<{width}}  Expected count in a scenario")
    yield from (f"{name:<{width}}  {count:.4g}" for name, count in expected.items())
    yield from ("", "Transition, and its probability")
    yield from (f"{_arrow(each):<40} {p:.4g}" for each, p in list(chain.probabilities.items())[:_ROWS_SHOWN])
    if len(chain.probabilities) > _ROWS_SHOWN:
        yield f"... and {len(chain.probabilities) - _ROWS_SHOWN:,} more, which --json lists"
    yield from ("", f"Expected length: {chain.steps:.4g} steps. The limit ends {chain.truncated:.2%} of scenarios.")
    yield f"Tasks that can never run: {', '.join(analysis.never) or 'none'}."
    if analysis.unseen:
        yield f"Tasks that no sample ran: {', '.join(analysis.unseen)}."
    if analysis.waits_for:
        yield f"Some samples stopped early, to wait for: {', '.join(analysis.waits_for)}."
    if chain.rarest is not None:
        transition, share = chain.rarest
        often = f"{'at least ' * chain.rarest_is_bound}{share * 100:.3g}%"
        yield f"Rarest transition{' seen' * sampled}: {_arrow(transition)}, in {often} of scenarios."
        count = analysis.scenarios_for_rarest()
        needed = "more than can be counted" if count is None else f"{count:,}" if count < 10**15 else f"{count:.2e}"
        yield f"Scenarios needed to see it with {CONFIDENCE:.0%} confidence: {'about ' * sampled}{needed}."
