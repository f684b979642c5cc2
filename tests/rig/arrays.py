"""Checks a covering array against a PICT model. It reads the model itself, and asks z3 what is feasible."""

import re
from itertools import combinations, product

import z3


class PictChecker:
    def __init__(self, text):
        lines = [line.strip() for line in text.splitlines() if line.strip() and line.strip()[0] not in "#{"]
        first = next((n for n, line in enumerate(lines) if re.match(r"(?i)if\b", line)), len(lines))
        self.values = {}
        for name, listed in (re.split("[:,]", line, maxsplit=1) for line in lines[:first]):
            self.values[name.strip()] = [[alias.strip() for alias in value.split("|")] for value in listed.split(",")]
        self.unknowns, self.solver = {name: z3.Int(name) for name in self.values}, z3.Solver()
        self.solver.add([z3.And(x >= 0, x < len(self.values[name])) for name, x in self.unknowns.items()])
        self.invalid = {
            (name, n) for name, values in self.values.items() for n, each in enumerate(values) if "~" in each[0]
        }
        self.solver.add([z3.AtMost(*(self.unknowns[name] == n for name, n in self.invalid), 1)] if self.invalid else [])
        for constraint in filter(str.strip, " ".join(lines[first:]).split(";")):
            self.solver.add(z3.Implies(*map(self._condition, re.split(r"(?i)\bthen\b", constraint.strip()[2:]))))

    def _condition(self, text):
        atoms = []

        def atom(found):
            name, sign, given = found[1], " ".join(found[2].lower().split()), found[3].lower()
            test = {"=": "==", "<>": "!="}.get(sign, sign)
            texts = [each[0].lower().lstrip("~") for each in self.values[name]]
            fits = [eval(f"value {test} {given}", {"value": each if '"' in given else float(each)}) for each in texts]
            atoms.append(z3.Or([self.unknowns[name] == n for n, holds in enumerate(fits) if holds]))
            return f"atoms[{len(atoms) - 1}]"

        python = re.sub(r'(?i)\[([^\]]+)\]\s*(not\s+in|in|<>|<=|>=|[=<>])\s*(\{[^}]*\}|"[^"]*"|[\d.]+)', atom, text)
        return eval(re.sub(r"(?i)\bor\b", "|", re.sub(r"(?i)\band\b", "&", python)).strip(), {"atoms": atoms})

    def _allows(self, pairs):
        return self.solver.check([self.unknowns[name] == n for name, n in pairs]) == z3.sat

    def faults(self, cases):
        covered, faults = set(), []
        for case in cases:
            row = [
                (name, next(n for n, each in enumerate(self.values[name]) if text in [a.lstrip("~") for a in each]))
                for name, text in case.values.items()
            ]
            wrong = self.invalid.intersection(row)
            faults += [("breaks a constraint", row)] * (not self._allows(row) or case.valid == bool(wrong))
            covered |= {
                pair for pair in combinations(row, 2) if wrong <= set(pair)
            }  # an invalid value masks the others
        columns = [[(name, n) for n in range(len(values))] for name, values in self.values.items()]
        pairs = (pair for two in combinations(columns, 2) for pair in product(*two))
        return faults + [("not covered", pair) for pair in pairs if pair not in covered and self._is_needed(pair)]

    def _is_needed(self, pair):
        """Valid values that occur only beside an invalid one are masked by it."""
        others = [self.unknowns[name] != n for name, n in self.invalid.difference(pair)]
        return self.solver.check(*others, *(self.unknowns[name] == n for name, n in pair)) == z3.sat


def uncovered(rows, sizes, strength):
    """With no constraints."""
    missing = 0
    for columns in combinations(range(len(sizes)), strength):
        missing += len(
            set(product(*(range(sizes[c]) for c in columns))) - {tuple(row[c] for c in columns) for row in rows}
        )
    return missing
