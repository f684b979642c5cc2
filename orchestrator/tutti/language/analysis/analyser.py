"""Chooses between calculating and sampling, and says what follows from the machine."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

from tutti.language import flow
from tutti.language.analysis import exact
from tutti.language.analysis.chain import Chain
from tutti.language.analysis.sampled import Sampler
from tutti_agents.program import AbstractTask, ApplicationTask, Program, Tree

CONFIDENCE = 0.95
MAX_STEPS = 10_000


@dataclass(frozen=True, slots=True)
class Analysis:
    chain: Chain
    max_steps: int
    never: list[str]  # tasks that cannot run
    why_sampled: str | None = None
    samples: int = 0
    unseen: tuple[str, ...] = ()  # tasks that no sample ran, though nothing rules them out
    waits_for: tuple[str, ...] = ()  # tasks at which samples stopped, for want of a reply

    def scenarios_for_rarest(self) -> int | None:
        if self.chain.rarest is None or self.chain.rarest[1] < 1e-300:
            return None
        share = self.chain.rarest[1]
        return 1 if share >= CONFIDENCE else math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-share))


def analyse(
    program: Program, max_steps: int, seed: int = 0, scenarios: int | None = None, errands: Iterable[str] = ()
) -> Analysis:
    """`errands` are the tasks that a suite runs around the scenarios."""
    max_steps = min(max_steps, MAX_STEPS)
    roots: list[Tree | str] = [program.root] if program.body is None else [*program.performed, *program.sites]
    reached = flow.reachable(program.tasks, roots)
    tasks = [name for name in program.tasks if name != program.root or program.body is None]
    for_errands = flow.reachable(program.tasks, errands)
    tasks = [name for name in tasks if name not in for_errands or name in reached]
    if (why := _needs_sampling(program, reached)) is None:
        with contextlib.suppress(exact.TooLarge, RecursionError):
            chain = exact.solve(program, max_steps)
            return Analysis(chain, max_steps, [name for name in tasks if name not in chain.expected])
        why = f"the machine is too large to calculate (the limit is {exact.MAX_STATES:,} states)"
    sampler = Sampler(program)
    chain = sampler.sample(seed, max_steps, scenarios)
    unseen = tuple(name for name in tasks if name in reached and name not in chain.expected)
    never = [name for name in tasks if name not in reached]
    return Analysis(chain, max_steps, never, why, sampler.scenarios, unseen, tuple(sampler.stalled))


def _needs_sampling(program: Program, reached: set[str]) -> str | None:
    if program.body is not None:
        return "the model is procedural"
    for task in (task for name, task in program.tasks.items() if name in reached):
        if task.nests:
            return f"`{task.name}` has tasks among its operands"
        if task.when is not None and not isinstance(task, ApplicationTask):
            return f"whether `{task.name}` is available depends on the state"
        subtrees = flow.subtrees(task.tree) if isinstance(task, AbstractTask) else ()
        if any(isinstance(number, str) for tree in subtrees if isinstance(tree, Tree) for number in tree.numbers):
            return f"a probability or a count in `{task.name}` depends on the state"
    return None
