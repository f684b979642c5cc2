"""Writes a mined tree as a model's tasks."""

from collections.abc import Callable, Sequence

from tutti.drafting.learner.mining import Leaf, Tree
from tutti.drafting.spelling import Names, literal

_WIDTH = 110
_LAST = "latest"  # the variable that bars a task after another


def weighted(shares: Sequence[float]) -> list[str]:
    """In hundredths that add up, or in thousandths where there are many or small ones."""
    whole = 100 if min(shares) >= 0.02 and len(shares) < 10 else 1000
    parts = [max(1, round(each / sum(shares) * whole)) for each in shares]
    parts[parts.index(max(parts))] += whole - sum(parts)
    return [f"{each / whole:g}" for each in parts]


class TreeText:
    def __init__(self, names: Names, variables: Names, name_of: Callable[[Leaf], str]) -> None:
        self._names, self._variables, self._name_of = names, variables, name_of
        self._tasks: list[str] = []
        self._barring: dict[str, None] = {}
        self._leaves: dict[str, None] = {}
        self._declared: dict[Tree, str] = {}
        self._last = ""

    def lines(self, tree: Tree, root: str) -> list[str]:
        self._declare(root, tree)
        lines = self._tasks[::-1]
        if self._barring:
            others = [each for each in self._leaves if each not in self._barring]
            lines += ["", "// Some tasks never followed some others.", f"var {self._last}: string;"]
            lines += (f"before {each} begin {self._last} = {literal(each)}; end" for each in self._barring)
            lines += [f'before {", ".join(others)} begin {self._last} = ""; end'] * bool(others)
        return lines

    def _declare(self, name: str, tree: Tree) -> None:
        operands, head = (
            self._operands(tree) if tree.shares[1:] or tree.operator == ">>" else [self._text(tree)],
            f"task {name} = ",
        )
        lines = [head + operands[0]]
        for each in operands[1:]:
            is_full = len(lines[-1]) + len(each) > _WIDTH
            lines += [" " * (len(head) - len(tree.operator) - 2)] * is_full
            lines[-1] += f" {tree.operator} {each}"
        self._tasks.append("\n".join(lines) + ";")

    def _operands(self, tree: Tree) -> list[str]:
        texts = [self._operand(each) for each in tree.children]
        if tree.operator == ">>" or (max(tree.shares) - min(tree.shares) < 0.02 and not tree.barred):
            return texts
        return [
            f"{text} @{self._chance(share, tree.barred.get(child, ()))}"
            for child, text, share in zip(tree.children, texts, weighted(tree.shares), strict=True)
        ]

    def _chance(self, share: str, barred: Sequence[Leaf]) -> str:
        if not barred:
            return share
        self._last = self._last or self._variables.new(_LAST)
        self._barring |= dict.fromkeys(names := [self._name_of(each) for each in barred])
        return f"({share}, {' or '.join(f'{self._last} = {literal(each)}' for each in names)}: 0)"

    def _operand(self, tree: Tree) -> str:
        """A long one becomes a task of its own."""
        if tree in self._declared:
            return self._declared[tree]
        text = self._text(tree)
        if len(text) <= _WIDTH / 2 or tree.operator in ("option", "loop"):
            return text if tree.operator in ("leaf", "option", "loop") else f"({text})"
        first = tree
        while first.children:
            first = first.children[0]
        wishes = ("action", "choice") if tree.operator == "[]" else (f"from_{self._name_of(first.leaf)}",)
        self._declared[tree] = name = self._names.new(*wishes).capitalize()
        self._declare(name, tree)
        return name

    def _text(self, tree: Tree) -> str:
        if tree.operator == "leaf":
            self._leaves[name := self._name_of(tree.leaf)] = None
            return name
        if tree.operator == "option":
            return f"[{self._operand(tree.children[0])} @{min(0.99, max(0.01, round(tree.shares[0], 2))):g}]"
        if tree.operator == "loop":
            return f"{self._operand(tree.children[0])}({'..'.join(map(str, dict.fromkeys(tree.rounds)))})"
        return f" {tree.operator} ".join(self._operands(tree))
