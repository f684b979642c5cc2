"""Draws a task tree or a machine, as Mermaid or as Graphviz DOT."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

from tutti.language.analysis.chain import END, START, Chain
from tutti_agents.program import AbstractTask, ApplicationTask, Interaction, Number, Operator, Program, Tree, UserTask


class Format(StrEnum):
    MERMAID = "mermaid"
    DOT = "dot"


# For each kind of node, Mermaid's brackets and DOT's attributes.
_SHAPES = {
    "abstract": ("[{}]", "shape=box"),
    "interaction": ("([{}])", "shape=box, style=rounded"),
    "application": ("[/{}/]", "shape=parallelogram"),
    "user": ("{{{{{}}}}}", "shape=hexagon"),
    "operator": ("(({}))", "shape=circle, margin=0.03"),
    "state": ("(({}))", "shape=circle"),
    "end": ("((({})))", "shape=doublecircle"),
}
_KINDS = {AbstractTask: "abstract", Interaction: "interaction", ApplicationTask: "application", UserTask: "user"}


@dataclass(slots=True)
class Drawing:
    direction: str
    nodes: list[tuple[str, str]] = field(default_factory=list)  # label and kind
    edges: list[tuple[int, int, str]] = field(default_factory=list)

    def add(self, label: str, kind: str) -> int:
        self.nodes.append((label, kind))
        return len(self.nodes) - 1

    def render(self, form: Format) -> str:
        if form is Format.MERMAID:
            lines = [f"n{n}{_SHAPES[kind][0].format(_mermaid(label))}" for n, (label, kind) in enumerate(self.nodes)]
            lines += [f"n{a} -->{f'|{_mermaid(label)}|' if label else ''} n{b}" for a, b, label in self.edges]
            return "\n    ".join([f"flowchart {self.direction}", *lines])
        lines = [f"rankdir={self.direction};", "ordering=out;"]
        lines += [f"n{n} [label={_dot(label)}, {_SHAPES[kind][1]}];" for n, (label, kind) in enumerate(self.nodes)]
        lines += [f"n{a} -> n{b}{f' [label={_dot(label)}]' if label else ''};" for a, b, label in self.edges]
        return "\n    ".join(["digraph {", *lines]) + "\n}"


def _mermaid(label: str) -> str:
    """As character codes, since Mermaid reads a label as Markdown and HTML."""
    return '"' + re.sub(r"[^\w .]|(?<![^\W_])_|_(?![^\W_])", lambda sign: f"#{ord(sign[0])};", label) + '"'


def _dot(label: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", re.sub(r"[\x00-\x1f]", " ", label)).replace("&", "&amp;") + '"'


def _amount(number: Number | None) -> str:
    return "" if number is None else "varies" if isinstance(number, str) else f"{number:g}"


def draw_tree(program: Program) -> Drawing:
    """An abstract task is opened where it first appears. Of a procedural model, the operator calls are drawn."""
    drawing, opened = Drawing("TB"), set()
    pending: list[tuple[Tree | str, int | None, str]] = [(program.root, None, "")]
    for tree, parent, label in pending:
        if isinstance(tree, str):
            task = program.tasks[tree]
            node = drawing.add(tree, _KINDS.get(type(task), "abstract"))
            if parent is None and program.body is not None:
                pending += [(site, node, "") for site in program.sites]
                pending += [(name, node, "") for name in program.performed]
            elif isinstance(task, AbstractTask) and tree not in opened:
                opened.add(tree)
                pending.append((task.tree, node, ""))
        elif tree.operator is Operator.VALUE:
            node = drawing.add(tree.text, "interaction")
        else:
            amounts = list(map(_amount, tree.numbers))
            sign = f"({'..'.join(filter(None, amounts))})" if tree.operator is Operator.REPEAT else tree.operator
            node = drawing.add(sign, "operator")
            labels = [""] * len(tree.operands) + ([] if tree.operator is Operator.REPEAT else amounts)
            pending += [
                (each, node, text) for each, text in zip(tree.operands, labels[-len(tree.operands) :], strict=True)
            ]
        if parent is not None:
            drawing.edges.append((parent, node, label))
    return drawing


def state_name(state: int) -> str:
    return {START: "start", END: "end"}.get(state, str(state))


def draw_machine(chain: Chain) -> Drawing:
    drawing = Drawing("LR")
    order = sorted(chain.states(), key=lambda state: state == END)
    nodes = {state: drawing.add(state_name(state), "end" if state == END else "state") for state in order}
    for (source, task, target), probability in chain.probabilities.items():
        drawing.edges.append((nodes[source], nodes[target], f"{task or '(skip)'} {probability:.3g}"))
    return drawing
